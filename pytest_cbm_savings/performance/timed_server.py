"""A throwaway worktree with a CBM of its own, whose every call is timed."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import copy
from typing import Any

from ..conditions.servers.cbm import payloads
from ..conditions.servers.cbm.binary import Binary
from ..conditions.servers.cbm.diagnostics import Diagnostics, Snapshot
from ..conditions.servers.cbm.index_log import ARTIFACT, classify, logged_peak_bytes, retained_log
from ..conditions.servers.cbm.logs import DaemonLog, Record, named
from ..conditions.servers.cbm.preflight import Preflight, Subject
from ..conditions.servers.cbm.processes import Processes, end_processes
from ..conditions.servers.cbm.server import PrivateServer
from ..conditions.servers.cbm.symbols import MAX_CANDIDATES
from ..conditions.servers.connection import Connection
from ..errors import DeadServer, InfrastructureError, IsolationBreach, PreflightFailure
from ..records import IndexRun, Query, Symbol, TimedCall
from ..settings import Settings
from ..store import performance as store
from ..store.files import write_record, write_text
from ..worktrees.frozen import GRAPH_ROLE, FrozenWorktrees, Slot

_SAMPLING = 0.02
_PROGRESS = 30
# A daemon ends about half a second after its last client.
_TO_EXIT = 5


@dataclass(frozen=True)
class Job:
    """`workload` is `None` for the default one. `say` shows progress."""

    settings: Settings
    binary: Binary
    frozen: FrozenWorktrees
    symbols: Sequence[Symbol]
    workload: Sequence[Query] | None
    directory: Path
    say: Callable[[str], None]


class TimedServer:
    """Its calls go to `latency.csv` in `calls_to`, and its other records to `folder`."""

    def __init__(self, job: Job, frozen: FrozenWorktrees, slot: Slot, folder: Path, calls_to: Path) -> None:
        self.job = job
        self.folder = folder
        self.calls_to = calls_to
        self.project = slot.path.name
        self.diagnostics = Diagnostics()
        self.processes = Processes(slot.home)
        self.daemons_started = 0
        # Since the daemon started.
        self.calls = 0
        self.up_since = 0.0
        self._frozen = frozen
        self._slot = slot
        self._server = PrivateServer(
            job.binary, slot.home, slot.path, job.settings.primary.cbm_env, diagnostics=True
        )
        self._log = DaemonLog(self._server.cache)
        self._connection: Connection | None = None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, job: Job, frozen: FrozenWorktrees, folder: Path, calls_to: Path
    ) -> AsyncIterator["TimedServer"]:
        timed = cls(job, frozen, await frozen.checked(GRAPH_ROLE), folder, calls_to)
        await asyncio.to_thread(timed._server.set_up)
        try:
            await timed.restart()
            yield timed
        finally:
            timed._keep_log()
            await timed.stop()

    def _news(self) -> list[Record]:
        news = self._log.news()
        self.diagnostics.note(news)
        if starts := len(named("daemon.start", news)):
            self.daemons_started += starts
            self.up_since = time.monotonic()
        return news

    def keep_evidence(self) -> None:
        self.diagnostics.keep(self.folder)
        self._keep_log()

    def _keep_log(self) -> None:
        with suppress(FileNotFoundError):
            copy(self._log.path, self.folder)

    async def counters(self) -> Snapshot | None:
        """Waits until CBM has written them. No call would show a death meanwhile, so a ping follows."""
        assert self._connection
        found = await self.diagnostics.flushed(self.calls)
        try:
            async with asyncio.timeout(self.job.settings.query_timeout):
                await self._connection.ping()
        except (DeadServer, TimeoutError) as error:
            raise DeadServer(f"CBM stopped answering while idle. {error}".strip()) from error
        return found

    async def stop(self) -> None:
        hung = self._connection is not None and not self._connection.usable
        await self._server.close()
        await asyncio.to_thread(end_processes, self._slot.home, 0 if hung else _TO_EXIT)

    async def restart(self, *, forget: bool = False) -> None:
        """A new daemon, which has the graph unless it is to `forget` it."""
        await self.stop()
        for path in self._database() if forget else ():
            path.unlink()
        self._connection, self.calls = await self._server.open(), 0
        self.up_since = time.monotonic()
        self._news()

    def _database(self) -> list[Path]:
        return [path for path in self._server.cache.glob(f"{self.project}.*") if path.is_file()]

    async def _timed(
        self, tool: str, arguments: Mapping[str, Any], timeout: float
    ) -> tuple[TimedCall, str, list[Record]]:
        """Nothing but the request lies between the two readings of the clock."""
        assert self._connection
        text, error, lost = "", None, False
        at, started = time.time(), time.perf_counter()
        try:
            result = await self._connection.call(tool, arguments, timeout)
        except DeadServer as dead:
            result, error, lost = None, str(dead), True
        duration = round(1000 * (time.perf_counter() - started), 3)
        self.calls += 1
        if result and result.is_error:
            error = result.text[:300] or "an error without a message"
        elif result and not payloads.is_reply(text := result.text):
            error, lost = f"CBM answered {tool} with nonsense: {text[:100]!r}", True
        news = self._news()
        logged = [r.get("duration_ms", "") for r in named("mcp.request", news) if r.get("tool") == tool]
        own = float(logged[0]) if len(logged) == 1 and logged[0].isdecimal() else None
        return (
            TimedCall(at, tool, duration, error, lost, not error and payloads.is_empty(text), own),
            text,
            news,
        )

    async def query(self, query: Query) -> TimedCall:
        arguments = query.arguments | {"project": self.project}
        call, _, _ = await self._timed(query.tool, arguments, self.job.settings.query_timeout)
        store.add_call(self.calls_to, call)
        return call

    async def index(self, step: str, **more: object) -> IndexRun:
        """It raises if the run fails, once that is on record."""
        settings, root = self.job.settings, self._slot.path
        arguments = {"repo_path": str(root), "mode": settings.primary.mode, "name": self.project, **more}
        present = (root / ARTIFACT).exists()
        with self._peak_memory() as peaks:
            call, text, news = await self._timed("index_repository", arguments, settings.index_timeout)
        if not call.error:
            try:
                self.project = str(payloads.indexed(text)["project"])
            except InfrastructureError as error:
                call = replace(call, error=str(error), empty=False)
        path = None
        if (log := retained_log(news)) is not None:
            path = self.folder / "index-logs" / f"{call.timestamp:.3f}-{step.replace(' ', '-')}.log"
            path.parent.mkdir(exist_ok=True)
            write_text(path, log, durable=False)
            if call.error:
                # The log that CBM names goes with the scratch directory.
                kept = path.relative_to(self.job.directory).as_posix()
                call = replace(call, error=call.error.split("; inspect log: ")[0] + f"; see {kept}")
        run = IndexRun(
            step,
            present,
            call.duration_ms / 1000,
            call.error,
            classify(log, present),
            str(path.relative_to(self.job.directory)) if path else None,
            max(*peaks, logged_peak_bytes(log)) or None,
            sum(path.stat().st_size for path in self._database()) or None,
        )
        store.add_call(self.calls_to, call)
        store.add_record(self.folder / "indexes.jsonl", run)
        if call.error:
            raise (DeadServer if call.lost else PreflightFailure)(f"indexing ({step}) failed: {call.error}")
        return run

    @contextmanager
    def _peak_memory(self) -> Iterator[list[int]]:
        peak, done = [0], threading.Event()

        def watch() -> None:
            started, reports = time.monotonic(), 1
            while True:
                if time.monotonic() - started >= reports * _PROGRESS:
                    limit = self.job.settings.index_timeout
                    self.job.say(f"Still indexing after {reports * _PROGRESS} s (index-timeout: {limit:g} s)")
                    reports += 1
                peak[0] = max(peak[0], load.rss_bytes if (load := self.processes.load()) else 0)
                if done.wait(_SAMPLING):
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield peak
        finally:
            done.set()
            watcher.join()

    async def preflight(self, symbols: Sequence[Symbol]) -> list[payloads.Row]:
        """Gives those of the symbols that the graph has."""
        assert self._connection
        subject = Subject.of(self.job.settings, self.job.settings.primary, self._frozen, self._slot)
        preflight = Preflight(subject, self._server.cache, wanted=MAX_CANDIDATES)
        try:
            await preflight.run(self._connection, symbols, candidates=not self.job.settings.symbols)
        finally:
            write_record(self.folder / "preflight.json", preflight.calls, durable=False)
            self._news()
        await self.require_clean()
        return preflight.rows

    async def unknown_arguments(self, workload: Sequence[Query]) -> list[str]:
        assert self._connection
        known = {tool.name: tool.parameters.get("properties", {}) for tool in await self._connection.tools()}
        given = {(query.tool, key) for query in workload for key in query.arguments}
        return sorted(f"{tool}.{key}" for tool, key in given if key not in known.get(tool, ()))

    async def require_clean(self) -> None:
        if fault := await self._frozen.fault(self._slot):
            raise IsolationBreach(f"the worktree failed its check: {fault}")

    def edit(self, path: str) -> None:
        """A new last line is a change in any language, and moves no symbol."""
        target = self._slot.path / path
        if target.is_symlink():
            # It could lead out of the worktree.
            content = self._frozen.source.text(path)
            target.unlink()
            target.write_text(content, encoding="utf-8")
        with target.open("ab") as file:
            file.write(b"\n")
