"""MCP over stdio: one JSON message a line."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from .. import __version__
from . import STAND_IN_NAME
from .schemas import CHANGING_TOOLS, TOOLS
from .tools import ToolError, Tools

_PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


def main(kind: type[Tools]) -> None:
    if "--version" in sys.argv:
        print(STAND_IN_NAME, __version__)
        return
    hidden = CHANGING_TOOLS if "--tool-profile=analysis" in sys.argv else ()
    server = Server(kind(Path(os.environ["CBM_CACHE_DIR"])), hidden)
    for line in sys.stdin.buffer:
        if line.strip() and (reply := server.reply(json.loads(line))):
            print(json.dumps(reply), flush=True)


class Server:
    def __init__(self, tools: Tools, hidden: tuple[str, ...] = ()) -> None:
        self._tools = tools
        self._offered = {tool["name"]: tool for tool in TOOLS if tool["name"] not in hidden}

    def reply(self, message: dict[str, Any]) -> dict[str, Any] | None:
        if "id" not in message:
            return None
        result = self._result(message.get("method"), message.get("params") or {})
        body = (
            {"error": {"code": -32601, "message": "Method not found"}}
            if result is None
            else {"result": result}
        )
        return {"jsonrpc": "2.0", "id": message["id"], **body}

    def _result(self, method: object, params: dict[str, Any]) -> dict[str, Any] | None:
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                return {
                    "protocolVersion": asked if asked in _PROTOCOLS else _PROTOCOLS[-1],
                    "serverInfo": {"name": STAND_IN_NAME, "version": __version__},
                    "capabilities": {"tools": {"listChanged": False}},
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": list(self._offered.values())}
            case "tools/call":
                return self._call(params.get("name"), params.get("arguments") or {})
        return None

    def _call(self, name: object, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            if name not in self._offered:
                raise ToolError(f"unknown tool: {name}")
            payload, failed = self._tools.call(str(name), arguments), False
        except ToolError as error:
            payload, failed = error.payload, True
        text = payload if isinstance(payload, str) else json.dumps(payload, separators=(",", ":"))
        result: dict[str, Any] = {"content": [{"type": "text", "text": text}], "isError": failed}
        if failed or isinstance(payload, dict):
            result["structuredContent"] = payload if isinstance(payload, dict) else {"error": payload}
        return result
