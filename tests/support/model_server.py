"""A scripted model on loopback, with a ledger of what it billed."""

import json
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from .dialects import Bill, Messages, dialect_of
from .repository import RIGHT


@dataclass
class Request:
    body: dict
    dialect: object
    key: str = ""

    @property
    def tools(self):
        return self.dialect.tools(self.body)

    @property
    def condition(self):
        if "You are the judge" in self.system:
            return "judge"
        if "search_graph" in self.system:
            return "graph"
        # A stock client tells of CBM's subagents, or gives its hook's text, anywhere in the request.
        whole = json.dumps(self.body)
        return "graph" if "codebase-memory-scout" in whole or "[codebase-memory]" in whole else "baseline"

    @property
    def system(self):
        return "".join(text or "" for role, text in self._parts() if role in ("system", "developer"))

    @property
    def project(self):
        return self.system.split('project "')[1].split('"')[0]

    def _parts(self):
        return list(self.dialect.parts(self.body))

    @property
    def prompts(self):
        return [text for role, text in self._parts() if role == "user"]

    @property
    def results(self):
        return [text for role, text in self._parts() if role == "tool"]

    @property
    def replies(self):
        return sum(role == "assistant" for role, _ in self._parts())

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
    extra_input: int = 0
    unmetered: bool = False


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


def steady(request):
    """`competent`, with a bill that does not depend on how long the ids of its calls have grown."""
    usage = {"prompt_tokens": 1000 * (request.replies + 1), "completion_tokens": 10}
    return replace(competent(request), change={"usage": usage})


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256
    key = None
    models = ()

    def __init__(self, script=competent):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.ledger = []
        self.account_of = lambda request: request.condition
        self._numbers = count(1)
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

    def sessions(self, since=0):
        """The condition and first prompt of each session that was begun."""
        return [
            (r.condition, r.prompts[0]) for r in self.requests[since:] if not r.step and len(r.prompts) == 1
        ]

    def answer(self, request, size):
        self.requests.append(request)
        said = self.script(request)
        if isinstance(said, Fail):
            return said.status, {"error": {"message": said.message}}, {"retry-after": said.retry_after}
        time.sleep(said.delay)
        sent, written = size // 4 + said.extra_input, 7 + len(said.text) + 11 * len(said.calls)
        self.ledger.append((self.account_of(request), request.prompts[-1], sent, written, len(said.calls)))
        reply = request.dialect.reply(request.body, said, Bill(next(self._numbers), sent, written))
        return 200, _without_usage(reply) if said.unmetered else reply, {}


def _without_usage(reply):
    """Anthropic's clients need the field, so there its counts are zero."""
    if isinstance(reply, list):
        return list(map(_without_usage, reply))
    if not isinstance(reply, dict):
        return reply
    kept = {key: _without_usage(value) for key, value in reply.items() if not key.startswith("usage")}
    anthropic = reply.get("type") in ("message", "message_delta") and "usage" in reply
    return kept | {"usage": dict.fromkeys(reply["usage"], 0)} if anthropic else kept


def _streamed(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        key = (self.headers["authorization"] or self.headers["x-api-key"]).removeprefix("Bearer ")
        known = key == self.server.key
        reply = {"data": self.server.models} if known else {"error": {"message": "unknown key"}}
        self._send(200 if known else 401, reply, {})

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(content)
        dialect = dialect_of(self.path, body)
        key = self.headers["authorization"] or self.headers["x-api-key"] or self.headers["x-goog-api-key"]
        has_version = self.headers["anthropic-version"] or not isinstance(dialect, Messages)
        if not dialect:
            status, reply, headers = 404, {"error": {"message": "no such path"}}, {}
        elif not (key and has_version and self.headers["content-type"] == "application/json"):
            status, reply, headers = 400, {"error": {"message": "a header is missing"}}, {}
        else:
            request = Request(body, dialect, key.removeprefix("Bearer "))
            status, reply, headers = self.server.answer(request, len(content))
        self._send(status, reply, headers)

    def _send(self, status, reply, headers):
        if isinstance(reply, list):
            headers = {"content-type": "text/event-stream"}
            data = "".join(map(_streamed, reply)).encode()
        else:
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
