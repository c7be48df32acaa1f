"""One index of the commit, which the conditions with the same server and mode share."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..concurrency import SharedCall, file_lock
from ..errors import InfrastructureError, IsolationBreach
from ..records import ColdIndex, Manifest, Refresh
from ..settings import CBM, Settings, SetUp, controls_in
from ..spec.servers import external_server
from ..worktrees.frozen import FrozenWorktrees, Role, Slot
from .servers.cbm.binary import find_command
from .servers.cbm.graph_server import CbmServer
from .servers.external import ExternalServer
from .servers.pool import Pool
from .servers.protocol import Findings, GraphServer, PreflightRun

# One for each index. `b` is the baseline's, and `s` begins the name of a session's directory.
_LETTERS = "ghijklmnopqrtuvwxyzacdef"


@dataclass(frozen=True)
class ReadyIndex:
    """It has just had its preflight, in a worktree that has just passed its check.

    `failure` is set if nothing may be measured on it. The preflight's raw outputs are here either way.
    """

    slot: Slot
    pool: Pool
    preflight: Findings
    cold: bool
    failure: InfrastructureError | None

    @property
    def refresh(self) -> Refresh | None:
        seconds = self.preflight.index_seconds
        return None if self.cold or seconds is None else Refresh(seconds, self.preflight.route.kind)


class Index:
    def __init__(
        self, server: GraphServer, frozen: FrozenWorktrees, role: Role, names: Sequence[str]
    ) -> None:
        self.server = server
        self.role = role
        self.fresh = SharedCall(self._fresh)
        self.on_cold_index: Callable[[ColdIndex], None] = lambda _: None
        self._frozen = frozen
        self._names = tuple(names)
        self._first: ReadyIndex | None = None

    async def first(self) -> ReadyIndex:
        """The first preflight that passed in this process."""
        if not self._first:
            ready = await self.fresh()
            if ready.failure:
                raise ready.failure
            self._first = ready
        return self._first

    async def _fresh(self) -> ReadyIndex:
        # A fault after indexing may be another session's doing, so a new worktree gets a second try.
        for _ in range(2):
            ready = await self._preflight(await self._frozen.checked(self.role))
            # Where nothing was asked of the server, the check above still stands.
            asked = ready.cold or ready.preflight.calls
            if not asked or not (fault := await self._frozen.fault(ready.slot)):
                return ready
        problem = f"the worktree failed its check after indexing: {fault}{self.server.on_litter}"
        return replace(ready, failure=IsolationBreach(problem))

    async def _preflight(self, slot: Slot) -> ReadyIndex:
        for number, retired in list(self.server.pools.items()):
            if number != slot.number:
                await retired.close_idle()
        begun, indexed = self.server.begin(slot), slot.home / ".indexed"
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
        return ReadyIndex(slot, begun.pool, begun.findings, cold, failure)

    async def _index_cold(self, slot: Slot, begun: PreflightRun) -> None:
        found, done = begun.findings, False
        try:
            await begun.run(True)
            done = True
        finally:
            if done or found.index_seconds is not None:
                (slot.home / ".indexed").touch()
            self.on_cold_index(
                ColdIndex(self._names, slot.number, found.index_seconds, found.calls, found.route.kind)
            )

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self.server.pools.values()))


def indexes_for(settings: Settings, frozen: FrozenWorktrees, recorded: Manifest | None) -> dict[str, Index]:
    """By condition. `recorded` is the manifest of the run that this process joins, if it does."""
    groups: dict[str, list[SetUp]] = {}
    for set_up in settings.conditions:
        groups.setdefault(_what_shapes_the_index(set_up), []).append(set_up)
    indexes: dict[str, Index] = {}
    for letter, group in zip(_LETTERS, groups.values(), strict=False):
        first, names = group[0], [set_up.name for set_up in group]
        server: GraphServer
        if table := external_server(settings, first):
            server, role = (
                ExternalServer(table, settings.index_timeout),
                Role(letter, first.name, table.writes),
            )
        else:
            earlier = (
                recorded.condition(first.name).server if recorded and first.name in recorded.names else None
            )
            server = CbmServer(settings, first, frozen, earlier.coverage.symbols if earlier else ())
            role = Role(letter, first.name)
        indexes |= dict.fromkeys(names, Index(server, frozen, role, names))
    return indexes


def _what_shapes_the_index(set_up: SetUp) -> str:
    if set_up.server != CBM:
        return set_up.server
    return json.dumps([find_command(set_up.binary), controls_in(set_up)], sort_keys=True)
