"""The scope of a run's claim."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..records import AGGREGATIONS, DIMENSIONS, AgentInfo, Manifest, Pair, Question, Run


@dataclass(frozen=True)
class Scope:
    """What the claim is about. It goes no further."""

    repository: str
    sha: str
    questions: int
    dimensions: dict[str, int]
    replicates: int
    planned_pairs: int
    counted_pairs: int
    subset: str | None
    agent: str
    model: str | None
    answered_by: list[str]
    client: str
    caveats: list[str]
    prices: str | None
    probe: bool
    tokenizer: str | None
    cbm_version: str
    stand_in: bool
    mode: str
    skipped_files: int
    left_out: list[str]
    questions_on_left_out: list[str]
    machine: dict[str, str]
    aggregation: str
    grader: str
    grading: int
    from_csv: bool
    created: str
    generated_questions: int
    server: str | None
    departures: list[str]
    # The size of each condition's tool schemas, where they are known.
    schema_bytes: dict[str, int]
    command: str | None
    shard: str | None
    resumed: list[str]
    other_machines: list[dict[str, str]]

    @property
    def by_median(self) -> bool:
        return self.aggregation == AGGREGATIONS["median"]


def scope_of(run: Run, counted: list[Pair]) -> Scope:
    manifest = run.manifest
    measured = {pair.question_id for pair in counted}
    dimensions = Counter(question.dimension for question in manifest.questions if question.id in measured)
    skipped = (
        f"{len(run.ending.skipped)} skipped while running" if run.ending and run.ending.skipped else None
    )
    return Scope(
        repository=manifest.repository.name,
        sha=manifest.repository.sha,
        questions=len(measured),
        dimensions={name: dimensions[name] for name in DIMENSIONS},
        replicates=manifest.replicates,
        planned_pairs=len(manifest.pairs),
        counted_pairs=len(counted),
        subset="; ".join(filter(None, [manifest.subset, skipped])) or None,
        agent=manifest.agent.name,
        model=manifest.agent.model,
        answered_by=sorted({name for pair in counted for s in pair.sessions.values() for name in s.models}),
        client=manifest.agent.client,
        caveats=list(manifest.agent.caveats),
        prices=_price_sources(manifest.agent),
        probe=manifest.agent.probe,
        tokenizer=manifest.agent.tokenizer,
        cbm_version=manifest.cbm.version,
        stand_in=manifest.cbm.stand_in,
        mode=manifest.cbm.mode,
        skipped_files=manifest.cbm.skipped_files,
        left_out=list(manifest.cbm.left_out),
        questions_on_left_out=expecting_left_out(manifest),
        machine=manifest.machine,
        aggregation=manifest.aggregation,
        grader=f"a sheet for {run.adopted_grades:,} of the answers, else " * bool(run.adopted_grades)
        + manifest.grader,
        grading=run.grading,
        from_csv=manifest.from_csv,
        created=manifest.created,
        generated_questions=sum(q.generated for q in manifest.questions if q.id in measured),
        server=manifest.cbm.server,
        departures=[*manifest.departures, *departures_from_order(manifest, counted)],
        schema_bytes={
            name: len(
                json.dumps(list(map(vars, own.tools)), separators=(",", ":"), ensure_ascii=False).encode(
                    errors="replace"
                )
            )
            for name, own in manifest.conditions.items()
            if all(tool.parameters for tool in own.tools)
        },
        command=_command(manifest),
        shard=manifest.partial_shard,
        resumed=[sitting.created for sitting in run.sittings if sitting.resumed],
        other_machines=list(
            {str(s.machine): s.machine for s in run.sittings if s.machine != manifest.machine}.values()
        ),
    )


def expecting_left_out(manifest: Manifest) -> list[str]:
    """The ids of the questions whose answer lies in source that is not in the graph."""
    left_out = set(manifest.cbm.left_out)

    def is_left_out(path: str) -> bool:
        return path in left_out or any(f"{folder}/" in left_out for folder in PurePosixPath(path).parents)

    return [question.id for question in manifest.questions if any(map(is_left_out, _files_of(question)))]


def _files_of(question: Question) -> Iterator[str]:
    yield from (question.expect or {}).get("cites", ())
    if question.target and "file" in question.target:
        yield question.target["file"]


def departures_from_order(manifest: Manifest, counted: list[Pair]) -> Iterator[str]:
    days = Counter(s.first_in.created[:10] for pair in counted if (s := pair.baseline).reused and s.first_in)
    if days:
        dated = ", ".join(f"{count:,} from {day}" for day, count in sorted(days.items()))
        yield (
            f"Baseline sessions were reused from an earlier run ({dated}), so in those pairs the conditions "
            "did not run in the recorded order."
        )
    planned = {pair.key: pair.order for pair in manifest.pairs}
    if turned := sum(p.order != planned[p.key] and not p.baseline.reused for p in counted):
        yield (
            f"In {turned:,} of the pairs the graph went first against the recorded order. Their earlier "
            "baselines were from another model, and ran again."
        )


def _command(manifest: Manifest) -> str | None:
    enter = f"cd {shlex.quote(manifest.started_in)} && " * (manifest.started_in != ".")
    return enter + shlex.join(manifest.command) if manifest.command else None


def _price_sources(agent: AgentInfo) -> str | None:
    own = f"your prices for {', '.join(agent.prices)}, else " * bool(agent.prices)
    return agent.price_source and own + agent.price_source
