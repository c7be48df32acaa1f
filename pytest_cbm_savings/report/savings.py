"""The sections on savings."""

from collections.abc import Iterator, Mapping

from ..analysis.result import ConditionResult, GroupResult
from ..analysis.savings import Comparison, Savings
from ..records import Window
from .parts import MEASURE_NAMES, Listing, Part, Table, amount, figure, percent, plural, score, span, times


def measures(result: ConditionResult) -> list[str]:
    unpriced = result.scope.probe or result.scope.from_csv
    return [name for name in MEASURE_NAMES if not (unpriced and name.endswith("cost"))]


def dominance(measure: Comparison, name: str) -> str | None:
    if not (found := measure.dominant):
        return None
    return (
        f"Without the question {found.question_id}, the reduction in {MEASURE_NAMES[name]} would be "
        f"{percent(found.reduction_pct_without)}, not {percent(measure.reduction_pct)}."
    )


def _totals(title: str, savings: Savings, result: ConditionResult) -> Table:
    rows = []
    for name in measures(result):
        measure: Comparison = getattr(savings, name)
        totals = (amount(name, measure.baseline), amount(name, measure.graph))
        change = (percent(measure.reduction_pct), times(measure.ratio))
        rows.append([MEASURE_NAMES[name], figure(measure.pairs), *totals, *change])
        if measure.ratio_interval:
            bounds = (span(measure.reduction_interval, percent), span(measure.ratio_interval, times))
            rows.append(["- 95% interval", "", "", "", *bounds])
    return Table([title, "pairs", "baseline", "graph", "reduction", "ratio"], rows)


def savings(result: ConditionResult, window: Window) -> Iterator[Part]:
    found = result.windows[window]
    yield _totals("total", found, result)
    if result.scope.by_median:
        yield "Each reduction and ratio is the median pair's, not that of the totals."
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
        yield _totals("graph was called", found.with_graph_calls, result)
    if window == "full_session" and result.charged:
        yield "A saving must also hold with each condition charged for its own failed and repeated attempts."
        yield _totals("with those attempts", result.charged, result)
    if not found.pairs:
        return
    if 0 < found.both_passed.pairs < found.pairs:
        yield _totals("both passed", found.both_passed, result)
    else:
        yield f"Both answers passed in {'every' if found.both_passed.pairs else 'no'} pair."
    baseline, graph = (figure(found.tokens_per_pass[side]) for side in ("baseline", "graph"))
    yield f"Tokens per passing answer: baseline {baseline}, graph {graph}."
    rows = [
        [
            pair.question_id + (f" r{pair.replicate}" if result.scope.replicates > 1 else ""),
            " / ".join(figure(side.tokens.get(window)) for side in (pair.baseline, pair.graph)),
            " / ".join(figure(side.tool_calls.get(window)) for side in (pair.baseline, pair.graph)),
            f"{pair.baseline.grade} / {pair.graph.grade}",
        ]
        for pair in result.pairs
    ]
    yield Listing(Table(["pair (baseline / graph)", "tokens", "tool calls", "grade"], rows))


def by_group(title: str, groups: Mapping[str, GroupResult]) -> Iterator[Part]:
    rows = []
    for name, found in groups.items():
        sides, reduced = (
            (found.quality.baseline, found.quality.graph),
            (found.savings.tokens, found.savings.tool_calls),
        )
        rows.append(
            [
                name,
                figure(found.questions),
                *(score(s.mean) for s in sides),
                *(percent(m.reduction_pct) for m in reduced),
            ]
        )
        bounds = [
            *(span(s.interval, score) for s in sides),
            *(span(m.reduction_interval, percent) for m in reduced),
        ]
        if set(bounds) != {"N/A"}:
            rows.append(["- 95% interval", "", *bounds])
    if rows:
        yield "Each condition's mean score, and the reductions in full_session."
        yield Table([title, "questions", "baseline", "graph", "tokens", "tool calls"], rows)
