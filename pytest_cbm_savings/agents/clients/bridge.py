"""Serves the session's graph tools to a client, and passes its calls to the private CBM.

A client that started CBM itself would offer all of its tools, hand it the user's keys, and say nothing if it
died. Here the plugin sees that the tools were fetched, and sees every call and failure.
"""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self, cast

from mcp import MCPError, stdio_server, types
from mcp.server import Server

from ...concurrency import cancel
from ...errors import InfrastructureError
from ...names import VERSION
from ..session import AgentSession
from .checkout import Checkout
from .launchers.client import SERVER
from .logs.log import MAX_LINE_BYTES


class Bridge:
    def __init__(self, session: AgentSession, place: Path, checkout: Checkout) -> None:
        self.listings = 0
        self.calls = 0
        self.failure: InfrastructureError | None = None
        self._session = session
        self._socket = place / "mcp"
        self._serving: set[asyncio.Task[None]] = set()
        self._one_call = asyncio.Lock()
        self._mcp = Server(SERVER, version=VERSION, on_list_tools=self._list, on_call_tool=self._call)
        # A shell can read this command, and both Python and this package may be installed in the checkout.
        python = checkout.alias(os.path.realpath(sys.executable))
        relay = shutil.copyfile(Path(__file__).with_name("relay.py"), place / "relay.py")
        self.command = [python, "-I", "-S", str(relay), str(self._socket)]

    async def __aenter__(self) -> Self:
        self._listener = await asyncio.start_unix_server(self._accept, self._socket, limit=MAX_LINE_BYTES)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        await cancel(self._serving)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._serving.add(asyncio.create_task(self._serve(reader, writer)))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        file = cast(Any, _SocketFile(reader, writer))
        with closing(writer):
            async with stdio_server(file, file) as (incoming, outgoing):
                await self._mcp.run(incoming, outgoing, self._mcp.create_initialization_options())

    async def _list(self, _context: object, _page: object) -> types.ListToolsResult:
        self.listings += 1
        # Claude Code would replace a longer result by the path of a file.
        size = {"anthropic/maxResultSizeChars": self._session.budget.max_tool_output_chars}
        tools = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters, _meta=size)
            for tool in self._session.tools
            if tool.name in self._session.graph_tools
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(self, _context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        self.calls += 1
        try:
            async with self._one_call:
                result = await self._session.serve_tool(call.name, call.arguments or {})
        except InfrastructureError as error:
            self.failure = error
            raise MCPError(types.INTERNAL_ERROR, "The server has failed.") from error
        return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.is_error)


class _SocketFile:
    """A connection as the text file that the SDK's transport takes. A real file would hold a thread."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError):
            async for line in self._reader:
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()
