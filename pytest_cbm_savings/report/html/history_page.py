"""The page of `cbm-savings history`."""

from collections.abc import Callable, Sequence

from ...analysis.history import Entry, History
from ...analysis.intervals import Interval
from ..history import RUNS, history_view
from .axes import linear
from .charts import Chart, PlaneChart, curve, dot
from .limits import MOST_ROWS
from .page import page_of

_Estimate = tuple[float | None, Interval | None]


def history_page(history: History) -> str:
    runs = history.runs[-MOST_ROWS:]
    charts = [
        _plot(
            "Reduction in tokens", "%", runs, lambda r: (r.tokens.reduction_pct, r.tokens.reduction_interval)
        ),
        _plot("The graph's mean score", "", runs, lambda r: (r.quality.graph.mean, r.quality.graph.interval)),
        _plot("Cold index time", " s", runs, lambda r: (r.index_seconds, None)),
    ]
    subject = ", ".join(sorted({run.repository for run in runs}))
    return page_of(history_view(history), subject, {RUNS: charts}, False)


def _plot(title: str, unit: str, runs: Sequence[Entry], estimate_of: Callable[[Entry], _Estimate]) -> Chart:
    """A line joins only runs with the same controls."""
    stretches: list[list[tuple[float, float]]] = [[]]
    intervals: dict[int, Interval] = {}
    for run in runs:
        if run.changed:
            stretches.append([])
        value, interval = estimate_of(run)
        if value is not None and not run.incomplete:
            stretches[-1].append((run.number, value))
            if interval:
                intervals[run.number] = interval
    if not (values := [value for points in stretches for _, value in points]):
        return f"{title}: N/A."
    # A reduction's lower bound can lie so far out that it would flatten every other mark.
    floor = 3 * min(-100, *values)
    bounds = [bound for interval in intervals.values() for bound in interval]
    x = linear("run", [runs[-1].number], whole=True)
    y = linear(title, [*values, *(max(floor, bound) for bound in bounds)], unit)
    curves = [curve("graph", x, y, points) for points in stretches if points]
    curves += [
        curve("graph faint", x, y, [(number, max(y.ticks[0], low)), (number, high)])
        for number, (low, high) in intervals.items()
    ]
    dots = [dot("estimate", x, y, point) for points in stretches for point in points]
    marks = [dot("hollow", x, y, points[0]) for points in stretches[1:] if points]
    legend = [("estimate", "a complete run"), *([("hollow", "a control changed")] if marks else [])]
    notes = ["Upright lines are 95% intervals."] if intervals else []
    if min(bounds, default=0) < y.ticks[0]:
        notes.append("Those that reach the lower edge go on past it.")
    return PlaneChart(title, notes, legend, x, y, dots + marks, curves)
