"""Writes down every control of the experiment."""

import hashlib
import secrets
from dataclasses import replace

from .. import __version__
from ..agents.protocol import Agent
from ..machine import this_machine
from ..records import (
    AGGREGATIONS,
    CONDITIONS,
    RUN_FORMAT,
    CbmInfo,
    Condition,
    Manifest,
    PlannedPair,
    RepositoryInfo,
    now,
)
from ..spec.settings import Settings
from ..store.directory import FORMAT_VERSION
from .judge import Judge
from .grading import grader_text
from .collected import Plan
from ..conditions.set_up import departures


def condition_order(seed: int, question_id: str, replicate: int) -> tuple[Condition, Condition]:
    """It never depends on a question's position, so selection and scheduling cannot change it."""
    first = (hashlib.sha256(f"{seed}:{question_id}".encode()).digest()[0] + replicate) % 2
    return CONDITIONS[first], CONDITIONS[1 - first]


def make_manifest(
    settings: Settings,
    plan: Plan,
    repository: RepositoryInfo,
    withheld: tuple[str, ...],
    agent: Agent,
    judge: Judge | None,
) -> Manifest:
    """All but what the graph's server has yet to state: `cbm` and the graph condition."""
    return Manifest(
        format=RUN_FORMAT,
        format_version=FORMAT_VERSION,
        plugin_version=__version__,
        created=now(),
        repository=repository,
        machine=this_machine(),
        cbm=CbmInfo("", False, "", "", {}, (), (), 0),
        agent=agent.info,
        system_prompt=settings.system_prompt,
        orientation=settings.orientation,
        budget=settings.budget,
        seed=settings.seed,
        replicates=settings.replicates,
        jobs=settings.jobs,
        condition_order="one after the other; the first alternates by seed, question id and replicate",
        warm_up="one cold index, then a preflight before each graph session; no warm-up agent session",
        aggregation=AGGREGATIONS[settings.aggregation],
        grader=grader_text(plan.hooks["pytest_cbm_grade"], judge),
        judge=judge.info if judge else None,
        gate_on=settings.gate_on,
        gates=settings.gates,
        subset=plan.subset,
        picked_by_outcome=plan.picked_by_outcome,
        withheld=withheld,
        questions=tuple(
            sorted((entry.question for entry in plan.declared), key=lambda question: question.id)
        ),
        not_applicable=dict(sorted(plan.not_applicable.items())),
        pairs=tuple(PlannedPair(*key, condition_order(settings.seed, *key)) for key in sorted(plan.pairs)),
        conditions={"baseline": agent.baseline},
        id=secrets.token_hex(8),
        departures=tuple(departures(settings)),
        elsewhere=tuple(sorted(plan.elsewhere)),
        shard=settings.shard,
        reuses_baselines=bool(settings.reuse_baseline),
    )


def with_graph_of(other: Manifest, manifest: Manifest) -> Manifest:
    """For comparing every other control before the wait for an index."""
    return replace(manifest, cbm=other.cbm, conditions=other.conditions | manifest.conditions)
