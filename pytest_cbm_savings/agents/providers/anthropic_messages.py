"""Anthropic's Messages API."""

import os
from collections.abc import Sequence
from typing import Any

import anthropic

from ...errors import InputError
from ...records import AgentInfo, ToolResult
from ...settings import Settings
from ..failures import broken_off, context_full, cut_off, refusal
from ..protocol import Reply, ToolCall
from ..session import AgentSession
from ..usage import anthropic_usage, compactions_in
from .api import Endpoint, read_reply
from .markup import answer_in

DEFAULT_MAX_OUTPUT_TOKENS = 16_000
_CACHE = {"cache_control": {"type": "ephemeral"}}


class AnthropicModel:
    def __init__(self, model: str, settings: Settings) -> None:
        key, token = os.environ.get("ANTHROPIC_API_KEY"), os.environ.get("ANTHROPIC_AUTH_TOKEN")
        if not (key or token):
            raise InputError(f"anthropic:{model} needs ANTHROPIC_API_KEY.")
        # Given one credential, the SDK reads no other, so the one that is named is the one that pays.
        credential: dict[str, Any] = {"api_key": key} if key else {"auth_token": token}
        timeout = settings.budget.request_timeout
        client = anthropic.AsyncAnthropic(**credential, max_retries=0, timeout=timeout)
        self.server = Endpoint(anthropic, client, "ANTHROPIC")
        limit = settings.budget.max_output_tokens or DEFAULT_MAX_OUTPUT_TOKENS
        self.options: dict[str, Any] = {"model": model, "max_tokens": limit, **settings.request_options}
        self.info = AgentInfo(
            name="anthropic",
            model=model,
            client=f"built-in loop on anthropic {anthropic.__version__}",
            endpoint=self.server.address,
            request_options=self.options,
            credential="the key in ANTHROPIC_API_KEY" if key else "the token in ANTHROPIC_AUTH_TOKEN",
        )

    def converse(self, session: AgentSession) -> "_Conversation":
        return _Conversation(self, session)

    async def check(self) -> str:
        return await self.server.check("/v1/models", self.info.model)

    async def close(self) -> None:
        await self.server.client.close()


class _Conversation:
    def __init__(self, model: AnthropicModel, session: AgentSession) -> None:
        self._server = model.server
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
        body = await self._server.post("/v1/messages", {**self._fixed, "messages": [*earlier, marked]})
        return read_reply(body, anthropic_usage, self._read)

    def _read(self, body: dict[str, Any]) -> Reply:
        blocks = body["content"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        if failure := _failure_of(body.get("stop_reason")):
            return Reply(failure=failure, written=text)
        calls = tuple(
            ToolCall(block["id"], str(block["name"]), block["input"])
            for block in blocks
            if block["type"] == "tool_use"
        )
        if blocks:
            self._messages.append({"role": "assistant", "content": blocks})
        kinds = {block["type"] for block in blocks}
        edits = (body.get("context_management") or {}).get("applied_edits")
        compacted = bool(edits or "compaction" in kinds or compactions_in(body.get("usage")))
        answer = answer_in(text, reasoned_apart="thinking" in kinds)
        return Reply(answer, calls, written=text, compacted=compacted)


def _failure_of(stop_reason: object) -> Exception | None:
    match stop_reason:
        case "refusal" | "content_filter" | "content_filtered" | "guardrail_intervened" | "sensitive":
            return refusal(stop_reason)
        case "pause_turn" | "compaction" | "schema_enforcement_failed" | "error":
            return broken_off(stop_reason)
        case "max_tokens":
            return cut_off()
        case "model_context_window_exceeded":
            return context_full()
    return None
