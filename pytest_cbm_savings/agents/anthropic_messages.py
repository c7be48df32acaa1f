"""Anthropic's Messages API."""

import os
from collections.abc import Sequence
from typing import Any

import anthropic

from ..errors import InputError
from ..records import AgentInfo, ToolResult
from ..redaction import public_url
from ..spec.settings import Settings
from .api import check_key, post, unreadable
from .protocol import Reply, ToolCall
from .session import Session
from .usage import anthropic_usage

DEFAULT_MAX_OUTPUT_TOKENS = 16_000
_CACHE = {"cache_control": {"type": "ephemeral"}}


class AnthropicModel:
    def __init__(self, model: str, settings: Settings) -> None:
        if not (os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")):
            raise InputError(f"anthropic:{model} needs ANTHROPIC_API_KEY.")
        self.client = anthropic.AsyncAnthropic(max_retries=0, timeout=settings.budget.request_timeout)
        limit = settings.budget.max_output_tokens or DEFAULT_MAX_OUTPUT_TOKENS
        self.options: dict[str, Any] = {"model": model, "max_tokens": limit, **settings.request_options}
        self.info = AgentInfo(
            name="anthropic",
            model=model,
            client=f"built-in loop on anthropic {anthropic.__version__}",
            endpoint=public_url(str(self.client.base_url)),
            request_options=self.options,
        )

    def converse(self, session: Session) -> "_Conversation":
        return _Conversation(self, session)

    async def check(self) -> str:
        return await check_key(anthropic, self.client, "/v1/models", "ANTHROPIC")

    async def close(self) -> None:
        await self.client.close()


class _Conversation:
    def __init__(self, model: AnthropicModel, session: Session) -> None:
        self._client = model.client
        self._session = session
        self._messages: list[dict[str, Any]] = []
        self._fixed = {
            **model.options,
            # Tools come before the system prompt in the cache, so this marker covers both, across sessions.
            "system": [{"type": "text", "text": session.system_prompt, **_CACHE}],
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in session.tools
            ],
        }

    def ask(self, text: str) -> None:
        self._messages.append({"role": "user", "content": [{"type": "text", "text": text}]})

    def give(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": result.text,
                "is_error": result.is_error,
            }
            for call, result in zip(calls, results, strict=True)
        ]
        self._messages.append({"role": "user", "content": blocks})

    async def reply(self) -> Reply:
        # A request may hold four markers, so the conversation's marker moves and is not kept.
        *earlier, last = self._messages
        marked = {"role": "user", "content": [*last["content"][:-1], last["content"][-1] | _CACHE]}
        body = {**self._fixed, "messages": [*earlier, marked]}
        reply = await post(anthropic, self._client, "/v1/messages", body, self._session)
        try:
            blocks = reply["content"]
            text = "".join(block["text"] for block in blocks if block["type"] == "text")
            calls = tuple(
                ToolCall(b["id"], str(b["name"]), b["input"]) for b in blocks if b["type"] == "tool_use"
            )
        except (LookupError, TypeError) as error:
            raise unreadable(reply) from error
        if blocks:
            self._messages.append({"role": "assistant", "content": blocks})
        stop = reply.get("stop_reason")
        usage, model = anthropic_usage(reply.get("usage")), reply.get("model")
        return Reply(text, calls, usage, model, stop == "max_tokens", stop == "model_context_window_exceeded")
