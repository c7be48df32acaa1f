"""Everything that a report says, computed from a run's records. `summary.json` is this."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from ..records import (
    CONDITIONS,
    DIMENSIONS,
    WINDOWS,
    AgentInfo,
    Condition,
    Pair,
    Replacement,
    Run,
    Window,
)
from .gates import Evidence, Gate, judge
from .quality import Quality, quality_of
from .savings import MEASURES, WindowSavings, window_savings
from .verdict import Verdict, verdict_on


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
    machine: dict[str, str]
    aggregation: str
    grader: str


@dataclass(frozen=True)
class IndexTime:
    cold_seconds: list[float]
    refresh_median_seconds: float | None
    refreshes: int


@dataclass(frozen=True)
class Excluded:
    """`tokens` is what its sessions are known to have used."""

    run_id: str
    reason: str
    kind: str
    condition: Condition | None
    tokens: int | None


@dataclass(frozen=True)
class Side:
    grade: str
    score: float | None
    why: str
    graph_calls: int | None
    tokens: dict[Window, int | None]
    tool_calls: dict[Window, int | None]
    cost: dict[Window, float | None]
    uncached_cost: dict[Window, float | None]


@dataclass(frozen=True)
class PairResult:
    run_id: str
    question_id: str
    replicate: int
    graph: Side
    baseline: Side


@dataclass(frozen=True)
class Summary:
    """`unmeasured` counts the planned pairs that ended in an error, or never ran though not skipped."""

    verdict: Verdict
    scope: Scope
    incomplete: str | None
    unmeasured: int
    quality: Quality
    windows: dict[Window, WindowSavings]
    index: IndexTime
    gates: list[Gate]
    excluded: list[Excluded]
    not_applicable: dict[str, str]
    replaced_worktrees: list[Replacement]
    pairs: list[PairResult]


def summarise(run: Run) -> Summary:
    manifest = run.manifest
    counted = [pair for pair in run.pairs if pair.counted]
    reported = {window for pair in counted for session in pair.sessions.values() for window in session.usage}
    reported |= set(WINDOWS if manifest.orientation else ["full_session"])
    windows = {window: window_savings(counted, window) for window in WINDOWS if window in reported}

    due = {(pair.question_id, pair.replicate) for pair in manifest.pairs}
    due -= set(run.ending.skipped if run.ending else ())
    unmeasured = due - {(p.question_id, p.replicate) for p in run.pairs if not (p.excluded or p.grader_error)}
    unfinished = due - {(p.question_id, p.replicate) for p in run.pairs if p.finished}
    evidence = Evidence(
        len(counted), quality_of(counted), windows["full_session"], _incomplete(run, len(unfinished))
    )
    gates = judge(manifest.gates, evidence)
    return Summary(
        verdict=verdict_on(manifest, evidence, gates),
        scope=_scope(run, counted),
        incomplete=evidence.incomplete,
        unmeasured=len(unmeasured),
        quality=evidence.quality,
        windows=windows,
        index=_index_time(run),
        gates=gates,
        excluded=list(filter(None, map(_excluded, run.pairs))),
        not_applicable=manifest.not_applicable
        | {pair.run_id: "the grader says so" for pair in run.pairs if not pair.excluded and not pair.applies},
        replaced_worktrees=list(run.replacements),
        pairs=[
            PairResult(pair.run_id, pair.question_id, pair.replicate, *(_side(pair, c) for c in CONDITIONS))
            for pair in counted
        ],
    )


def _incomplete(run: Run, unfinished: int) -> str | None:
    if run.manifest.picked_by_outcome:
        return f"the questions were picked by earlier outcomes ({run.manifest.picked_by_outcome})"
    if run.ending is None:
        return "the run was cut short (it was killed, or is still going)"
    if run.ending.cut_short:
        return f"the run was cut short ({run.ending.cut_short})"
    if unfinished:
        return f"the run was cut short ({unfinished} of {len(run.manifest.pairs)} pairs did not finish)"
    return None


def _scope(run: Run, counted: list[Pair]) -> Scope:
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
        machine=manifest.machine,
        aggregation=manifest.aggregation,
        grader=manifest.grader,
    )


def _price_sources(agent: AgentInfo) -> str | None:
    own = f"your prices for {', '.join(agent.prices)}, else " * bool(agent.prices)
    return agent.price_source and own + agent.price_source


def _index_time(run: Run) -> IndexTime:
    refreshes = [pair.refresh_seconds for pair in run.pairs if pair.refresh_seconds is not None]
    cold = [index.seconds for index in run.indexes if index.seconds is not None]
    return IndexTime(cold, median(refreshes) if refreshes else None, len(refreshes))


def _excluded(pair: Pair) -> Excluded | None:
    if not (exclusion := pair.excluded):
        return None
    windows = [session.usage.get("full_session") for session in pair.sessions.values()]
    known = [usage.total_tokens for usage in windows if usage and usage.total_tokens is not None]
    reason = f"{exclusion.kind}: {exclusion.reason}"
    return Excluded(pair.run_id, reason, exclusion.kind, exclusion.condition, sum(known) if known else None)


def _side(pair: Pair, condition: Condition) -> Side:
    session = pair.sessions[condition]
    return Side(
        grade=session.grade.verdict,
        score=session.score,
        why=session.grade.reason,
        graph_calls=session.graph_calls,
        **{
            name: {window: getattr(usage, field) for window, usage in session.usage.items()}
            for name, field in MEASURES.items()
        },
    )
