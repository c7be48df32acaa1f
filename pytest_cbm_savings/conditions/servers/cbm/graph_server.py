"""CBM, or its stand-in, as the server of a condition."""

import asyncio
from collections.abc import Collection, Sequence

from ....errors import InputError
from ....records import GRAPH_TOOLS, Coverage, ServerInfo, Symbol, ToolSpec
from ....settings import Settings, SetUp
from ....worktrees.frozen import FrozenWorktrees, Slot
from ..protocol import PreflightRun
from .binary import find_command, identify
from .coverage import LeftOut, left_out
from .installation import Installation
from .preflight import Preflight, Subject
from .server import PrivateServer
from .symbols import symbols_for

_OWN_FILES = frozenset({".cbmignore", ".codebase-memory.json"})


class CbmServer:
    on_litter = ""

    def __init__(
        self, settings: Settings, set_up: SetUp, frozen: FrozenWorktrees, known: Sequence[Symbol] = ()
    ) -> None:
        """`known` symbols are those that an earlier preflight of this run confirmed."""
        self.binary = identify(find_command(set_up.binary), frozen.scratch)
        self.installation: Installation | None = None
        if settings.profile == "installed":
            if self.binary.stand_in:
                raise InputError("The profile `installed` needs a real CBM: the stand-in has no installer.")
            agent = (settings.agent or "").partition(":")[0]
            self.installation = Installation.by_installer(self.binary, agent, frozen.scratch)
        self.pools: dict[int, PrivateServer] = {}
        self.symbols = tuple(known or symbols_for(settings, frozen.source, self.binary.stand_in))
        self._candidates = not (known or settings.symbols)
        self._left_out: LeftOut | None = None
        self._settings = settings
        self._set_up = set_up
        self._frozen = frozen

    def begin(self, slot: Slot) -> PreflightRun:
        if not (pool := self.pools.get(slot.number)):
            pool = self.pools[slot.number] = PrivateServer(
                self.binary, slot.home, slot.path, self._set_up.cbm_env
            )
        preflight = Preflight(Subject.of(self._settings, self._set_up, self._frozen, slot), pool.cache)

        async def run(cold: bool) -> None:
            if cold:
                await asyncio.to_thread(pool.set_up)
            async with pool.connection() as connection:
                await preflight.run(connection, self.symbols, candidates=self._candidates)
                if self._left_out is None:
                    self._left_out = await left_out(
                        connection, preflight.subject, preflight.project, stand_in=self.binary.stand_in
                    )
            self.symbols, self._candidates = tuple(preflight.confirmed), False

        return PreflightRun(pool, preflight, run)

    def info(self, project: str, version: str) -> ServerInfo:
        missing = self._left_out or LeftOut()
        return ServerInfo(
            kind="stand-in" if self.binary.stand_in else "cbm",
            version=self.binary.version,
            executable_sha256=self.binary.sha256,
            repository_config=tuple(sorted(_OWN_FILES & self._frozen.source.files)),
            installed=self.installation.hashes if self.installation else {},
            project=project,
            coverage=Coverage(self.symbols, missing.files, missing.places),
        )

    async def offered(self, slot: Slot, wanted: Collection[str]) -> list[ToolSpec]:
        """CBM marks few tools as read-only, but its profile for agents lists no other. That takes a start."""
        pool = self.pools[slot.number]
        return await pool.tools(as_agents_see_them=not set(wanted) <= set(GRAPH_TOOLS))
