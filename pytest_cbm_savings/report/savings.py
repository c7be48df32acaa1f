"""The sections on savings."""

from collections.abc import Iterator, Mapping

from ..analysis.result import ConditionResult, GroupResult, PairResult
from ..analysis.savings import Comparison, Savings
from ..analysis.worst import worst_first
from ..records import Window
from .parts import (
    MEASURE_NAMES,
    Listing,
    Part,
    Table,
    amount,
    change_in,
    change_span,
    figure,
    plural,
    score,
    span,
    times,
)

_WINDOWS = {
    "full_session": "full_session is all that a session used, from its first prompt to its answer.",
    "answering": "answering is the part of a session from the question on, without the orientation.",
}


def measures(result: ConditionResult) -> list[str]:
    unpriced = result.scope.probe or result.scope.from_csv
    return [name for name in MEASURE_NAMES if not (unpriced and name.endswith("cost"))]


def dominance(measure: Comparison, name: str) -> str | None:
    if not (found := measure.dominant):
        return None
    return (
        f"Without the question {found.question_id}, the graph's {MEASURE_NAMES[name]} would be "
        f"{change_in(name, found.reduction_pct_without)}, not {change_in(name, measure.reduction_pct)}."
    )


def _totals(title: str, savings: Savings, result: ConditionResult) -> Iterator[Table]:
    rows = []
    for name in measures(result):
        measure: Comparison = getattr(savings, name)
        if not measure.pairs:
            continue
        totals = (amount(name, measure.baseline), amount(name, measure.graph))
        change = (change_in(name, measure.reduction_pct), times(measure.ratio))
        rows.append([MEASURE_NAMES[name], figure(measure.pairs), *totals, *change])
        if measure.ratio_interval:
            bounds = (change_span(name, measure.reduction_interval), span(measure.ratio_interval, times))
            rows.append(["- 95% interval", "", "", "", *bounds])
    if rows:
        yield Table([title, "pairs", "baseline", "graph", "difference", "baseline/graph"], rows)


def savings(result: ConditionResult, window: Window) -> Iterator[Part]:
    found = result.windows[window]
    if not found.pairs:
        return
    yield _WINDOWS[window]
    yield from _totals("total", found, result)
    if result.scope.by_median:
        yield "Each difference and ratio is the median pair's, not that of the totals."
    for name in measures(result):
        measure: Comparison = getattr(found, name)
        if measure.without_ratio:
            count = plural(measure.without_ratio, "pair")
            yield f"The median of {MEASURE_NAMES[name]} leaves out {count} in which both are 0."
        # That of the headline leads the report.
        if (window, name) != ("full_session", "tokens"):
            yield from filter(None, [dominance(measure, name)])
    if idle := found.pairs - found.with_graph_calls.pairs:
        yield f"{plural(idle, 'pair')} made no graph call that succeeded."
        yield from _totals("graph was called", found.with_graph_calls, result)
    if window == "full_session" and result.charged:
        yield "A saving must also hold with each condition charged for its own failed and repeated attempts."
        yield from _totals("with those attempts", result.charged, result)
    if 0 < found.both_passed.pairs < found.pairs:
        yield from _totals("both passed", found.both_passed, result)
    else:
        yield f"Both answers passed in {'every' if found.both_passed.pairs else 'no'} pair."
    baseline, graph = found.tokens_per_pass["baseline"], found.tokens_per_pass["graph"]
    if (baseline, graph) != (None, None):
        yield f"Tokens per passing answer: baseline {figure(baseline)}, graph {figure(graph)}."
    yield "The pairs, with the questions on which the graph did worst first:"
    yield Listing(_pairs(result, window))


def _pairs(result: ConditionResult, window: Window) -> Table:
    def row(pair: PairResult) -> list[str]:
        baseline, graph = pair.baseline.tokens.get(window), pair.graph.tokens.get(window)
        return [
            pair.question_id + (f" r{pair.replicate}" if result.scope.replicates > 1 else ""),
            f"{figure(baseline)} / {figure(graph)}",
            " / ".join(figure(side.tool_calls.get(window)) for side in (pair.baseline, pair.graph)),
            f"{pair.baseline.grade} / {pair.graph.grade}",
            change_in(
                "tokens", 100 * (baseline - graph) / baseline if baseline and graph is not None else None
            ),
        ]

    place = {question.question_id: number for number, question in enumerate(worst_first(result.pairs))}
    rows = [row(pair) for pair in sorted(result.pairs, key=lambda pair: place[pair.question_id])]
    header = ["pair (baseline / graph)", "tokens", "tool calls", "grade", "difference"]
    return Table(header, rows).without_empty_columns()


def by_group(title: str, groups: Mapping[str, GroupResult]) -> Iterator[Part]:
    rows = []
    for name, found in groups.items():
        sides = (found.quality.baseline, found.quality.graph)
        reduced = {"tokens": found.savings.tokens, "tool_calls": found.savings.tool_calls}
        changes = [change_in(measure, own.reduction_pct) for measure, own in reduced.items()]
        rows.append([name, figure(found.questions), *(score(side.mean) for side in sides), *changes])
        bounds = [
            *(span(side.interval, score) for side in sides),
            *(change_span(measure, own.reduction_interval) for measure, own in reduced.items()),
        ]
        if set(bounds) != {"N/A"}:
            rows.append(["- 95% interval", "", *bounds])
    if rows:
        yield "Each condition's mean score, and the graph's tokens and tool calls against the baseline's."
        yield Table(
            [title, "questions", "baseline", "graph", "tokens", "tool calls"], rows
        ).without_empty_columns()
