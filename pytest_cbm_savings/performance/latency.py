"""Times index runs, and one workload on a cold and then a warm daemon."""

from collections.abc import Sequence
from dataclasses import replace

from ..conditions.servers.cbm.index_log import ARTIFACT
from ..errors import DeadServer
from ..records import Phase, Query
from ..store import performance as store
from ..store.files import write_record
from .timed_server import Job, Rig
from .steps import finished, prepared

_REPEATS = 3


async def measure_latency(job: Job, rounds: Sequence[Phase]) -> None:
    folder = job.directory / "latency"
    with finished(folder):
        async with Rig.open(job, job.frozen.apart("l"), folder, job.directory) as rig:
            workload, edited = await prepared(rig)
            for _ in range(_REPEATS):
                await rig.index("repeat")
            await rig.restart()
            try:
                await _queries(rig, workload, rounds)
            finally:
                rig.keep_evidence()
            await rig.require_clean()
            job.say("Indexing after an edit, and from an artifact")
            rig.edit(edited)
            await rig.index("after one edit")
            if not job.binary.stand_in:
                await rig.index("artifact export", persistence=True)
                await rig.restart(forget=True)
                await rig.index("exported artifact")
        if ARTIFACT in job.frozen.repository.tree:
            async with Rig.open(
                job, job.frozen.apart("a", restore=".codebase-memory/"), folder, job.directory
            ) as rig:
                await rig.index("committed artifact")


async def _queries(rig: Rig, workload: Sequence[Query], rounds: Sequence[Phase]) -> None:
    write_record(rig.folder / "before.json", await rig.counters() or {})
    for number, phase in enumerate(rounds, 1):
        rig.job.say(f"Round {number} of {len(rounds)} ({phase}): {len(workload):,} queries")
        for position, query in enumerate(workload, 1):
            call = await rig.query(query)
            store.add_record(rig.folder / "calls.jsonl", replace(call, phase=phase))
            if call.lost:
                raise DeadServer(f"query {position} of round {number} was lost. {call.error}")
    write_record(rig.folder / "after.json", await rig.counters() or {})
