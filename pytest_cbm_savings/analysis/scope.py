"""The scope of a claim about one condition."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from ..records import (
    BASELINE,
    DIMENSIONS,
    GRAPH_TOOLS,
    AgentInfo,
    Condition,
    Manifest,
    Pair,
    Plan,
    Question,
    Run,
    Subset,
)
from .controls import grader_in_words
from .settling import Settled, trials_after

_AGGREGATIONS = {"totals": "ratio of totals", "median": "median of pair ratios"}


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What the claim is about. It goes no further. A usage CSV states nothing from `agent` on."""

    condition: str
    # All that the run measured against its baseline.
    conditions: list[str]
    repository: str
    sha: str
    questions: int
    planned_questions: int
    dimensions: dict[str, int]
    replicates: int
    planned_pairs: int
    counted_pairs: int
    subset: str | None
    shard: str | None
    # After how many questions it was to look at the results. Every interval allows for them all.
    looks: list[int] = field(default_factory=list)
    probe: bool
    stand_in: bool
    aggregation: str
    grader: str
    grading: int
    from_csv: bool
    generated_questions: int
    # The tasks that were made from commits.
    from_history: int
    lapsed: dict[str, str]

    agent: str | None = None
    profile: str | None = None
    model: str | None = None
    answered_by: list[str] = field(default_factory=list)
    client: str | None = None
    caveats: list[str] = field(default_factory=list)
    client_changes: list[str] = field(default_factory=list)
    prices: str | None = None
    tokenizer: str | None = None
    server: str | None = None
    cbm_version: str | None = None
    mode: str | None = None
    skipped_files: int = 0
    left_out: list[str] = field(default_factory=list)
    questions_on_left_out: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    # The size of each side's tool schemas, where they are known.
    schema_bytes: dict[str, int] = field(default_factory=dict)
    machine: dict[str, str] = field(default_factory=dict)
    other_machines: list[dict[str, str]] = field(default_factory=list)
    created: str | None = None
    resumed: list[str] = field(default_factory=list)
    command: str | None = None

    @property
    def by_median(self) -> bool:
        return self.aggregation == _AGGREGATIONS["median"]


def scope_of(run: Run[Plan], name: str, counted: Sequence[Pair], settled: Settled | None) -> Scope:
    plan = run.plan
    skipped = set(run.ending.skipped if run.ending else ())
    skipped -= trials_after(plan, settled.questions) if settled else set()
    measured = {pair.question_id for pair in counted}
    questions = [question for question in plan.questions if question.id in measured]
    dimensions = Counter(question.dimension for question in questions)
    scope = Scope(
        condition=name,
        conditions=list(plan.names),
        repository=plan.repository.name if isinstance(plan, Manifest) else f"The repository of {plan.file}",
        sha=plan.sha,
        questions=len(measured),
        planned_questions=len({trial.question_id for trial in plan.trials}),
        dimensions={dimension: dimensions[dimension] for dimension in DIMENSIONS},
        replicates=plan.settings.replicates,
        planned_pairs=len(plan.trials),
        counted_pairs=len(counted),
        subset="; ".join(_subset(plan.subset, len(skipped))) or None,
        shard=plan.partial_shard,
        looks=list(plan.looks.after) if plan.looks else [],
        probe=plan.probe,
        stand_in=plan.stand_in,
        aggregation=_AGGREGATIONS[plan.settings.aggregation],
        grader=_grader(run),
        grading=run.grading,
        from_csv=not run.manifest,
        generated_questions=sum(question.generated for question in questions),
        from_history=sum(bool(question.from_commit) for question in questions),
        lapsed=plan.lapsed,
    )
    return _with_set_up(scope, run, run.manifest, counted) if run.manifest else scope


def _with_set_up(scope: Scope, run: Run[Plan], manifest: Manifest, counted: Sequence[Pair]) -> Scope:
    condition, agent = manifest.condition(scope.condition), manifest.agent
    assert condition.server
    sides = {"graph": condition, "baseline": manifest.baseline}
    others = {str(start.machine): start.machine for start in run.starts if start.machine != manifest.machine}
    return replace(
        scope,
        agent=agent.name,
        profile=manifest.settings.profile,
        model=agent.model,
        answered_by=sorted({name for pair in counted for s in pair.sessions.values() for name in s.models}),
        client=agent.client,
        caveats=list(agent.caveats),
        client_changes=list(agent.changes),
        prices=_price_sources(agent),
        tokenizer=agent.tokenizer,
        stand_in=condition.is_stand_in,
        server=condition.server.name,
        cbm_version=condition.server.version,
        mode=condition.controls.get("mode", "N/A"),
        skipped_files=condition.server.coverage.skipped_files,
        left_out=list(condition.server.coverage.left_out),
        questions_on_left_out=expecting_left_out(manifest, condition),
        departures=[*departures_from_set_up(condition), *departures_from_order(run, counted)],
        schema_bytes={
            side: _schema_bytes(own)
            for side, own in sides.items()
            if all(tool.parameters for tool in own.tools)
        },
        machine=manifest.machine,
        other_machines=list(others.values()),
        created=manifest.created,
        resumed=[start.created for start in run.starts if start.resumed],
        command=_command(manifest),
    )


