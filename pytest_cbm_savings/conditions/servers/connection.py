"""One MCP connection to CBM, over the official SDK."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mcp import ClientSession, MCPError, StdioServerParameters, stdio_client, types

from ...errors import DeadServer
from ...records import ToolResult, ToolSpec
from .content import text_of
from .environment import child_environment

T = TypeVar("T")

# Its tracebacks would only repeat what our errors say.
logging.getLogger("mcp").addHandler(logging.NullHandler())

START_TIMEOUT = 120
_PING_TIMEOUT = 30


@dataclass(frozen=True)
class McpServer:
    """How to start an MCP server over stdio. `env` is added to the client's own environment."""

    command: str
    args: tuple[str, ...]
    env: dict[str, str]
    cwd: str


class Connection:
    """It is `usable` until a request fails or is abandoned; CBM may then still be busy with that request."""

    def __init__(self, server: McpServer, log: Path, title: str = "CBM") -> None:
        self.version = "of unknown version"
        self._title = title
        self.usable = True
        self._garbled = False
        self._server = server
        self._log = log
        self._closing = asyncio.Event()
        self._session: asyncio.Future[ClientSession] = asyncio.get_running_loop().create_future()
        # The SDK's context managers must be entered and left by one task.
        self._holder = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        server = self._server
        parameters = StdioServerParameters(
            command=server.command, args=list(server.args), env=child_environment(server.env), cwd=server.cwd
        )
        try:
            with self._log.open("a") as log:
                async with (
                    stdio_client(parameters, log) as streams,
                    ClientSession(*streams, message_handler=self._notice) as session,
                ):
                    self._session.set_result(session)
                    await self._closing.wait()
        except Exception as error:
            self.usable = False
            if not self._session.done():
                self._session.set_exception(DeadServer(f"{self._title} could not be started: {error}"))

    async def _notice(self, message: object) -> None:
        # The SDK passes over a line that it cannot read, so a garbled reply shows only as a time-out.
        self._garbled |= isinstance(message, Exception)

    async def open(self) -> None:
        session = await asyncio.shield(self._session)
        started = await self._request("start-up", session.initialize(), START_TIMEOUT)
        self.version = started.server_info.version or self.version

    async def _request(self, what: str, request: Awaitable[T], timeout: float) -> T:
        try:
            async with asyncio.timeout(timeout):
                return await request
        except BaseException as error:
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS and what != "start-up":
                raise
            self.usable = False
            if not isinstance(error, Exception):
                raise
            cause = (
                f"no reply in {timeout:g} s"
                if isinstance(error, TimeoutError)
                else " ".join(str(error).split())[:300]
            )
            if self._garbled:
                cause += ", but output that is not MCP"
            raise DeadServer(f"{self._title} failed during {what}: {cause}{self._last_words()}") from error

    def _last_words(self) -> str:
        lines = self._log.read_text(encoding="utf-8", errors="replace").splitlines()
        said = [line for line in lines if not line.startswith("level=info")]
        return f". Its last message: {said[-1][:300]}" if said else ""

    async def ping(self) -> None:
        await self._request("a ping", self._session.result().send_ping(), _PING_TIMEOUT)

    async def tools(self) -> list[ToolSpec]:
        # The first request must have no cursor at all: CBM answers `"cursor": null` with no tools.
        tools: list[ToolSpec] = []
        page = None
        while True:
            listed = await self._request("tools/list", self._session.result().list_tools(params=page), 60)
            tools += [ToolSpec(tool.name, tool.description or "", tool.input_schema) for tool in listed.tools]
            if not listed.next_cursor or not listed.tools:
                return tools
            page = types.PaginatedRequestParams(cursor=listed.next_cursor)

    async def call(self, tool: str, arguments: Mapping[str, Any], timeout: float) -> ToolResult:
        request = types.CallToolRequest(
            params=types.CallToolRequestParams(name=tool, arguments=dict(arguments))
        )
        try:
            sent = self._session.result().send_request(request, types.CallToolResult)
            result = await self._request(tool, sent, timeout)
        except MCPError as error:
            return ToolResult(str(error), is_error=True)
        return ToolResult(text_of(result), bool(result.is_error))

    async def close(self) -> None:
        self._closing.set()
        with suppress(Exception):
            await asyncio.shield(self._holder)
