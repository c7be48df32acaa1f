"""Paired savings. Windows are never mixed, and nothing absent is filled in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum, inf
from statistics import median
from typing import Self

from ..records import ERROR_RATE, SIDES, Pair, Side, Window
from .intervals import Interval, dominant_question, median_ratio_interval, ratio_of_totals_interval

# Each measure, with its field in a usage record.
MEASURES = {
    "tokens": "total_tokens",
    "tool_calls": "tool_calls",
    "cost": "cost_usd",
    "uncached_cost": "uncached_cost_usd",
}
# Each question's (baseline, graph) pairs, by its id.
Counts = Mapping[str, Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class Dominant:
    """A question that alone moves the ratio of totals far."""

    question_id: str
    ratio_without: float
    reduction_pct_without: float


@dataclass(frozen=True)
class Comparison:
    """One measure over the pairs in which both sides report it. `baseline` and `graph` are totals."""

    pairs: int
    questions: int = 0
    baseline: float | None = None
    graph: float | None = None
    reduction_pct: float | None = None
    ratio: float | None = None
    reduction_interval: Interval | None = None
    ratio_interval: Interval | None = None
    dominant: Dominant | None = None
    # The pairs that a median leaves out, because both their counts are 0.
    without_ratio: int = 0

    @classmethod
    def of(cls, counts: Counts, by_median: bool = False, error_rate: float = ERROR_RATE) -> Self:
        questions = list(counts.values())
        paired = [pair for pairs in questions for pair in pairs]
        if not paired:
            return cls(0)
        baseline, graph = map(_exact_sum, zip(*paired, strict=True))
        dominant, without_ratio = None, 0
        if by_median:
            # A graph count of 0 gives no ratio, but it still ranks above every other pair.
            ratios = [b / g if g else inf for b, g in paired if b or g]
            middle, without_ratio = median(ratios) if ratios else None, len(paired) - len(ratios)
            ratio, reduction = None if middle == inf else middle, _reduction(middle) if middle else None
            interval = None if inf in ratios else median_ratio_interval(questions, error_rate)
        else:
            ratio = baseline / graph if graph else None
            reduction = 100 * (baseline - graph) / baseline if baseline else None
            interval = ratio_of_totals_interval(questions, error_rate)
            if found := dominant_question(questions):
                dominant = Dominant(list(counts)[found[0]], found[1], _reduction(found[1]))
        reductions = (_reduction(interval[0]), _reduction(interval[1])) if interval and interval[0] else None
        return cls(
            pairs=len(paired),
            questions=len(questions),
            baseline=baseline,
            graph=graph,
            reduction_pct=reduction,
            ratio=ratio,
            reduction_interval=reductions,
            ratio_interval=interval,
            dominant=dominant,
            without_ratio=without_ratio,
        )


def _exact_sum(values: Sequence[float]) -> float:
    total = sum(values)
    return total if isinstance(total, int) else fsum(values)


def _reduction(ratio: float) -> float:
    # Rounded, so that a ratio of 1.25 is 20 and meets a threshold of 20.
    return round(100 - 100 / ratio, 10)


@dataclass(frozen=True)
class Savings:
    pairs: int
    tokens: Comparison
    tool_calls: Comparison
    cost: Comparison
    uncached_cost: Comparison


@dataclass(frozen=True)
class WindowSavings(Savings):
    with_graph_calls: Savings
    both_passed: Savings
    tokens_per_pass: dict[Side, float | None]


def counts_of(pairs: Iterable[Pair], window: Window, measure: str) -> Counts:
    counts: dict[str, list[tuple[float, float]]] = {}
    for pair in pairs:
        baseline = getattr(pair.baseline.usage.get(window), MEASURES[measure], None)
        graph = getattr(pair.graph.usage.get(window), MEASURES[measure], None)
        if baseline is not None and graph is not None:
            counts.setdefault(pair.question_id, []).append((baseline, graph))
    return counts


def savings_of(pairs: Iterable[Pair], window: Window, by_median: bool, error_rate: float) -> Savings:
    both = [pair for pair in pairs if window in pair.baseline.usage and window in pair.graph.usage]
    return Savings(
        len(both),
        **{name: Comparison.of(counts_of(both, window, name), by_median, error_rate) for name in MEASURES},
    )


def window_savings(
    pairs: Sequence[Pair], window: Window, by_median: bool, error_rate: float
) -> WindowSavings:
    whole = savings_of(pairs, window, by_median, error_rate)

    def part(chosen: list[Pair]) -> Savings:
        return whole if len(chosen) == len(pairs) else savings_of(chosen, window, by_median, error_rate)

    return WindowSavings(
        **vars(whole),
        with_graph_calls=part([pair for pair in pairs if pair.graph.used_graph]),
        both_passed=part([p for p in pairs if p.graph.grade.verdict == p.baseline.grade.verdict == "PASS"]),
        tokens_per_pass=_tokens_per_pass(pairs, window),
    )


def _tokens_per_pass(pairs: Sequence[Pair], window: Window) -> dict[Side, float | None]:
    """Failed answers' tokens count. Both sides are taken over the same, fully graded pairs."""
    known = [
        pair.sessions
        for pair in pairs
        if all(
            s.score is not None and window in s.usage and s.usage[window].total_tokens is not None
            for s in pair.sessions.values()
        )
    ]

    def per_pass(side: Side) -> float | None:
        passed = sum(sessions[side].grade.verdict == "PASS" for sessions in known)
        spent = sum(sessions[side].usage[window].total_tokens or 0 for sessions in known)
        return spent / passed if passed else None

    return {side: per_pass(side) for side in SIDES}
