"""Serves the session's graph tools to a client, and passes its calls to the private CBM.

A client that started CBM itself would offer all of its tools, hand it the user's keys, and say nothing if it
died. Here the plugin sees that the tools were fetched, and sees every call and failure.
"""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from ...concurrency import cancel
from ...errors import InfrastructureError
from ...mcp_replies import Message, reply_to, text_result, tool_call
from ..session import AgentSession
from .launchers.client import SERVER
from .logs.log import MAX_LINE_BYTES


class Bridge:
    def __init__(self, session: AgentSession, place: Path) -> None:
        self.listings = 0
        self.calls = 0
        self.failure: InfrastructureError | None = None
        self._session = session
        self._socket = place / "mcp"
        self._serving: set[asyncio.Task[None]] = set()
        self.command = [
            sys.executable,
            "-I",
            "-S",
            str(Path(__file__).with_name("relay.py")),
            str(self._socket),
        ]

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_unix_server(self._accept, self._socket, limit=MAX_LINE_BYTES)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        await cancel(self._serving)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._serving.add(asyncio.create_task(self._serve(reader, writer)))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError):
                async for line in reader:
                    if line.strip() and (reply := await self._reply(json.loads(line))):
                        writer.write(json.dumps(reply).encode() + b"\n")
        except InfrastructureError as error:
            self.failure = error
        finally:
            writer.close()

    async def _reply(self, message: Message) -> Message | None:
        called = None
        if call := tool_call(message):
            self.calls += 1
            result = await self._session.serve_tool(*call)
            called = text_result(result.text, result.is_error)
        self.listings += message.get("method") == "tools/list"
        # Claude Code would replace a longer result by the path of a file.
        size = {"anthropic/maxResultSizeChars": self._session.budget.max_tool_output_chars}
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters,
                "_meta": size,
            }
            for tool in self._session.tools
            if tool.name in self._session.graph_tools
        ]
        return reply_to(message, SERVER, tools, called)
