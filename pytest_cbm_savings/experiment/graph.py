"""Supplies a graph that has just passed its preflight, in a worktree that has just passed its check."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from ..cbm.binary import Binary
from ..cbm.preflight import Preflight, Subject
from ..cbm.server import PrivateServer, tuning
from ..concurrency import SharedCall, file_lock
from ..errors import InfrastructureError, IsolationBreach
from ..records import ColdIndex, Symbol
from ..spec.settings import Settings
from ..store.directory import RunDirectory
from ..worktrees.frozen import FrozenWorktrees, Slot


@dataclass(frozen=True)
class Graph:
    """`failure` is set if nothing may be measured on it. The preflight's raw outputs are here either way."""

    slot: Slot
    server: PrivateServer
    preflight: Preflight
    cold: bool
    failure: InfrastructureError | None


class GraphSupply:
    """Each graph worktree has a CBM of its own, since a project name that is reused keeps its old root."""

    def __init__(
        self,
        settings: Settings,
        binary: Binary,
        frozen: FrozenWorktrees,
        directory: RunDirectory,
        symbols: Sequence[Symbol],
        *,
        candidates: bool,
    ) -> None:
        self.symbols = tuple(symbols)
        self.fresh = SharedCall(self._fresh)
        self._candidates = candidates
        self._settings = settings
        self._binary = binary
        self._frozen = frozen
        self._directory = directory
        self._servers: dict[int, PrivateServer] = {}

    async def _fresh(self) -> Graph:
        # A fault after indexing may be another session's doing, so a new worktree gets a second try.
        for _ in range(2):
            graph = await self._preflight(await self._frozen.checked("graph"))
            if not (fault := await self._frozen.fault(graph.slot)):
                return graph
        failure = IsolationBreach(f"the worktree failed its check after indexing: {fault}")
        return Graph(graph.slot, graph.server, graph.preflight, graph.cold, failure)

    async def _preflight(self, slot: Slot) -> Graph:
        server = await self._server(slot)
        preflight = Preflight(Subject.of(self._settings, self._frozen, slot), server.cache)
        cold, failure = False, None
        try:
            # Other processes wait here while one makes the cold index.
            async with file_lock(slot.home / ".cold.lock"):
                if cold := not (slot.home / ".indexed").exists():
                    await self._index_cold(slot, server, preflight)
            if not cold:
                await self._run(server, preflight)
        except InfrastructureError as error:
            failure = error
        return Graph(slot, server, preflight, cold, failure)

    async def _index_cold(self, slot: Slot, server: PrivateServer, preflight: Preflight) -> None:
        await asyncio.to_thread(server.set_up)
        try:
            await self._run(server, preflight)
        finally:
            self._directory.write_cold_index(
                ColdIndex(slot.number, preflight.index_seconds, preflight.calls, preflight.route.kind)
            )
            if preflight.index_seconds is not None:
                (slot.home / ".indexed").touch()

    async def _run(self, server: PrivateServer, preflight: Preflight) -> None:
        async with server.connection() as connection:
            await preflight.run(connection, self.symbols, candidates=self._candidates)
        self.symbols, self._candidates = tuple(preflight.confirmed), False

    async def _server(self, slot: Slot) -> PrivateServer:
        for number, retired in self._servers.items():
            if number != slot.number:
                await retired.close_idle()
        if slot.number not in self._servers:
            self._servers[slot.number] = PrivateServer(self._binary, slot.home, tuning(self._settings))
        return self._servers[slot.number]

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))
