"""Chat completions, on any server that is compatible with OpenAI's."""

from collections.abc import Sequence
from typing import Any

from ...records import ToolResult
from ...settings import Settings
from ..failures import broken_off, context_full, cut_off, refusal
from ..protocol import Reply, ToolCall
from ..session import AgentSession
from ..usage import openai_usage
from .api import failure_in_body, read_reply
from .markup import answer_in
from .openai_model import OpenAIModel, decoded_arguments


class ChatModel(OpenAIModel):
    def __init__(self, model: str, settings: Settings) -> None:
        options: dict[str, Any] = {"model": model, **settings.request_options}
        if settings.budget.max_output_tokens:
            options["max_completion_tokens"] = settings.budget.max_output_tokens
        super().__init__("openai", options, settings)

    def converse(self, session: AgentSession) -> "_Conversation":
        return _Conversation(self, session)


class _Conversation:
    """Messages are only appended, so the provider's automatic cache of a request's prefix applies."""

    def __init__(self, model: ChatModel, session: AgentSession) -> None:
        self._server = model.server
        self._messages: list[dict[str, Any]] = [{"role": "system", "content": session.system_prompt}]
        tools = [{"type": "function", "function": vars(tool)} for tool in session.tools]
        self._request = {**model.options, "messages": self._messages, "tools": tools}

    def ask(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def give(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        for call, result in zip(calls, results, strict=True):
            self._messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})

    async def reply(self) -> Reply:
        body = await self._server.post("/chat/completions", self._request)
        return read_reply(body, openai_usage, self._read)

    def _read(self, body: dict[str, Any]) -> Reply:
        choices = body["choices"]
        for choice in choices:
            if failure := _failure_in(choice):
                return Reply(failure=failure, written=_text_of(choice.get("message") or {}))
        message = _joined([choice["message"] for choice in choices])
        text, calls = _text_of(message), tuple(map(_tool_call, message.get("tool_calls", ())))
        self._messages.append(message)
        reasoned_apart = any(key.startswith("reasoning") and value for key, value in message.items())
        return Reply(answer_in(text, reasoned_apart=reasoned_apart), calls, written=text)


def _joined(messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One message to send back. Some gateways put the text and each tool call in a choice of its own.

    Servers need their reasoning fields and signatures returned, even an empty one.
    """
    if not messages:
        raise LookupError("no choice")
    joined: dict[str, Any] = {"role": "assistant", "content": ""}
    for message in messages:
        for key, value in message.items():
            if key in ("content", "tool_calls") and joined.get(key) and value:
                joined[key] = joined[key] + ("\n" + value if isinstance(value, str) else value)
            elif value or (key.startswith("reasoning") and value is not None and key not in joined):
                joined[key] = value
    return joined


def _parts_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content


def _text_of(message: dict[str, Any]) -> str:
    return "".join(part.get("text", "") for part in _parts_of(message) if part.get("type", "text") == "text")


def _failure_in(choice: dict[str, Any]) -> Exception | None:
    if error := choice.get("error"):
        return failure_in_body(error)
    message = choice.get("message") or {}
    for part in [message, *_parts_of(message)]:
        if part.get("refusal"):
            return refusal(part["refusal"])
    # Google adds its own reason after a colon.
    match reason := str(choice.get("finish_reason")).lower().partition(":")[0]:
        case "content_filter" | "content_filtered" | "refusal" | "safety" | "sensitive" | "recitation":
            return refusal(reason)
        case "prohibited_content" | "blocklist" | "spii" | "guardrail_intervened":
            return refusal(reason)
        case "error" | "abort" | "network_error" | "insufficient_system_resource":
            return broken_off(reason)
        case "length" | "max_tokens":
            return cut_off()
        case "model_length" | "model_context_window_exceeded":
            return context_full()
    return None


def _tool_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"]
    return ToolCall(call.get("id", ""), str(function["name"]), decoded_arguments(function.get("arguments")))
