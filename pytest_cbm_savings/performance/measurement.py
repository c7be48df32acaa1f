"""What the settings ask to have measured, checked before anything runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..conditions.servers.cbm.binary import Binary
from ..errors import InputError
from ..machine import this_machine
from ..records import PERFORMANCE_FORMAT, PerformanceSetup, Phase, Symbol, now
from ..settings import Settings
from ..spec.gates import GATES
from ..store.directory import FORMAT_VERSION
from ..store.performance import write_setup
from ..worktrees.frozen import FrozenWorktrees
from .latency import measure_latency
from .script import run_script, script_in
from .soak import soak
from .timed_server import Job
from .workload import read_workload


class Measurement:
    def __init__(
        self, settings: Settings, binary: Binary, frozen: FrozenWorktrees, symbols: Sequence[Symbol]
    ) -> None:
        by_script = bool(settings.soak and settings.checkout)
        if by_script:
            script_in(settings)
            if binary.stand_in:
                raise InputError("soak-legs.sh needs a real CBM, not the stand-in.")
        workload = read_workload(Path(settings.workload), frozen.name) if settings.workload else None
        self._job = Job(settings, binary, frozen, symbols, workload, Path(), print)
        warm_ups: list[Phase] = ["warm-up"] * settings.warm_ups
        warm: list[Phase] = ["warm"] * settings.rounds
        own = settings.latency or not by_script
        self._setup = PerformanceSetup(
            format=PERFORMANCE_FORMAT,
            format_version=FORMAT_VERSION,
            created=now(),
            repository=frozen.name if own else None,
            sha=frozen.repository.sha if own else None,
            machine=this_machine(),
            cbm_version=binary.version,
            stand_in=binary.stand_in,
            mode=settings.primary.mode,
            cbm_environment=dict(settings.primary.cbm_env),
            withheld=frozen.withheld,
            workload=f"that of {Path(settings.workload).name}"
            if settings.workload
            else "drawn from the source",
            rounds=("cold", *warm_ups, *warm) if settings.latency else (),
            soak=("soak-legs.sh" if by_script else "plugin") if settings.soak else None,
            soak_minutes=settings.soak or None,
            gates={
                name: value for name, value in settings.gates.items() if GATES[name].subject == "performance"
            },
        )

    async def run(self, directory: Path, say: Callable[[str], None]) -> None:
        job, setup = replace(self._job, directory=directory, say=say), self._setup
        write_setup(directory, setup)
        if setup.rounds:
            await measure_latency(job, setup.rounds)
        if setup.soak == "plugin":
            await soak(job, job.settings.soak)
        elif setup.soak:
            await run_script(job, int(job.settings.soak))
