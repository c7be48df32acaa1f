"""What serves the graph condition: CBM, or another MCP server."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .binary import Binary, find_command, identify
from .coverage import LeftOut, left_out
from ..pool import Pool
from .preflight import Findings, Preflight, Subject
from ..external import RivalPreflight, RivalServer, program_sha256, refuse_if_missing
from .server import PrivateServer, tuning
from .symbols import symbols_for
from ....records import CbmInfo, Symbol
from ....spec.servers import Server
from ....spec.settings import Settings
from ....worktrees.frozen import FrozenWorktrees, Slot


@dataclass(frozen=True)
class Pass:
    """One preflight. `run` is told whether the index is cold, and fills `findings` even if it fails."""

    server: Pool
    findings: Findings
    run: Callable[[bool], Coroutine[Any, Any, None]]


class Provider(Protocol):
    """Each graph worktree has a server of its own, since a project that is reused keeps its old root."""

    # Advice for a worktree that the index has changed.
    on_litter: str

    @property
    def servers(self) -> dict[int, Any]: ...

    def begin(self, slot: Slot) -> Pass: ...

    def info(self, findings: Findings, version: str) -> CbmInfo:
        """`version` is what the server said when it was connected."""


def provider_for(settings: Settings, frozen: FrozenWorktrees, known: Sequence[Symbol] = ()) -> "Cbm | Rival":
    """`known` symbols are those that an earlier preflight of this run confirmed."""
    if settings.server:
        return Rival(settings.server, settings.index_timeout)
    return Cbm(settings, identify(find_command(settings.binary), frozen.scratch), frozen, known)


class Cbm:
    on_litter = ""

    def __init__(
        self, settings: Settings, binary: Binary, frozen: FrozenWorktrees, known: Sequence[Symbol]
    ) -> None:
        self.binary = binary
        self.servers: dict[int, PrivateServer] = {}
        self.symbols = tuple(known or symbols_for(settings, frozen.source, binary.stand_in))
        self._candidates = not (known or settings.symbols)
        self._left_out: LeftOut | None = None
        self._settings = settings
        self._frozen = frozen

    def begin(self, slot: Slot) -> Pass:
        if not (server := self.servers.get(slot.number)):
            server = PrivateServer(self.binary, slot.home, slot.path, tuning(self._settings))
            self.servers[slot.number] = server
        preflight = Preflight(Subject.of(self._settings, self._frozen, slot), server.cache)

        async def run(cold: bool) -> None:
            if cold:
                await asyncio.to_thread(server.set_up)
            async with server.connection() as connection:
                await preflight.run(connection, self.symbols, candidates=self._candidates)
                if self._left_out is None:
                    self._left_out = await left_out(
                        connection, preflight.subject, preflight.project, stand_in=self.binary.stand_in
                    )
            self.symbols, self._candidates = tuple(preflight.confirmed), False

        return Pass(server, preflight, run)

    def info(self, findings: Findings, version: str) -> CbmInfo:
        missing = self._left_out or LeftOut()
        return CbmInfo(
            version=self.binary.version,
            stand_in=self.binary.stand_in,
            mode=self._settings.mode,
            project=findings.project,
            environment=tuning(self._settings),
            repository_config=tuple(
                sorted({".cbmignore", ".codebase-memory.json"} & self._frozen.source.files)
            ),
            symbols=self.symbols,
            skipped_files=missing.files,
            executable_sha256=self.binary.sha256,
            left_out=missing.places,
        )


class Rival:
    on_litter = ". If the server keeps its index there, list that path under `writes`"

    def __init__(self, server: Server, index_timeout: float) -> None:
        refuse_if_missing(server)
        self.servers: dict[int, RivalServer] = {}
        self._server = server
        self._index_timeout = index_timeout

    def begin(self, slot: Slot) -> Pass:
        if not (server := self.servers.get(slot.number)):
            server = self.servers[slot.number] = RivalServer(self._server, slot.home, slot.path)
        preflight = RivalPreflight(server)

        async def run(cold: bool) -> None:
            if cold:
                await preflight.index(self._index_timeout)
            if cold or self._server.check:
                async with server.connection() as connection:
                    await preflight.check(connection)

        return Pass(server, preflight, run)

    def info(self, findings: Findings, version: str) -> CbmInfo:
        return CbmInfo(
            version=version,
            stand_in=False,
            mode="N/A",
            project=findings.project,
            environment={},
            repository_config=(),
            symbols=(),
            skipped_files=0,
            server=self._server.name,
            server_set_up=self._server.set_up,
            executable_sha256=program_sha256(self._server),
        )
