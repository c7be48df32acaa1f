"""Everything that a report says, computed from a run's records. `summary.json` is this."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from ..records import (
    CONDITIONS,
    DIMENSIONS,
    WINDOWS,
    Condition,
    IndexClass,
    Manifest,
    Pair,
    Replacement,
    Run,
    Window,
    total_of,
)
from .breakdown import Breakdown, breakdown_of
from .charges import charged_pairs
from .checklist import Check, checklist_of
from .gates import Evidence, Gate, check_gates
from .judging import Agreement, Judging, agreement_of, judging_of
from .performance import PerformanceResult, performance_gates, performance_of
from .quality import Quality, quality_of
from .savings import MEASURES, Savings, WindowSavings, savings_of, window_savings
from .scope import Scope, scope_of
from .verdict import Verdict, verdict_on


@dataclass(frozen=True)
class Dimension:
    """The results of one dimension's questions, with the savings of `full_session`."""

    questions: int
    quality: Quality
    savings: Savings


@dataclass(frozen=True)
class IndexTime:
    cold_seconds: list[float]
    refresh_median_seconds: float | None
    refreshes: int
    cold_classes: list[IndexClass]
    refresh_classes: dict[IndexClass, int]


@dataclass(frozen=True)
class Excluded:
    """`tokens` and `cost` are what it is known to have used. A later attempt may have `replaced` it."""

    run_id: str
    reason: str
    kind: str
    condition: Condition | None
    tokens: int | None
    cost: float | None
    replaced: bool


@dataclass(frozen=True)
class Side:
    grade: str
    score: float | None
    why: str
    graph_calls: int | None
    graph_errors: int
    reused_from: str | None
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
    shard_missing: bool
    unmeasured: int
    quality: Quality
    windows: dict[Window, WindowSavings]
    charged: Savings | None
    dimensions: dict[str, Dimension]
    breakdown: Breakdown | None
    judge: Judging | None
    agreement: Agreement | None
    index: IndexTime
    performance: PerformanceResult | None
    gates: list[Gate]
    excluded: list[Excluded]
    not_applicable: dict[str, str]
    replaced_worktrees: list[Replacement]
    checklist: list[Check]
    pairs: list[PairResult]

    @property
    def fails(self) -> bool:
        broken = bool(self.performance and self.performance.failure)
        return broken or self.shard_missing or any(not gate.passed for gate in self.gates)


def summarise(run: Run) -> Summary:
    manifest = run.manifest
    counted = [pair for pair in run.pairs if pair.counted]
    reported = {window for pair in counted for session in pair.sessions.values() for window in session.usage}
    reported |= set(WINDOWS if manifest.orientation else ["full_session"])
    windows = {
        window: window_savings(counted, window, manifest.by_median)
        for window in WINDOWS
        if window in reported
    }

    due = {pair.key for pair in manifest.pairs}
    due -= set(run.ending.skipped if run.ending else ())
    unmeasured = due - {p.key for p in run.pairs if not (p.excluded or p.grader_error)}
    unfinished = due - {p.key for p in run.pairs if p.finished}
    charged = charged_pairs(run.pairs)
    evidence = Evidence(
        pairs=len(counted),
        quality=quality_of(counted),
        full_session=windows["full_session"],
        incomplete=_incomplete(run, len(unfinished), len(unmeasured)),
        charged=savings_of(charged, "full_session", manifest.by_median) if charged else None,
    )
    gates = check_gates(manifest.gates, evidence, manifest.gate_on == "bound")
    judge, index = judging_of(run), _index_time(run)
    performance = performance_of(run.performance) if run.performance else None
    gates += performance_gates(manifest.gates, performance, index.cold_seconds, evidence.incomplete)
    scope = scope_of(run, counted)
    return Summary(
        verdict=verdict_on(manifest, evidence, gates, len(judge.flagged) if judge else 0),
        scope=scope,
        incomplete=evidence.incomplete,
        shard_missing=bool(run.gap or manifest.partial_shard) and not manifest.from_csv,
        unmeasured=len(unmeasured),
        quality=evidence.quality,
        windows=windows,
        charged=evidence.charged,
        dimensions=_dimensions(manifest, counted),
        breakdown=breakdown_of(counted),
        judge=judge,
        agreement=agreement_of(run.second_opinions),
        index=index,
        performance=performance,
        gates=gates,
        excluded=list(_excluded(run.pairs)),
        not_applicable=manifest.not_applicable
        | {pair.run_id: "the grader says so" for pair in run.pairs if not pair.excluded and not pair.applies},
        replaced_worktrees=list(run.replacements),
        checklist=checklist_of(run, scope, evidence, judge, performance),
        pairs=[
            PairResult(pair.run_id, pair.question_id, pair.replicate, *(_side(pair, c) for c in CONDITIONS))
            for pair in counted
        ],
    )


