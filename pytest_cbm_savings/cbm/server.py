"""The private CBM of one graph worktree, with a pool of connections to it."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..errors import DeadServer
from ..mirrors import mirror
from ..spec.settings import Settings
from ..worktrees.environment import NO_USER_CONFIG
from .binary import Binary, run_command
from .connection import Connection, McpServer


def tuning(settings: Settings) -> dict[str, str]:
    return {name: str(value) for name, value in settings.cbm_env.items()}


class PrivateServer:
    """Every process of a run that is given the same `home` reaches the same daemon and the same index.

    The daemon ends by itself when its last client goes, so `kill -9` of pytest leaves nothing running.
    """

    def __init__(
        self, binary: Binary, home: Path, tuning: Mapping[str, str], *, diagnostics: bool = False
    ) -> None:
        self.cache = home / ".cache"
        self._binary = binary
        self._home = home
        self.environment = environment = {
            **NO_USER_CONFIG,
            **tuning,
            "CBM_CACHE_DIR": str(self.cache),
            # Without these, CBM deletes the log that shows an index run's class.
            "CBM_PROFILE": "1",
            "CBM_LOG_LEVEL": "info",
            **({"CBM_DIAGNOSTICS": "1", "TMPDIR": str(home / ".tmp")} if diagnostics else {}),
            "CBM_RUNTIME_DIR": str(home / ".rt"),
            "HOME": str(home / ".home"),
            "XDG_CONFIG_HOME": str(home / ".config"),
        }
        # Started inside the worktree, CBM would watch it and re-index by itself.
        self._own = McpServer(binary.command[0], binary.command[1:], environment, str(home / ".home"))
        self._idle: list[Connection] = []
        self._all: set[Connection] = set()

    @property
    def for_agents(self) -> McpServer:
        """For clients that start the server themselves. The profile refuses tools that change the index."""
        return replace(self._own, args=(*self._own.args, "--tool-profile=analysis"), env=dict(self._own.env))

    def set_up(self) -> None:
        for name in (".rt", ".tmp"):
            (self._home / name).mkdir(mode=0o700, exist_ok=True)
        # CBM reads ~/.gitconfig itself, and leaves what the user ignores globally out of the graph.
        mirror(Path(os.path.expanduser("~")), self._home / ".home", hide=(".gitconfig", ".git"))
        if not self._binary.stand_in:
            # A release opens its web UI on a fixed port in any new cache.
            for key in ("ui_enabled", "auto_watch"):
                run_command([*self._binary.command, "config", "set", key, "false"], self._own.env, self._home)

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

    async def open(self) -> Connection:
        """A new connection, which lasts until `close`."""
        connection = Connection(self._own, self._home / ".stderr")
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
