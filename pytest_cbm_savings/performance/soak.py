"""The plugin's own soak, on the user's repository."""

import time
from collections.abc import Sequence
from itertools import cycle

from ..errors import DeadServer
from ..records import LEGS, Query, Sample
from ..store import performance as store
from .steps import StepResult, finished, prepared
from .timed_server import Job, TimedServer

_MOST_LOST_IN_A_ROW = 3
_QUERIES_BETWEEN_EDITS = 60


async def soak(job: Job, minutes: float) -> None:
    # The read-only leg is first, so that one index serves both.
    folders = {name: job.directory / LEGS[name] for name in ("query-leak", "mixed")}
    first = folders["query-leak"]
    with finished(*folders.values()):
        async with TimedServer.open(job, job.frozen.apart("s"), first, first) as timed:
            workload, edited = await prepared(timed)
            for name, folder in folders.items():
                timed.folder = timed.calls_to = folder
                with finished(folder) as outcome:
                    await timed.restart()
                    await _Leg(timed, name, 60 * minutes, outcome).run(
                        workload, edited if name == "mixed" else None
                    )


class _Leg:
    def __init__(self, timed: TimedServer, name: str, seconds: float, outcome: StepResult) -> None:
        self._timed = timed
        self._name = name
        self._seconds = seconds
        self._outcome = outcome
        self._started = self._sampled = self._reported = time.monotonic()
        self._daemons = timed.daemons_started
        self._reconnections = self._lost_in_a_row = self._calls = 0
        self._erring: set[str] = set()

    async def run(self, workload: Sequence[Query], edited: str | None) -> None:
        timed, outcome = self._timed, self._outcome
        timed.job.say(f"Soak, {self._name} leg: {self._seconds:g} s")
        try:
            self._sample()
            for number, query in enumerate(cycle(workload)):
                if time.monotonic() - self._started >= self._seconds:
                    break
                await self._step(query, edited if number % _QUERIES_BETWEEN_EDITS == 0 else None)
                if time.monotonic() - self._sampled >= min(self._seconds / 50, 5):
                    self._sample()
            await timed.counters()
            self._sample()
        finally:
            timed.keep_evidence()
            # Without a daemon, each connection is a server of its own.
            outcome.restarts = timed.daemons_started - self._daemons if self._daemons else self._reconnections
        if outcome.restarts and not outcome.failure:
            outcome.failure = "the daemon restarted"
        if not edited:
            await timed.require_clean()

    async def _step(self, query: Query, edited: str | None) -> None:
        """A lost call fails the leg, but the leg goes on, to show whether CBM recovers."""
        self._calls += 1
        try:
            if edited:
                self._timed.edit(edited)
                await self._timed.index("after one edit")
            call = await self._timed.query(query)
            if call.error and call.tool not in self._erring:
                self._erring.add(call.tool)
                store.add_record(self._timed.folder / "first-errors.jsonl", call)
                self._timed.job.say(f"First error of {call.tool}: {call.error}")
            if call.lost:
                raise DeadServer(call.error)
            self._lost_in_a_row = 0
        except DeadServer as error:
            self._timed.job.say(f"Soak, {self._name} leg: {error}")
            self._outcome.failure = (
                self._outcome.failure or f"a call was lost at query {self._calls:,}: {error}"
            )
            self._lost_in_a_row += 1
            if self._lost_in_a_row == _MOST_LOST_IN_A_ROW:
                raise DeadServer(f"{_MOST_LOST_IN_A_ROW} calls in a row were lost. {error}") from error
            self._reconnections += 1
            self._timed.diagnostics.keep(self._timed.folder, f"before-restart-{self._reconnections}-")
            # The fall in uptime between these two marks the restart.
            self._sample()
            await self._timed.restart()
            self._sample()

    def _sample(self) -> None:
        """Taken between calls, so that it delays none and sees no index worker."""
        timed, now = self._timed, time.monotonic()
        load, own, elapsed = timed.processes.load(), timed.diagnostics.latest() or {}, now - self._started
        rss, descriptors = load or (None, None)
        counters = (own.get(key) for key in ("heap_committed_bytes", "query_count", "query_max_us"))
        # CBM's count of committed bytes can fall below 0, and then wraps around.
        heap, count, longest = (n if type(n) is int and n < 2**63 else None for n in counters)
        store.add_sample(
            timed.folder,
            Sample(
                round(time.time(), 3), round(now - timed.up_since, 3), rss, heap, descriptors, count, longest
            ),
        )
        self._sampled = now
        if now - self._reported >= min(self._seconds / 4, 15):
            self._reported = now
            done = f"{min(elapsed, self._seconds):.0f} of {self._seconds:g} s"
            timed.job.say(
                f"Soak, {self._name} leg: {done}, {self._calls:,} queries, {(rss or 0) / 2**20:.1f} MiB"
            )