def _incomplete(run: Run, unfinished: int, unmeasured: int) -> str | None:
    if run.gap:
        return run.gap
    if run.manifest.picked_by_outcome:
        return f"the questions were picked by earlier outcomes ({run.manifest.picked_by_outcome})"
    if run.ending is None:
        return "the run was cut short (it was killed, or is still going)"
    if run.ending.cut_short:
        return f"the run was cut short ({run.ending.cut_short})"
    if unfinished:
        return f"the run was cut short ({unfinished} of {len(run.manifest.pairs)} pairs did not finish)"
    if unmeasured:
        how = "have no partner or no tokens" if run.manifest.from_csv else "ended in an error"
        return f"{unmeasured:,} of the {len(run.manifest.pairs):,} planned pairs {how}"
    if shard := run.manifest.partial_shard:
        return f"this is only shard {shard}; `cbm-savings report` on all of them judges the gates"
    return None


def _dimensions(manifest: Manifest, counted: list[Pair]) -> dict[str, Dimension]:
    dimension_of = {question.id: question.dimension for question in manifest.questions}
    groups = {name: [p for p in counted if dimension_of.get(p.question_id) == name] for name in DIMENSIONS}
    return {
        name: Dimension(
            len({pair.question_id for pair in pairs}),
            quality_of(pairs),
            savings_of(pairs, "full_session", manifest.by_median),
        )
        for name, pairs in groups.items()
        if pairs
    }


def _index_time(run: Run) -> IndexTime:
    refreshes = [pair.refresh_seconds for pair in run.pairs if pair.refresh_seconds is not None]
    cold = [index.seconds for index in run.indexes if index.seconds is not None]
    return IndexTime(
        cold,
        median(refreshes) if refreshes else None,
        len(refreshes),
        [index.index_class for index in run.indexes if index.seconds is not None],
        dict(Counter(pair.refresh_class for pair in run.pairs if pair.refresh_seconds is not None)),
    )


def _excluded(pairs: Sequence[Pair]) -> Iterator[Excluded]:
    valid = {pair.key for pair in pairs if not pair.excluded}
    for pair in pairs:
        if exclusion := pair.excluded:
            uses = [s.partial_usage or s.full_session for s in pair.sessions.values() if not s.reused]
            yield Excluded(
                *(pair.run_id, f"{exclusion.kind}: {exclusion.reason}", exclusion.kind, exclusion.condition),
                total_of(usage.total_tokens for usage in uses if usage.total_tokens is not None),
                total_of(usage.cost_usd for usage in uses if usage.cost_usd is not None),
                replaced=pair.key in valid,
            )


def _side(pair: Pair, condition: Condition) -> Side:
    session = pair.sessions[condition]
    return Side(
        grade=session.grade.verdict,
        score=session.score,
        why=session.grade.reason,
        graph_calls=session.graph_calls,
        graph_errors=session.graph_errors,
        reused_from=session.first_in.created if session.reused and session.first_in else None,
        **{
            name: {window: getattr(usage, field) for window, usage in session.usage.items()}
            for name, field in MEASURES.items()
        },
    )
