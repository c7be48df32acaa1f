"""Connections to one MCP server, kept for reuse."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ...errors import DeadServer
from ...records import ToolSpec
from .connection import Connection, McpServer


class Pool:
    """`for_agents` is for clients that start the server themselves."""

    def __init__(self, own: McpServer, for_agents: McpServer, log: Path, title: str) -> None:
        self._own = own
        self._for_agents = for_agents
        self._log = log
        self._title = title
        self._idle: list[Connection] = []
        self._all: set[Connection] = set()

    @property
    def for_agents(self) -> McpServer:
        return replace(self._for_agents, env=dict(self._for_agents.env))

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        """A live connection for the caller alone, since requests on one connection wait for each other."""
        connection = await self._take_idle() or await self.open()
        try:
            yield connection
        finally:
            if connection.usable:
                self._idle.append(connection)
            else:
                await self._discard(connection)

    async def _take_idle(self) -> Connection | None:
        while self._idle:
            connection = self._idle.pop()
            with suppress(DeadServer):
                await connection.ping()
                return connection
            await self._discard(connection)
        return None

    async def tools(self, *, as_agents_see_them: bool = False) -> list[ToolSpec]:
        if not as_agents_see_them:
            async with self.connection() as connection:
                return await connection.tools()
        connection = await self._open(self._for_agents)
        try:
            return await connection.tools()
        finally:
            await self._discard(connection)

    async def open(self) -> Connection:
        """A new connection, which lasts until `close`."""
        return await self._open(self._own)

    async def _open(self, server: McpServer) -> Connection:
        connection = Connection(server, self._log, self._title)
        self._all.add(connection)
        try:
            await connection.open()
        except DeadServer:
            await self._discard(connection)
            raise
        return connection

    async def _discard(self, connection: Connection) -> None:
        await connection.close()
        self._all.discard(connection)

    async def close_idle(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*map(self._discard, idle))

    async def close(self) -> None:
        await asyncio.gather(*map(self._discard, list(self._all)))
