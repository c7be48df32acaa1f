"""Times index runs, and one workload on a cold and then a warm daemon."""

from collections.abc import Sequence
from dataclasses import replace

from ..conditions.servers.cbm.index_log import ARTIFACT
from ..errors import DeadServer
from ..records import Phase, Query
from ..store import performance as store
from ..store.files import write_record
from .steps import finished, prepared
from .timed_server import Job, TimedServer

_REPEATS = 3


async def measure_latency(job: Job, rounds: Sequence[Phase]) -> None:
    folder = job.directory / "latency"
    with finished(folder):
        async with TimedServer.open(job, job.frozen.apart("l"), folder, job.directory) as timed:
            workload, edited = await prepared(timed)
            for _ in range(_REPEATS):
                await timed.index("repeat")
            await timed.restart()
            try:
                await _queries(timed, workload, rounds)
            finally:
                timed.keep_evidence()
            await timed.require_clean()
            job.say("Indexing after an edit, and from an artifact")
            timed.edit(edited)
            await timed.index("after one edit")
            if not job.binary.stand_in:
                await timed.index("artifact export", persistence=True)
                await timed.restart(forget=True)
                await timed.index("exported artifact")
        if ARTIFACT in job.frozen.repository.tree:
            async with TimedServer.open(
                job, job.frozen.apart("a", restore=".codebase-memory/"), folder, job.directory
            ) as timed:
                await timed.index("committed artifact")


async def _queries(timed: TimedServer, workload: Sequence[Query], rounds: Sequence[Phase]) -> None:
    write_record(timed.folder / "before.json", await timed.counters() or {})
    for number, phase in enumerate(rounds, 1):
        timed.job.say(f"Round {number} of {len(rounds)} ({phase}): {len(workload):,} queries")
        for position, query in enumerate(workload, 1):
            call = await timed.query(query)
            store.add_record(timed.folder / "calls.jsonl", replace(call, phase=phase))
            if call.lost:
                raise DeadServer(f"query {position} of round {number} was lost. {call.error}")
    write_record(timed.folder / "after.json", await timed.counters() or {})
