"""OpenAI's Responses API, which its current models need in order to reason and use tools together."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import ApiFailure, InputError
from ...records import ToolResult
from ...settings import Settings
from ..failures import broken_off, context_full, cut_off, refusal
from ..protocol import Reply, ToolCall
from ..session import AgentSession
from ..usage import openai_usage
from .api import read_reply
from .markup import answer_in
from .openai_model import OpenAIModel, decoded_arguments

_ENCRYPTED_REASONING = "reasoning.encrypted_content"
# Fields of chat completions, with their place in this API.
_MOVED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
_ONLY_IN_CHAT = (
    "seed",
    "stop",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "logprobs",
    "response_format",
)


class ResponsesModel(OpenAIModel):
    def __init__(self, model: str, settings: Settings) -> None:
        options = {"model": model, "store": False, **_translated(settings.request_options)}
        if settings.budget.max_output_tokens:
            options["max_output_tokens"] = settings.budget.max_output_tokens
        super().__init__("openai-responses", options, settings)

    def converse(self, session: AgentSession) -> "_Conversation":
        return _Conversation(self, session)


def _translated(given: Mapping[str, Any]) -> dict[str, Any]:
    """`openai:MODEL` can mean either API, so its options may be written for chat completions."""
    options: dict[str, Any] = {key: value for key, value in given.items() if key not in _MOVED}
    if unknown := [key for key in _ONLY_IN_CHAT if key in options]:
        raise InputError(
            f"OpenAI's Responses API does not take {', '.join(unknown)}. Remove it from the request options."
        )
    for key, (group, field) in _MOVED.items():
        if key in given:
            options[group] = {field: given[key], **options.get(group, {})}
    if "max_completion_tokens" in options:
        options["max_output_tokens"] = options.pop("max_completion_tokens")
    return options


class _Conversation:
    """The provider stores nothing. Each request carries every earlier item, with the reasoning encrypted."""

    def __init__(self, model: ResponsesModel, session: AgentSession) -> None:
        self._server = model.server
        self._items: list[dict[str, Any]] = []
        self._request = {
            **model.options,
            "include": list(dict.fromkeys([*model.options.get("include", ()), _ENCRYPTED_REASONING])),
            "instructions": session.system_prompt,
            "input": self._items,
            # This API's default is strict, which would make every optional argument a required one.
            "tools": [{"type": "function", **vars(tool), "strict": False} for tool in session.tools],
        }

    def ask(self, text: str) -> None:
        self._items.append({"type": "message", "role": "user", "content": text})

    def give(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        for call, result in zip(calls, results, strict=True):
            self._items.append({"type": "function_call_output", "call_id": call.id, "output": result.text})

    async def reply(self) -> Reply:
        try:
            body = await self._server.post("/responses", self._request)
        except ApiFailure as failure:
            # A model that does not reason may refuse to be asked for its reasoning.
            if "encrypted content is not supported" not in str(failure).lower():
                raise
            self._request.pop("include", None)
            body = await self._server.post("/responses", self._request)
        return read_reply(body, openai_usage, self._read)

    def _read(self, body: dict[str, Any]) -> Reply:
        items = body["output"]
        messages = [item for item in items if item["type"] == "message"]
        if failure := _failure_in(body, messages):
            return Reply(failure=failure, written=_text_of(messages))
        calls = tuple(
            ToolCall(item["call_id"], str(item["name"]), decoded_arguments(item.get("arguments")))
            for item in items
            if item["type"] == "function_call"
        )
        self._items.extend(items)
        kinds = {item["type"] for item in items}
        # Commentary says what the model is about to do.
        said = _text_of([message for message in messages if calls or message.get("phase") != "commentary"])
        answer = answer_in(said, reasoned_apart="reasoning" in kinds)
        return Reply(answer, calls, written=_text_of(messages), compacted="compaction" in kinds)


def _text_of(messages: Sequence[dict[str, Any]]) -> str:
    return "\n".join(
        "".join(part["text"] for part in message["content"] if part["type"] in ("output_text", "text"))
        for message in messages
    )


def _failure_in(body: dict[str, Any], messages: Sequence[dict[str, Any]]) -> Exception | None:
    for message in messages:
        for part in message["content"]:
            if part["type"] == "refusal":
                return refusal(part.get("refusal"))
    match reason := (body.get("incomplete_details") or {}).get("reason") or body.get("status"):
        case "completed" | None:
            return None
        case "content_filter":
            return refusal(reason)
        case "max_output_tokens":
            return cut_off()
        case "max_messages":
            return context_full()
    return broken_off(reason)
