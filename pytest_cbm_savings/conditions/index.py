"""Supplies a graph that has just passed its preflight, in a worktree that has just passed its check."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from .servers.pool import Pool
from .servers.cbm.preflight import Findings
from ..concurrency import SharedCall, file_lock
from ..errors import InfrastructureError, IsolationBreach
from ..records import ColdIndex
from ..worktrees.frozen import FrozenWorktrees, Slot
from .servers.cbm.graph_server import Pass, Provider


@dataclass(frozen=True)
class Graph:
    """`failure` is set if nothing may be measured on it. The preflight's raw outputs are here either way."""

    slot: Slot
    server: Pool
    preflight: Findings
    cold: bool
    failure: InfrastructureError | None


class GraphSupply:
    def __init__(
        self, provider: Provider, frozen: FrozenWorktrees, keep: Callable[[ColdIndex], None]
    ) -> None:
        self.fresh = SharedCall(self._fresh)
        self._provider = provider
        self._frozen = frozen
        self.keep = keep

    async def _fresh(self) -> Graph:
        # A fault after indexing may be another session's doing, so a new worktree gets a second try.
        for _ in range(2):
            graph = await self._preflight(await self._frozen.checked("graph"))
            # Where nothing was asked of the server, the check above still stands.
            if not (graph.cold or graph.preflight.calls) or not (
                fault := await self._frozen.fault(graph.slot)
            ):
                return graph
        return replace(
            graph,
            failure=IsolationBreach(
                f"the worktree failed its check after indexing: {fault}{self._provider.on_litter}"
            ),
        )

    async def _preflight(self, slot: Slot) -> Graph:
        for number, retired in self._provider.servers.items():
            if number != slot.number:
                await retired.close_idle()
        begun, indexed = self._provider.begin(slot), slot.home / ".indexed"
        cold, failure = False, None
        try:
            if not indexed.exists():
                # Other processes wait here while one makes the cold index.
                async with file_lock(slot.home / ".cold.lock"):
                    if cold := not indexed.exists():
                        await self._index_cold(slot, begun)
            if not cold:
                await begun.run(False)
        except InfrastructureError as error:
            failure = error
        return Graph(slot, begun.server, begun.findings, cold, failure)

    async def _index_cold(self, slot: Slot, begun: Pass) -> None:
        found, done = begun.findings, False
        try:
            await begun.run(True)
            done = True
        finally:
            if done or found.index_seconds is not None:
                (slot.home / ".indexed").touch()
            self.keep(ColdIndex(slot.number, found.index_seconds, found.calls, found.route.kind))

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._provider.servers.values()))
