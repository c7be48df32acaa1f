"""All that the pairs of one condition show. It is computed alike for each condition."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from ..records import (
    DIFFICULTIES,
    DIMENSIONS,
    WINDOWS,
    IndexClass,
    Pair,
    Plan,
    Question,
    Run,
    SessionRecord,
    Window,
    total_of,
)
from .adoption import Adoption, adoption_of
from .breakdown import Breakdown, breakdown_of
from .costs import CostPerQuestion, cost_per_question
from .gates import Gate, check_gates, check_gates_at_a_look, gate_inputs
from .quality import Quality, quality_of
from .rubric import flags
from .savings import MEASURES, Savings, WindowSavings, savings_of, window_savings
from .scope import Scope, scope_of
from .settling import Settled, settled_of
from .tuning import Tuning, tuning_of
from .verdict import Verdict, verdict_on


@dataclass(frozen=True)
class GroupResult:
    """Of the questions of one dimension or difficulty, with the savings of `full_session`."""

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
    question_id: str
    replicate: int
    reason: str
    kind: str
    condition: str | None
    tokens: int | None
    cost: float | None
    replaced: bool


@dataclass(frozen=True)
class SessionResult:
    grade: str
    score: float | None
    why: str
    precision: float | None
    recall: float | None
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
    graph: SessionResult
    baseline: SessionResult


@dataclass(frozen=True)
class ConditionResult:
    """`unmeasured` counts the planned pairs that ended in an error, or never ran though not skipped."""

    verdict: Verdict
    scope: Scope
    incomplete: str | None
    unmeasured: int
    settled: Settled | None
    quality: Quality
    windows: dict[Window, WindowSavings]
    charged: Savings | None
    cost_per_question: CostPerQuestion | None
    adoption: Adoption
    dimensions: dict[str, GroupResult]
    difficulties: dict[str, GroupResult]
    breakdown: Breakdown | None
    tuning: Tuning | None
    index: IndexTime
    gates: list[Gate]
    excluded: list[Excluded]
    pairs: list[PairResult]


def result_of(run: Run[Plan], name: str) -> ConditionResult:
    plan, attempts = run.plan, run.pairs(name)
    settings, counted = plan.settings, [pair for pair in attempts if pair.counted]
    reported = {window for pair in counted for session in pair.sessions.values() for window in session.usage}
    reported |= set(WINDOWS if settings.orientation else ["full_session"])

    due = {trial.key for trial in plan.trials} - set(run.ending.skipped if run.ending else ())
    unmeasured = due - {pair.key for pair in attempts if not (pair.excluded or pair.grader_error)}
    unfinished = due - {pair.key for pair in attempts if pair.finished}
    incomplete = _incomplete(run, len(unfinished), len(unmeasured))
    inputs = gate_inputs(attempts, settings.by_median, plan.error_rate, incomplete)
    windows = {
        window: inputs.full_session
        if window == "full_session"
        else window_savings(counted, window, settings.by_median, plan.error_rate)
        for window in WINDOWS
        if window in reported
    }
    settled = settled_of(run)
    check = check_gates_at_a_look if settled else check_gates
    gates = check(settings.gates, inputs, settings.on_bound)
    scope = scope_of(run, name, counted, settled)
    flagged = sum(bool(pair.judgement and flags(pair.judgement)) for pair in counted)
    return ConditionResult(
        verdict=verdict_on(scope, inputs, gates, flagged),
        scope=scope,
        incomplete=inputs.incomplete,
        unmeasured=len(unmeasured),
        settled=settled,
        quality=inputs.quality,
        windows=windows,
        charged=inputs.charged,
        cost_per_question=cost_per_question(counted, plan.error_rate),
        adoption=adoption_of(counted),
        dimensions=_groups(plan, counted, DIMENSIONS, lambda question: question.dimension),
        difficulties=_groups(plan, counted, DIFFICULTIES, lambda question: question.difficulty),
        breakdown=breakdown_of(counted),
        tuning=tuning_of(run.manifest.condition(name), counted) if run.manifest else None,
        index=_index_time(run, name, attempts),
        gates=gates,
        excluded=list(_excluded(attempts)),
        pairs=[
            PairResult(
                pair.run_id,
                pair.question_id,
                pair.replicate,
                graph=_session_result(pair.graph),
                baseline=_session_result(pair.baseline),
            )
            for pair in counted
        ],
    )


def _incomplete(run: Run[Plan], unfinished: int, unmeasured: int) -> str | None:
    plan = run.plan
    if run.gap:
        return run.gap
    if plan.picked_by_outcome:
        return f"the questions were picked by earlier outcomes ({plan.picked_by_outcome})"
    if run.ending is None:
        return "the run was cut short (it was killed, or is still going)"
    if run.ending.stop:
        return f"the run was cut short ({run.ending.stop.reason})"
    if unfinished:
        return f"the run was cut short ({unfinished} of {len(plan.trials)} pairs did not finish)"
    if unmeasured:
        how = "ended in an error" if run.manifest else "have no partner or no tokens"
        return f"{unmeasured:,} of the {len(plan.trials):,} planned pairs {how}"
    if plan.partial_shard:
        return f"this is only shard {plan.shard}; `cbm-savings report` on all of them judges the gates"
    asked = len(plan.questions) + len(plan.lapsed)
    if 3 * len(plan.lapsed) > asked:
        return (
            f"{len(plan.lapsed):,} of the {asked:,} questions have lapsed. Run `cbm-savings init --refresh`"
        )
    return None


def _groups(
    plan: Plan, counted: Sequence[Pair], names: Sequence[str], group_of: Callable[[Question], str | None]
) -> dict[str, GroupResult]:
    by_question = {question.id: group_of(question) for question in plan.questions}
    groups = {name: [pair for pair in counted if by_question.get(pair.question_id) == name] for name in names}
    return {
        name: GroupResult(
            questions=len({pair.question_id for pair in pairs}),
            quality=quality_of(pairs, plan.error_rate),
            savings=savings_of(pairs, "full_session", plan.settings.by_median, plan.error_rate),
        )
        for name, pairs in groups.items()
        if pairs
    }


def _index_time(run: Run[Plan], name: str, attempts: Sequence[Pair]) -> IndexTime:
    refreshes = [pair.graph.refresh for pair in attempts if "graph" in pair.sessions and pair.graph.refresh]
    own = [index for index in run.indexes if name in index.conditions]
    return IndexTime(
        cold_seconds=[index.seconds for index in own if index.seconds is not None],
        refresh_median_seconds=median(refresh.seconds for refresh in refreshes) if refreshes else None,
        refreshes=len(refreshes),
        cold_classes=[index.index_class for index in own if index.seconds is not None],
        refresh_classes=dict(Counter(refresh.index_class for refresh in refreshes)),
    )


def _excluded(attempts: Sequence[Pair]) -> Iterator[Excluded]:
    valid = {pair.key for pair in attempts if not pair.excluded}
    for pair in attempts:
        if exclusion := pair.excluded:
            uses = [s.partial_usage or s.full_session for s in pair.sessions.values() if not s.reused]
            yield Excluded(
                run_id=pair.run_id,
                question_id=pair.question_id,
                replicate=pair.replicate,
                reason=f"{exclusion.kind}: {exclusion.reason}",
                kind=exclusion.kind,
                condition=exclusion.condition,
                tokens=total_of(usage.total_tokens for usage in uses if usage.total_tokens is not None),
                cost=total_of(usage.cost_usd for usage in uses if usage.cost_usd is not None),
                replaced=pair.key in valid,
            )


def _session_result(session: SessionRecord) -> SessionResult:
    return SessionResult(
        grade=session.grade.verdict,
        score=session.score,
        why=session.grade.reason,
        precision=session.grade.precision,
        recall=session.grade.recall,
        graph_calls=session.graph_calls,
        graph_errors=session.graph_errors,
        reused_from=session.first_in.created if session.reused and session.first_in else None,
        **{
            name: {window: getattr(usage, field) for window, usage in session.usage.items()}
            for name, field in MEASURES.items()
        },
    )
