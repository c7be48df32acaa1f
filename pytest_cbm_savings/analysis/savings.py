"""Paired savings, as a ratio of totals. Windows are never mixed, and nothing absent is filled in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from ..records import Pair, Usage, Window

# Each measure, with its field in a usage record.
MEASURES = {
    "tokens": "total_tokens",
    "tool_calls": "tool_calls",
    "cost": "cost_usd",
    "uncached_cost": "uncached_cost_usd",
}


@dataclass(frozen=True)
class Comparison:
    """One measure over the pairs in which both sides report it."""

    pairs: int
    baseline: float | None
    graph: float | None
    reduction_pct: float | None
    ratio: float | None
    ratio_interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, counts: Iterable[tuple[float | None, float | None]]) -> Self:
        """`counts` holds (baseline, graph) for each pair."""
        paired = [
            (baseline, graph) for baseline, graph in counts if baseline is not None and graph is not None
        ]
        if not paired:
            return cls(0, None, None, None, None)
        baseline, graph = map(sum, zip(*paired, strict=True))
        reduction = 100 * (baseline - graph) / baseline if baseline else None
        return cls(len(paired), baseline, graph, reduction, baseline / graph if graph else None)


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


def _savings(pairs: Iterable[Pair], window: Window) -> Savings:
    both: list[tuple[Usage, Usage]] = [
        (pair.baseline.usage[window], pair.graph.usage[window])
        for pair in pairs
        if window in pair.baseline.usage and window in pair.graph.usage
    ]
    comparisons = {
        name: Comparison.of((getattr(baseline, field), getattr(graph, field)) for baseline, graph in both)
        for name, field in MEASURES.items()
    }
    return Savings(len(both), **comparisons)


def window_savings(pairs: Sequence[Pair], window: Window) -> WindowSavings:
    called = _savings((pair for pair in pairs if pair.graph.graph_calls), window)
    return WindowSavings(**vars(_savings(pairs, window)), with_graph_calls=called)
