"""The server's side of MCP, as far as a fixed set of tools needs it.

The SDK is slow to import, and a stand-in starts for each connection.
"""

from typing import Any

from ....names import VERSION

_PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
Message = dict[str, Any]


def tool_call(message: Message) -> tuple[str, Any] | None:
    """The tool's name and arguments, if the message calls one."""
    if message.get("method") != "tools/call":
        return None
    params = message.get("params") or {}
    return str(params.get("name")), params.get("arguments") or {}


def text_result(text: str, failed: bool) -> Message:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def reply_to(message: Message, server: str, tools: list[Message], called: Message | None) -> Message | None:
    """`called` is the tool's result, if the message calls one. A notification gets no reply."""
    if "id" not in message:
        return None
    asked = (message.get("params") or {}).get("protocolVersion")
    results = {
        "initialize": {
            "protocolVersion": asked if asked in _PROTOCOLS else _PROTOCOLS[-1],
            "serverInfo": {"name": server, "version": VERSION},
            "capabilities": {"tools": {"listChanged": False}},
        },
        "ping": {},
        "tools/list": {"tools": tools},
        "tools/call": called,
    }
    result = results.get(str(message.get("method")))
    unknown = {"error": {"code": -32601, "message": "Method not found"}}
    return {"jsonrpc": "2.0", "id": message["id"], **(unknown if result is None else {"result": result})}
