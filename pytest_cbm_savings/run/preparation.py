"""Prepares a run on the controller, and refuses bad input before anything is spent."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.gates import hopeless_gates
from ..conditions.servers.cbm.graph_server import CbmServer
from ..conditions.set_up import make_condition, refuse_unsuitable
from ..errors import InfrastructureError, InputError
from ..grading.grader import reference_problems
from ..records import Condition, RunStart
from ..settings import Settings
from ..spec.gates import gates_about, unmeasured_gates
from ..spec.ground_truth import ground_truth_problems
from ..truth.derivation import needs_deriving
from .active import ActiveRun, RunSessionHook, agents_for
from .collected import Collected, Invocation
from .derived import for_commit, with_derived_answers
from .destination import create_directory, refuse_changes, refuse_waste, reopen
from .environment import RunEnvironment
from .manifest import make_manifest
from .reuse import BaselineCache
from .stopping import StopPolicy
from .writer import RunWriter

if TYPE_CHECKING:
    from ..performance.measurement import Measurement


async def prepare(
    environment: RunEnvironment,
    invocation: Invocation,
    cleanup: ExitStack,
    collected: Collected,
    hook: RunSessionHook,
) -> ActiveRun:
    """`cleanup` gets what holds the run directory."""
    settings = environment.settings
    refuse_unsuitable(settings)
    directory, earlier = reopen(Path(settings.resume), cleanup) if settings.resume else (None, None)
    collected = checked_questions(environment, collected)
    environment.spare_words_of(collected.questions)
    redactor, indexes = environment.redactor, environment.indexes
    measurement = _measurement(environment)
    agent, judge = await agents_for(environment, collected, hook)
    manifest = make_manifest(environment, collected, environment.origin.info, agent, judge)
    manifest = replace(manifest, command=invocation.command, started_in=invocation.directory)
    cannot_resume = f"{settings.resume} cannot be resumed"
    if directory and earlier:
        # Every other control is compared before the wait for an index.
        refuse_changes(earlier, replace(manifest, conditions=earlier.conditions), redactor, cannot_resume)
        refuse_waste(directory, earlier, settings)
    baselines = BaselineCache(settings.reuse_baseline, redactor.record(manifest))
    await environment.check_out(index.role for index in indexes.values())

    if not directory:
        directory = create_directory(settings, environment.origin)
        cleanup.enter_context(directory.in_use())
    directory.redactor = redactor
    cleanup.enter_context(directory.reserving())
    # A resume that is refused must add no index time to the run, so these wait until it is accepted.
    writes: list[Callable[[], None]] = []
    environment.report_to(
        lambda index: writes.append(partial(directory.write_cold_index, index)),
        lambda retired: writes.append(partial(directory.write_replacement, retired)),
    )
    conditions, failure = await _conditions(environment, agent.baseline)
    manifest = replace(manifest, conditions=conditions)
    if earlier and not failure:
        refuse_changes(earlier, manifest, redactor, cannot_resume)
    for write in writes:
        write()
    if failure:
        raise InputError(
            f"Nothing was measured. {failure}\nThe raw outputs are in {directory.path / 'indexes'}"
        )
    if earlier:
        directory.write_start(RunStart(manifest.created, manifest.machine, resumed=True))
        manifest = replace(manifest, id=earlier.id, created=earlier.created)
    policy = StopPolicy(manifest, settings)
    writer = RunWriter(directory, manifest, policy, baselines)
    for planned in manifest.trials if earlier else ():
        for trial in writer.attempts(planned.key):
            policy.note(trial, earlier=True)
    environment.report_to(writer.write_cold_index, writer.write_replacement)
    directory.begin(None if earlier else manifest)
    if (directory.path / "performance.json").exists():
        measurement = None
    return ActiveRun(environment, manifest, writer, policy, agent, judge, measurement)


def checked_questions(environment: RunEnvironment, collected: Collected) -> Collected:
    """With their derived answers. What was written by hand must agree with the source."""
    frozen = environment.frozen
    collected = for_commit(collected, frozen.repository.sha)
    written = [entry for entry in collected.declared if not needs_deriving(entry.question)]
    if problems := ground_truth_problems(written, frozen):
        raise InputError.listing(problems)
    own_answer = {entry.question.id for entry in collected.declared if entry.question.answer}
    collected = with_derived_answers(collected, frozen.source)
    with_answers = [entry for entry in collected.declared if entry.question.id in own_answer]
    problems = [
        *reference_problems(with_answers, frozen.source, frozen.name),
        *_hopeless(environment.settings, collected),
    ]
    if problems:
        raise InputError.listing(problems)
    return collected


def _measurement(environment: RunEnvironment) -> "Measurement | None":
    """Of the primary condition's CBM. The first shard measures for all."""
    settings = environment.settings
    server = environment.indexes[settings.primary.name].server
    first_shard = (settings.shard or "1/1").startswith("1/")
    if not ((settings.latency or settings.soak) and isinstance(server, CbmServer) and first_shard):
        return None
    from ..performance.measurement import Measurement

    return Measurement(settings, server.binary, environment.frozen, server.symbols)


async def _conditions(
    environment: RunEnvironment, baseline: Condition
) -> tuple[tuple[Condition, ...], str | None]:
    """Or why there are none. The cold indexes are made one by one, so that their times can be compared."""
    settings, conditions = environment.settings, []
    for set_up in settings.conditions:
        try:
            conditions.append(
                await make_condition(settings, set_up, environment.indexes[set_up.name], baseline)
            )
        except InfrastructureError as error:
            which = f" of the condition {set_up.name}" if len(settings.conditions) > 1 else ""
            return (), f"{error.kind.capitalize()}{which}: {error}"
    return tuple(conditions), None


def _hopeless(settings: Settings, collected: Collected) -> Iterator[str]:
    """What no outcome of these trials could satisfy."""
    trials = [*collected.trials, *(collected.elsewhere if settings.shard else ())]
    questions = len({question for question, _ in trials})
    for name, why in hopeless_gates(settings.gates, settings.on_bound, questions, len(trials)):
        # The probe spends nothing, so a few of its pairs may be tried under the table's min-pairs.
        if (name, settings.agent) != ("min-pairs", "probe"):
            yield f"The gate {name} = {settings.gates[name]:g} could never pass: {why}."
    for name, needed in unmeasured_gates(settings, sessions=True).items():
        yield f"The gate {name} could never pass: it needs {needed}, which this run does not measure."
    on_quality = gates_about("quality")
    if settings.stop_early and on_quality.keys().isdisjoint(settings.gates):
        yield f"{settings.places['stop-early']}: stop-early needs the gate {' or '.join(on_quality)}."
