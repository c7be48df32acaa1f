"""Stands in for the `claude` executable, to do what the real one refuses to. It speaks real MCP.

A test supplies `act(client)`, which runs for each prompt and returns the answer.
"""

import json
import subprocess
import sys
from itertools import count

MODEL = "claude-sonnet-4-6"


def emit(kind, **fields):
    print(json.dumps({"type": kind, "session_id": "s", **fields}), flush=True)


class Client:
    def __init__(self):
        self.graph = "--mcp-config" in sys.argv
        self.tools = ["Glob", "Grep", "Read"]
        self.servers = []
        self.requests = 0
        self._numbers = count(1)
        if self.graph:
            server = json.loads(sys.argv[sys.argv.index("--mcp-config") + 1])["mcpServers"]["cbm"]
            self._server = subprocess.Popen(
                [server["command"], *server["args"]], stdin=-1, stdout=-1, text=True
            )
            own = {"name": "scripted", "version": "1"}
            self._ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=own)
            self._send(method="notifications/initialized")
            self.tools = [f"mcp__cbm__{tool['name']}" for tool in self._ask("tools/list")["tools"]]
            self.servers = [{"name": "cbm", "status": "connected"}]

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)

    def _ask(self, method, **params):
        self._send(id=1, method=method, params=params)
        return json.loads(self._server.stdout.readline())["result"]

    def start(self):
        self.requests = 0
        emit("system", subtype="init", tools=self.tools, mcp_servers=self.servers)

    def reply(self, *blocks):
        """Each reply uses 1,000 input tokens, of which 900 are cached, and 10 output tokens."""
        self.requests += 1
        message = {"model": MODEL, "usage": {"input_tokens": 100, "cache_read_input_tokens": 900}}
        emit("stream_event", event={"type": "message_start", "message": message})
        emit("assistant", message=message | {"content": blocks})
        emit("stream_event", event={"type": "message_delta", "usage": {"output_tokens": 10}})

    def call(self, name, arguments, text="", error=False, **note):
        key = f"call{next(self._numbers)}"
        self.reply({"type": "tool_use", "id": key, "name": name, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": error}
        emit("user", message={"content": [result]}, tool_result_meta=[{"id": key, **note}])

    def query(self, shown=True):
        arguments = {"project": "shop", "function_name": "add_tax"}
        text = self._ask("tools/call", name="trace_path", arguments=arguments)["content"][0]["text"]
        if shown:
            self.call("mcp__cbm__trace_path", arguments, text)
        return text

    def finish(self, answer, **changes):
        n = self.requests
        counts = {"inputTokens": 100 * n, "cacheReadInputTokens": 900 * n, "cacheCreationInputTokens": 0}
        usage = {MODEL: counts | {"outputTokens": 10 * n, "costUSD": 0.25 * n, "costBasis": "list"}}
        fields = {"subtype": "success", "is_error": False, "model_usage_since_last_result": usage}
        emit("result", result=answer, **fields | changes)


def main(act, adjust):
    if sys.argv[1] in ("--version", "auth"):
        print("9.8.7 (Claude Code)")
        return
    client = Client()
    adjust(client)
    for _ in sys.stdin:
        client.start()
        try:
            answer = act(client)
        except KeyboardInterrupt:
            client.finish(None, subtype="error_during_execution", is_error=True)
            return
        client.reply({"type": "text", "text": answer})
        client.finish(answer)