def _subset(subset: Subset, skipped_while_running: int) -> Iterator[str]:
    if subset.paths:
        yield f"only {' '.join(subset.paths)}"
    yield from (f"without {path}" for path in subset.ignored)
    yield from (f"{module} was skipped" for module in subset.skipped_modules)
    if subset.deselected:
        yield f"{subset.deselected} of {subset.collected} pairs deselected"
    if subset.skipped_by_marks:
        yield f"{subset.skipped_by_marks} skipped by marks"
    if skipped_while_running:
        yield f"{skipped_while_running} skipped while running"


def _grader(run: Run[Plan]) -> str:
    grader = grader_in_words(run.manifest) if run.manifest else "the file's quality_score"
    adopted = run.adopted_grades
    return f"a sheet for {adopted:,} of the answers, else {grader}" if adopted else grader


def _schema_bytes(condition: Condition) -> int:
    text = json.dumps([vars(tool) for tool in condition.tools], separators=(",", ":"), ensure_ascii=False)
    return len(text.encode(errors="replace"))


def expecting_left_out(manifest: Manifest, condition: Condition) -> list[str]:
    """The ids of the questions whose answer lies in source that is not in the condition's graph."""
    left_out = set(condition.server.coverage.left_out if condition.server else ())

    def is_left_out(path: str) -> bool:
        return path in left_out or any(f"{folder}/" in left_out for folder in PurePosixPath(path).parents)

    questions = manifest.questions if left_out else ()
    return [question.id for question in questions if any(map(is_left_out, _files_of(question)))]


def _files_of(question: Question) -> Iterator[str]:
    expect = question.expect or {}
    yield from expect.get("cites", ())
    for item in [*expect.get("items", ()), *filter(None, [expect.get("source")])]:
        yield item.partition("::")[0]
    if question.target and "file" in question.target:
        yield question.target["file"]


def departures_from_set_up(condition: Condition) -> Iterator[str]:
    """From the method's: CBM, with its six tools and nothing else."""
    server, tools, title = condition.server, condition.graph_tools, f"The {condition.name} condition"
    if server and server.installed:
        return
    if server and server.kind == "external":
        yield f"The graph was the MCP server {server.name}, not CBM, with {', '.join(tools)}."
        checked = "only its `check` call" if server.set_up.get("check") else "no query"
        yield f"The server had no fresh index before each session, and {checked} confirmed its graph."
    else:
        if lacking := [name for name in GRAPH_TOOLS if name not in tools]:
            yield f"{title} lacked {', '.join(lacking)}."
        if more := [name for name in tools if name not in GRAPH_TOOLS]:
            yield f"{title} also had {', '.join(more)}."
    if condition.file_tools:
        yield f"{title} also had the baseline's file tools."
    if condition.own_instructions:
        yield f"{title} had instructions of your own, which the manifest holds."


def departures_from_order(run: Run[Plan], counted: Sequence[Pair]) -> Iterator[str]:
    days = Counter(s.first_in.created[:10] for pair in counted if (s := pair.baseline).reused and s.first_in)
    if days:
        dated = ", ".join(f"{count:,} from {day}" for day, count in sorted(days.items()))
        yield (
            f"Baseline sessions were reused from an earlier run ({dated}), so in those pairs the conditions "
            "did not run in the recorded order."
        )
    planned = {trial.key: trial.order for trial in run.plan.trials}
    turned = {
        t.run_id for t in run.trials if t.counted and t.order != planned[t.key] and t.order[-1] == BASELINE
    }
    if count := sum(pair.run_id in turned and not pair.baseline.reused for pair in counted):
        yield (
            f"In {count:,} of the pairs the graph went first against the recorded order. Their earlier "
            "baselines were from another model, and ran again."
        )


def _command(manifest: Manifest) -> str | None:
    if not manifest.command:
        return None
    command = shlex.join(manifest.command)
    return command if manifest.started_in == "." else f"cd {shlex.quote(manifest.started_in)} && {command}"


def _price_sources(agent: AgentInfo) -> str | None:
    if agent.price_source and agent.prices:
        return f"your prices for {', '.join(agent.prices)}, else {agent.price_source}"
    return agent.price_source
