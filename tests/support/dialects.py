"""The four model APIs that the scripted server speaks: how each asks, and how each is answered.

`parts` gives a request's messages as (role, text), and `reply` gives a body or a list of streamed events.
"""

import json
from dataclasses import dataclass


@dataclass
class Bill:
    """Half of the input is a cache hit, and three of the output tokens are reasoning."""

    number: int
    sent: int
    written: int
    reasoning: int = 3

    @property
    def cached(self):
        return self.sent // 2


def _text(content):
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content)
    return content


def _calls(said, bill):
    return [(f"call_{bill.number}_{index}", *call) for index, call in enumerate(said.calls)]


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Chat:
    """OpenAI's chat completions."""

    def tools(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", [])]

    def parts(self, body):
        return [(message["role"], _text(message.get("content"))) for message in body["messages"]]

    def reply(self, body, said, bill):
        calls = [
            {"id": key, "type": "function", "function": {"name": name, "arguments": _json(given)}}
            for key, name, given in _calls(said, bill)
        ]
        message = {"role": "assistant", "content": said.text or None, "tool_calls": calls or None}
        choice = {"index": 0, "finish_reason": said.stop or ("tool_calls" if calls else "stop")}
        usage = {
            "prompt_tokens": bill.sent,
            "completion_tokens": bill.written,
            "total_tokens": bill.sent + bill.written,
            "prompt_tokens_details": {"cached_tokens": bill.cached},
            "completion_tokens_details": {"reasoning_tokens": bill.reasoning},
        }
        reply = {"model": body["model"], "usage": usage, **said.change}
        if not body.get("stream"):
            return {"choices": [choice | {"message": message}], **reply}
        message["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        return [{"id": f"chat_{bill.number}", "choices": [choice | {"delta": message}], **reply}]


class Messages:
    """Anthropic's Messages API."""

    def tools(self, body):
        return [tool["name"] for tool in body.get("tools", [])]

    def parts(self, body):
        yield "system", _text(body.get("system", ""))
        for message in body["messages"]:
            if message["role"] != "user" or isinstance(message["content"], str):
                yield message["role"], _text(message["content"])
                continue
            for block in message["content"]:
                yield ("user", block["text"]) if "text" in block else ("tool", _text(block["content"]))

    def reply(self, body, said, bill):
        blocks = [{"type": "text", "text": said.text}] if said.text else []
        blocks += [
            {"type": "tool_use", "id": key, "name": name, "input": given}
            for key, name, given in _calls(said, bill)
        ]
        usage = {
            "input_tokens": bill.sent - bill.cached - 5,
            "cache_read_input_tokens": bill.cached,
            "cache_creation_input_tokens": 5,
            "output_tokens": bill.written,
        }
        ending = {"stop_reason": said.stop or ("tool_use" if said.calls else "end_turn")}
        head = {"id": f"msg_{bill.number}", "type": "message", "role": "assistant", "model": body["model"]}
        if not body.get("stream"):
            return {**head, "content": blocks, **ending, "usage": usage, **said.change}
        start = {**head, "content": [], "usage": usage | {"output_tokens": 1}, **said.change}
        events = [{"type": "message_start", "message": start}]
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                empty, delta = (
                    {"input": {}},
                    {"type": "input_json_delta", "partial_json": _json(block["input"])},
                )
            events += [
                {"type": "content_block_start", "index": index, "content_block": block | empty},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        last = {"type": "message_delta", "delta": ending, "usage": {"output_tokens": bill.written}}
        return [*events, last, {"type": "message_stop"}]


class Responses:
    """OpenAI's Responses API, streamed for clients and whole for the built-in loop.

    In a stream, a call whose arguments are text is one of Codex's scripts.
    """

    def tools(self, body):
        offered = body.get("tools", []) + [t for item in body["input"] for t in item.get("tools", [])]
        return [tool.get("name", tool["type"]) for group in offered for tool in group.get("tools", [group])]

    def parts(self, body):
        yield "system", body.get("instructions", "")
        before = None
        for item in body["input"]:
            if item["type"].endswith("_output"):
                role, text = "tool", _text(item.get("output"))
            else:
                role, text = item.get("role", "assistant"), _text(item.get("content"))
            if not role == before == "assistant":
                yield role, text
            before = role

    def reply(self, body, said, bill):
        content = [{"type": "output_text", "text": said.text}]
        items = [{"type": "message", "role": "assistant", "content": content}] if said.text else []
        for key, name, given in _calls(said, bill):
            namespace, _, name = name.rpartition("__")
            call = {"id": f"fc_{key}", "call_id": key, "name": name, "namespace": namespace or None}
            if isinstance(given, str) and body.get("stream"):
                items.append(call | {"type": "custom_tool_call", "input": given})
            else:
                items.append(call | {"type": "function_call", "arguments": _json(given)})
        usage = {
            "input_tokens": bill.sent,
            "input_tokens_details": {"cached_tokens": bill.cached},
            "output_tokens": bill.written,
            "output_tokens_details": {"reasoning_tokens": bill.reasoning},
            "total_tokens": bill.sent + bill.written,
        }
        response = {"id": f"resp_{bill.number}", "model": body["model"]}
        if not body.get("stream"):
            thought = {"type": "reasoning", "id": f"rs_{bill.number}", "summary": []}
            if "reasoning.encrypted_content" in body.get("include", ()):
                thought["encrypted_content"] = f"sealed-{bill.number}"
            ending = {"status": "completed", "error": None}
            if said.stop:
                ending |= {"status": "incomplete", "incomplete_details": {"reason": said.stop}}
            return {**response, **ending, "output": [thought, *items], "usage": usage, **said.change}
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {**response, "usage": usage, **said.change}},
        ]


class Gemini:
    def tools(self, body):
        return [t["name"] for group in body.get("tools", []) for t in group.get("functionDeclarations", [])]

    def parts(self, body):
        yield "system", _text(body.get("systemInstruction", {}).get("parts", []))
        for message in body["contents"]:
            if message["role"] == "model":
                yield "assistant", _text(message["parts"])
                continue
            for part in message["parts"]:
                yield ("user", part["text"]) if "text" in part else ("tool", json.dumps(part))

    def reply(self, body, said, bill):
        parts = [{"text": said.text}] if said.text else []
        parts += [{"functionCall": {"name": name, "args": given}} for name, given in said.calls]
        usage = {
            "promptTokenCount": bill.sent,
            "cachedContentTokenCount": bill.cached,
            "candidatesTokenCount": bill.written - bill.reasoning,
            "thoughtsTokenCount": bill.reasoning,
            "totalTokenCount": bill.sent + bill.written,
        }
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": said.stop or "STOP"}
        reply = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": body["model"]}
        return [reply | said.change] if body["stream"] else reply | said.change


def dialect_of(path, body):
    """The dialect that is served at the path, if any. Gemini has its model and streaming in the path."""
    path = path.partition("?")[0]
    if path.lower().endswith("generatecontent"):
        body |= {"model": path.rpartition("/")[2].partition(":")[0], "stream": ":stream" in path}
        return Gemini()
    return {"/v1/chat/completions": Chat(), "/v1/messages": Messages(), "/v1/responses": Responses()}.get(
        path
    )
