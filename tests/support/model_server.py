"""A scripted model on loopback, speaking OpenAI's and Anthropic's APIs, with a ledger of what it billed."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .repository import RIGHT


@dataclass
class Request:
    body: dict
    anthropic: bool

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body["tools"]]

    @property
    def condition(self):
        return "graph" if "search_graph" in self.tools else "baseline"

    @property
    def system(self):
        return self.body["system"][0]["text"] if self.anthropic else self.body["messages"][0]["content"]

    @property
    def project(self):
        return self.system.split('project "')[1].split('"')[0]

    def _parts(self):
        """Each user prompt, reply and tool result, in order."""
        for message in self.body["messages"]:
            if self.anthropic and message["role"] == "user":
                for block in message["content"]:
                    yield ("user", block["text"]) if block["type"] == "text" else ("tool", block["content"])
            else:
                yield message["role"], message.get("content")

    @property
    def prompts(self):
        return [text for role, text in self._parts() if role == "user"]

    @property
    def results(self):
        return [text for role, text in self._parts() if role == "tool"]

    @property
    def step(self):
        """Replies since the last prompt."""
        roles = [role for role, _ in self._parts()][::-1]
        return roles[: roles.index("user")].count("assistant")


@dataclass
class Say:
    """A reply. `change` overrides its top-level fields, such as `usage`."""

    text: str = ""
    calls: list = field(default_factory=list)
    delay: float = 0
    stop: str | None = None
    change: dict = field(default_factory=dict)


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    retry_after: str = "0"


def competent(request):
    """One graph call, or two turns of file calls, and then the right answer."""
    if request.condition == "graph":
        turns = [[("trace_path", {"project": request.project, "function_name": "add_tax"})]]
    else:
        reads = [("read_file", {"path": "shop/cart.py"}), ("read_file", {"path": "shop/prices.py"})]
        turns = [[("grep", {"pattern": "add_tax"})], reads]
    return Say(calls=turns[request.step]) if request.step < len(turns) else Say(RIGHT)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=competent):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.ledger = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def environment(self, key):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": key,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": key,
            "NO_PROXY": "127.0.0.1",
        }

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that time out hang up, which is no error of the server's."""

    def billed(self, condition, prompt=None):
        """(input, output, tool calls), over the session's requests or only those that follow one prompt."""
        rows = [row[2:] for row in self.ledger if row[0] == condition and prompt in (None, row[1])]
        return tuple(map(sum, zip(*rows, strict=True)))

    def answer(self, request, size):
        self.requests.append(request)
        said = self.script(request)
        if isinstance(said, Fail):
            return said.status, {"error": {"message": said.message}}, {"retry-after": said.retry_after}
        time.sleep(said.delay)
        sent, written = size // 4, 7 + len(said.text) + 11 * len(said.calls)
        self.ledger.append((request.condition, request.prompts[-1], sent, written, len(said.calls)))
        reply = (_anthropic if request.anthropic else _openai)(said, sent, written)
        return 200, {"model": request.body["model"], **reply, **said.change}, {}


def _openai(said, sent, written):
    calls = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for index, (name, given) in enumerate(said.calls)
    ]
    message = {"role": "assistant", "content": said.text or None, "tool_calls": calls or None}
    stop = said.stop or ("tool_calls" if calls else "stop")
    usage = {
        "prompt_tokens": sent,
        "completion_tokens": written,
        "total_tokens": sent + written,
        "prompt_tokens_details": {"cached_tokens": sent // 2},
        "completion_tokens_details": {"reasoning_tokens": 3},
    }
    return {"choices": [{"index": 0, "message": message, "finish_reason": stop}], "usage": usage}


def _anthropic(said, sent, written):
    blocks = [{"type": "text", "text": said.text}] * bool(said.text)
    blocks += [
        {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": given}
        for index, (name, given) in enumerate(said.calls)
    ]
    usage = {
        "input_tokens": sent - sent // 2 - 5,
        "cache_read_input_tokens": sent // 2,
        "cache_creation_input_tokens": 5,
        "output_tokens": written,
    }
    stop = said.stop or ("tool_use" if said.calls else "end_turn")
    return {"role": "assistant", "content": blocks, "stop_reason": stop, "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        anthropic = {"/v1/messages": True, "/v1/chat/completions": False}[self.path]
        has_key = self.headers["authorization"] or self.headers["x-api-key"]
        has_version = self.headers["anthropic-version"] or not anthropic
        if not (has_key and has_version and self.headers["content-type"] == "application/json"):
            status, reply, headers = 400, {"error": {"message": "a header is missing"}}, {}
        else:
            status, reply, headers = self.server.answer(Request(json.loads(content), anthropic), len(content))
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
