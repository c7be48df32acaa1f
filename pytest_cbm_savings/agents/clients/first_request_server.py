"""A model server on loopback that keeps what a client asks, in memory, and answers with one word."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
_WORD = "Ready."


class RequestKeeper(ThreadingHTTPServer):
    """It keeps bodies alone, and never a header."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.bodies: list[Json] = []

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A request that cannot be read gets no reply, and the client's session fails with that."""


@contextmanager
def keeping_requests() -> Iterator[RequestKeeper]:
    with RequestKeeper() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    """Any other method is refused, as is the CONNECT of a client that takes this for its proxy."""

    server: RequestKeeper

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if path.endswith(":streamGenerateContent"):
            body["model"] = path.rpartition("/")[2].partition(":")[0]
        reply = next((reply for ending, reply in _REPLIES.items() if path.endswith(ending)), None)
        if not reply:
            self.send_error(404)
            return
        self.server.bodies.append(body)
        data = "".join(map(_streamed, reply(body["model"]))).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _streamed(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _as_anthropic(model: str) -> list[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": _WORD}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _as_openai_responses(model: str) -> list[Json]:
    response = {"id": "resp_1", "model": model}
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": _WORD}]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _as_openai_chat(model: str) -> list[Json]:
    choice = {"index": 0, "delta": {"role": "assistant", "content": _WORD}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [{"id": "chat_1", "model": model, "choices": [choice], "usage": usage}]


def _as_gemini(model: str) -> list[Json]:
    candidate = {"content": {"role": "model", "parts": [{"text": _WORD}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return [{"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}]


_REPLIES = {
    "/messages": _as_anthropic,
    "/responses": _as_openai_responses,
    "/chat/completions": _as_openai_chat,
    ":streamGenerateContent": _as_gemini,
}
