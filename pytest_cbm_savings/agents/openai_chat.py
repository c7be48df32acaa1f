"""Chat completions, on OpenAI or any compatible server."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import openai

from ..errors import ApiFailure, InputError
from ..records import AgentInfo, ToolResult
from ..redaction import public_url
from ..spec.settings import Settings
from .api import check_key, post, unreadable
from .protocol import Reply, ToolCall
from .session import Session
from .usage import openai_usage

_SERVER_FAULTS = ("error", "abort", "insufficient_system_resource")


class OpenAIModel:
    def __init__(self, model: str, settings: Settings) -> None:
        key, url = os.environ.get("OPENAI_API_KEY"), os.environ.get("OPENAI_BASE_URL")
        if not key and not url:
            raise InputError(f"openai:{model} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
        timeout = settings.budget.request_timeout
        self.client = openai.AsyncOpenAI(api_key=key or "unused", max_retries=0, timeout=timeout)
        self.options: dict[str, Any] = {"model": model, **settings.request_options}
        if settings.budget.max_output_tokens:
            self.options["max_completion_tokens"] = settings.budget.max_output_tokens
        self.info = AgentInfo(
            name="openai",
            model=model,
            client=f"built-in loop on openai {openai.__version__}",
            endpoint=public_url(str(self.client.base_url)),
            request_options=self.options,
        )

    def converse(self, session: Session) -> "_Conversation":
        return _Conversation(self, session)

    async def check(self) -> str:
        return await check_key(openai, self.client, "/models", "OPENAI")

    async def close(self) -> None:
        await self.client.close()


class _Conversation:
    """Messages are only appended, so the provider's automatic cache of a request's prefix applies."""

    def __init__(self, model: OpenAIModel, session: Session) -> None:
        self._client = model.client
        self._session = session
        self._messages: list[dict[str, Any]] = [{"role": "system", "content": session.system_prompt}]
        tools = [{"type": "function", "function": vars(tool)} for tool in session.tools]
        self._body = {**model.options, "messages": self._messages, "tools": tools}

    def ask(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def give(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        for call, result in zip(calls, results, strict=True):
            self._messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})

    async def reply(self) -> Reply:
        reply = await post(openai, self._client, "/chat/completions", self._body, self._session)
        try:
            choice = reply["choices"][0]
            message = choice["message"]
            calls = tuple(map(_tool_call, message.get("tool_calls") or ()))
            content = message.get("content") or ""
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        except (AttributeError, LookupError, TypeError) as error:
            raise unreadable(reply) from error
        if (reason := choice.get("finish_reason")) in _SERVER_FAULTS:
            raise ApiFailure(f"the server broke its reply off: {reason}")
        # The message goes back whole: some servers need their reasoning fields and signatures returned.
        self._messages.append({"content": text} | {key: value for key, value in message.items() if value})
        usage = openai_usage(reply.get("usage"))
        return Reply(_without_thoughts(text), calls, usage, reply.get("model"), reason == "length")


def _without_thoughts(text: str) -> str:
    """A server with no reasoning parser leaves them in the text. Some templates supply the opening tag."""
    thoughts, closed, answer = text.partition("</think>")
    if text.lstrip().startswith("<think>") or (closed and "<think>" not in thoughts):
        return answer.lstrip()
    return text


def _tool_call(call: dict[str, Any]) -> ToolCall:
    arguments = call["function"].get("arguments") or {}
    # Broken JSON is the model's own mistake: the session refuses the call and counts it.
    with suppress(ValueError, RecursionError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    return ToolCall(call.get("id", ""), str(call["function"]["name"]), arguments)
