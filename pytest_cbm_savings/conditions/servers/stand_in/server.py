"""MCP over stdio: one JSON message a line."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ....names import VERSION
from . import STAND_IN_NAME
from .replies import reply_to, text_result, tool_call
from .schemas import CHANGING_TOOLS, TOOLS
from .tools import ToolError, Tools


def main(kind: type[Tools]) -> None:
    if "--version" in sys.argv:
        print(STAND_IN_NAME, VERSION)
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
        call = tool_call(message)
        return reply_to(message, STAND_IN_NAME, list(self._offered.values()), call and self._call(*call))

    def _call(self, name: str, arguments: Any) -> dict[str, Any]:
        try:
            if name not in self._offered:
                raise ToolError(f"unknown tool: {name}")
            payload, failed = self._tools.call(name, arguments), False
        except ToolError as error:
            payload, failed = error.payload, True
        text = payload if isinstance(payload, str) else json.dumps(payload, separators=(",", ":"))
        result = text_result(text, failed)
        if failed or isinstance(payload, dict):
            result["structuredContent"] = payload if isinstance(payload, dict) else {"error": payload}
        return result
