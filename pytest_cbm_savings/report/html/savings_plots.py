"""Plots of the pairs that count, all in `full_session`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from statistics import fmean, median

from ...analysis.breakdown import Breakdown
from ...analysis.intervals import MIN_QUESTIONS, Interval, negated
from ...analysis.quality import Quality, mean_of
from ...analysis.result import ConditionResult, GroupResult
from ...analysis.savings import Comparison, Savings
from ...records import Pair, Side
from ..breakdown import parts_of
from ..parts import MEASURE_NAMES, change_in, change_span, figure, plural, score, signed, span
from .axes import Axis, fitting, linear
from .charts import SIDES, Chart, Dot, PlaneChart, Row, RowChart, Stroke, curve, dot
from .limits import MOST_CURVES, MOST_ROWS, only_first

_ORDER: tuple[Side, Side] = ("baseline", "graph")
# A row's label, estimate and interval.
_Estimate = tuple[str, float | None, Interval | None]


def intervals(whole: ConditionResult, groups: Mapping[str, GroupResult], by: str = "") -> Iterator[Chart]:
    """For all questions, and then for each of the `groups`. `by` ends each title."""
    measured: list[tuple[str, Savings, Quality]] = [
        ("all questions", whole.windows["full_session"], whole.quality),
        *((name, found.savings, found.quality) for name, found in groups.items()),
    ]
    at_median = " at the median pair" if whole.scope.by_median else ""
    for measure in ("tokens", "tool_calls"):
        compared = {name: getattr(savings, measure) for name, savings, _ in measured}
        yield _changes(f"Change in {MEASURE_NAMES[measure]}{at_median}{by}", measure, compared)
    yield interval_plot(
        f"Difference in quality{by}",
        "mean score, graph minus baseline: right of 0, the graph did better",
        [(name, quality.difference.mean, quality.difference.interval) for name, _, quality in measured],
        signed,
    )


def _changes(title: str, measure: str, compared: Mapping[str, Comparison]) -> Chart:
    increases = [
        (name, None if own.reduction_pct is None else -own.reduction_pct, negated(own.reduction_interval))
        for name, own in compared.items()
    ]
    return interval_plot(
        title,
        "against the baseline: right of 0, the graph used more",
        increases,
        lambda increase: change_in(measure, -increase),
        "%",
        lambda interval: change_span(measure, negated(interval)),
    )


def interval_plot(
    title: str,
    meaning: str,
    estimates: Sequence[_Estimate],
    form: Callable[[float], str],
    unit: str = "",
    interval_form: Callable[[Interval], str] | None = None,
) -> Chart:
    if not (values := [value for _, value, _ in estimates if value is not None]):
        return f"{title}: N/A."
    # The bound of a percentage can lie so far out that it would flatten every other mark.
    floor, ceiling = 3 * min(-100, *values), 3 * max(100, *values)
    bounds = [bound for _, _, interval in estimates for bound in interval or ()]
    axis = linear(meaning, [*values, *(min(ceiling, max(floor, bound)) for bound in bounds)], unit)
    left, right = axis.ticks[0], axis.ticks[-1]

    def row(label: str, value: float | None, interval: Interval | None) -> Row:
        if value is None:
            return Row(label, "N/A")
        dots = [Dot("estimate", axis.at(value))]
        if not interval:
            return Row(label, f"{form(value)}, no interval", dots)
        low, high = interval
        if low < left:
            dots.append(Dot("beyond", 0))
        if high > right:
            dots.append(Dot("beyond right", 100))
        stroke = Stroke("interval", axis.at(max(left, low)), axis.at(min(right, high)))
        worded = interval_form(interval) if interval_form else span(interval, form)
        return Row(label, f"{form(value)} ({worded})", dots, [stroke])

    legend = [("estimate", "estimate")]
    if bounds:
        legend.append(("interval", "95% interval"))
    if not all(left <= bound <= right for bound in bounds):
        legend.append(("beyond" if min(bounds) < left else "beyond right", "goes on past the axis"))
    lacking = any(not interval for _, _, interval in estimates)
    notes = [f"An interval needs at least {MIN_QUESTIONS} questions."] if lacking else []
    return RowChart(title, notes, legend, axis, [row(*entry) for entry in estimates], axis.at(0))


def quality_against_tokens(pairs: Sequence[Pair]) -> Iterator[Chart]:
    title = "Quality against tokens"
    known = [points for pair in pairs if len(points := list(_graded_counts(pair))) == len(_ORDER)]
    if not known:
        yield f"{title}: N/A, since no pair has a score and a token count on both sides."
        return
    means = [
        (fmean(tokens for tokens, _ in side), mean_of([points for _, points in side]) or 0)
        for side in zip(*known, strict=True)
    ]
    shown = known[:MOST_ROWS]
    x = fitting("tokens in full_session", (tokens for both in [*shown, means] for tokens, _ in both))
    y = Axis("score", [0, 0.25, 0.5, 0.75, 1])
    dots = [
        dot(f"{side} {size}", x, y, point)
        for size, group in (("faint", shown), ("large", [means]))
        for both in group
        for side, point in zip(_ORDER, both, strict=True)
    ]
    worded = "; ".join(
        f"{side} {score(points)} at {figure(tokens)} tokens"
        for side, (tokens, points) in zip(_ORDER, means, strict=True)
    )
    notes = [
        "Each small mark is an answer, and equal ones coincide. Higher and further left is better.",
        f"The large marks are means over the {plural(len(known), 'pair')} with both scores and counts: "
        f"{worded}.",
        *only_first(MOST_ROWS, len(known), "pairs"),
    ]
    yield PlaneChart(title, notes, SIDES, x, y, list(dict.fromkeys(dots)))


def _graded_counts(pair: Pair) -> Iterator[tuple[float, float]]:
    for side in _ORDER:
        session = pair.sessions[side]
        usage, points = session.usage.get("full_session"), session.score
        if usage and usage.total_tokens is not None and points is not None:
            yield usage.total_tokens, points


def spending(found: Breakdown) -> Iterator[Chart]:
    parts = list(islice(parts_of(found), MOST_ROWS))
    axis = linear(f"tokens over {plural(found.pairs, 'pair')}", (n for _, *both in parts for n in both))
    rows = [
        Row(
            label,
            f"{figure(baseline)} / {figure(graph)}",
            strokes=[
                Stroke("bar baseline", 0, axis.at(baseline), 27),
                Stroke("bar graph", 0, axis.at(graph), 73),
            ],
        )
        for label, baseline, graph in parts
    ]
    legend = [(f"bar {side}", side) for side in _ORDER]
    yield RowChart("Tokens by part", ["Figures are baseline / graph."], legend, axis, rows)


def context_growth(pairs: Sequence[Pair]) -> Iterator[Chart]:
    title = "Context growth per step"
    splits = ((pair.baseline.split, pair.graph.split) for pair in pairs)
    known = [(baseline.context, graph.context) for baseline, graph in splits if baseline and graph]
    if not known:
        return
    medians = [list(_medians(sessions)) for sessions in zip(*known, strict=True)]
    shown = known[:MOST_CURVES]
    drawn: list[Sequence[float]] = [*medians, *(sizes for both in shown for sizes in both)]
    x = linear("request, in the order of its session", map(len, drawn), whole=True)
    y = linear("input tokens", map(max, drawn), whole=True)
    curves = [
        curve(f"{side} faint", x, y, enumerate(sizes, 1))
        for both in shown
        for side, sizes in zip(_ORDER, both, strict=True)
    ]
    dots = []
    for side, sizes in zip(_ORDER, medians, strict=True):
        points = list(enumerate(sizes, 1))
        curves.append(curve(side, x, y, points))
        dots += [dot(side, x, y, point) for point in points[:: 1 + len(points) // 20]]
    notes = [
        f"Each thin line is a session. The bold ones are medians over {plural(len(known), 'pair')}, "
        "of the sessions that got that far, and end once under half did.",
        *only_first(MOST_CURVES, len(known), "pairs"),
    ]
    yield PlaneChart(title, notes, SIDES, x, y, dots, list(dict.fromkeys(curves)))


def _medians(sessions: Sequence[Sequence[int]]) -> Iterator[float]:
    """Further on, one runaway session would pass for the typical one."""
    for step in zip_longest(*sessions):
        if 2 * len(sizes := [size for size in step if size is not None]) < len(sessions):
            return
        yield median(sizes)
