"""Writes down every control of the experiment."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence

from ..agents.protocol import Agent
from ..analysis.gates import hopeless_gates
from ..analysis.looks import looks_for
from ..errors import InputError
from ..grading.answer_block import ANSWER_BLOCK_REQUEST
from ..machine import this_machine
from ..names import VERSION
from ..records import BASELINE, RUN_FORMAT, Looks, Manifest, PlannedTrial, RepositoryInfo, now
from ..settings import Settings, controls_in
from ..store.directory import FORMAT_VERSION
from .collected import Collected
from .environment import RunEnvironment
from .judge import Judge


def balanced_order(names: Sequence[str], row: int) -> tuple[str, ...]:
    """A row of a Williams design, in which each name has each place, and each neighbour, equally often."""
    count = len(names)
    # 0, 1, -1, 2, -2 and so on.
    steps = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    order = [names[(row + step) % count] for step in steps]
    # An odd number of names needs each row backwards too.
    return tuple(reversed(order) if count % 2 and row // count % 2 else order)


def planned_trials(settings: Settings, collected: Collected) -> Iterator[PlannedTrial]:
    """A trial's order never depends on its position, on deselection or on shards."""
    names = [*(set_up.name for set_up in settings.conditions), BASELINE]
    questions = {question for question, _ in (*collected.trials, *collected.elsewhere)}
    questions |= {*collected.lapsed, *collected.not_applicable}
    draws = {
        question: hashlib.sha256(f"{settings.seed}:{question}".encode()).digest() for question in questions
    }
    if len(names) == 2:
        first_rows = {question: draw[0] for question, draw in draws.items()}
    else:
        # Among many conditions, chance would put some first far more often, so the rows are dealt out.
        shuffled = sorted(questions, key=draws.__getitem__)
        first_rows = {question: rank * settings.replicates for rank, question in enumerate(shuffled)}
    for question, replicate in sorted(collected.trials):
        yield PlannedTrial(question, replicate, balanced_order(names, first_rows[question] + replicate))


def planned_looks(settings: Settings, collected: Collected) -> Looks | None:
    questions = {question for question, _ in collected.trials}
    looks = looks_for(questions, settings.seed) if settings.until_settled else None
    if not looks:
        return None
    hopeless = hopeless_gates(
        settings.gates, settings.on_bound, len(questions), len(collected.trials), looks.error_rate
    )
    if problems := [
        f"With until-settled, whose intervals are wider, the gate {name} could never pass: {why}."
        for name, why in hopeless
        if name != "min-pairs"
    ]:
        raise InputError.listing(problems)
    return looks


def make_manifest(
    environment: RunEnvironment,
    collected: Collected,
    repository: RepositoryInfo,
    agent: Agent,
    judge: Judge | None,
) -> Manifest:
    """All but the `conditions`, which their servers have yet to state."""
    settings = environment.settings
    return Manifest(
        format=RUN_FORMAT,
        format_version=FORMAT_VERSION,
        plugin_version=VERSION,
        id=secrets.token_hex(8),
        created=now(),
        repository=repository,
        withheld=environment.frozen.withheld,
        machine=this_machine(),
        controls=controls_in(settings, settings.budget),
        agent=agent.info,
        baseline=agent.baseline,
        conditions=(),
        judge=judge.info if judge else None,
        grade_hooks=collected.hooks["pytest_cbm_grade"],
        questions=tuple(sorted(collected.questions, key=lambda question: question.id)),
        not_applicable=dict(sorted(collected.not_applicable.items())),
        derived=tuple(sorted(collected.derived)),
        lapsed=dict(sorted(collected.lapsed.items())),
        answer_request=ANSWER_BLOCK_REQUEST,
        trials=tuple(planned_trials(settings, collected)),
        subset=collected.subset,
        picked_by_outcome=collected.picked_by_outcome,
        elsewhere=tuple(sorted(collected.elsewhere)),
        shard=settings.shard,
        looks=planned_looks(settings, collected),
        reuses_baselines=bool(settings.reuse_baseline),
    )
