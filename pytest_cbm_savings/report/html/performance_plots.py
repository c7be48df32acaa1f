"""Plots of CBM's latency and memory."""

from collections.abc import Iterator, Mapping, Sequence

from ...analysis.latency import Timings
from ...analysis.performance import PerformanceResult
from ...records import IndexRun, Leg, Performance
from ..parts import figure, plural
from .axes import fitting, linear
from .charts import Chart, Dot, PlaneChart, Row, RowChart, Stroke, curve

_MIB = 2**20
_PERCENTILES = (("estimate", "p50"), ("hollow", "p95"), ("tick", "max"))


def performance_plots(found: Performance, result: PerformanceResult) -> dict[str, list[Chart]]:
    """By the start of the title of the section that they belong in."""
    plots: dict[str, list[Chart]] = {}
    if latency := result.latency:
        plots["Latency: index runs"] = list(_indexes(latency.indexes))
        plots["Latency: queries"] = list(_timings("Warm queries", latency.warm))
    plots["Soak"] = [
        chart
        for name, leg in result.soak.items()
        for chart in (_memory(name, found.legs[name]), *_timings(f"Calls in the {name} leg", leg.tools))
    ]
    return plots


def _indexes(runs: Sequence[IndexRun]) -> Iterator[Chart]:
    if not runs:
        return
    # A failed run can be quick and small.
    seconds = [None if run.error else run.seconds for run in runs]
    peaks = [None if run.error or run.peak_rss_bytes is None else run.peak_rss_bytes / _MIB for run in runs]
    for title, unit, form, values in (
        ("Index time", "seconds", ",.2f", seconds),
        ("Peak memory while indexing", "MiB", ",.1f", peaks),
    ):
        axis = linear(unit, filter(None, values))
        rows = [
            Row(
                run.step,
                "FAILED" if run.error else figure(value, form),
                strokes=[] if value is None else [Stroke("bar graph", 0, axis.at(value))],
            )
            for run, value in zip(runs, values, strict=True)
        ]
        yield RowChart(title, [], [], axis, rows)


def _timings(title: str, tools: Mapping[str, Timings]) -> Iterator[Chart]:
    durations = {
        tool: [ms for ms in (found.p50_ms, found.p95_ms, found.max_ms) if ms is not None]
        for tool, found in tools.items()
    }
    if not any(durations.values()):
        return
    axis = fitting("milliseconds", (ms for own in durations.values() for ms in own))

    def row(tool: str, own: list[float]) -> Row:
        if not own:
            return Row(tool, "N/A")
        dots = [Dot(style, axis.at(ms)) for (style, _), ms in zip(_PERCENTILES, own, strict=True)]
        text = " / ".join(figure(ms, ",.1f") for ms in own)
        return Row(tool, text, dots[::-1], [Stroke("link", dots[0].x, dots[-1].x)])

    rows = [row(*entry) for entry in durations.items()]
    yield RowChart(title, ["Figures are p50 / p95 / max."], _PERCENTILES, axis, rows)


def _memory(name: str, leg: Leg) -> Chart:
    title = f"Memory in the {name} leg"
    points = [
        (sample.timestamp - leg.samples[0].timestamp, sample.rss_bytes / _MIB)
        for sample in leg.samples
        if sample.rss_bytes is not None
    ]
    if not points:
        return f"{title}: N/A."
    x = linear("seconds since the first sample", (seconds for seconds, _ in points))
    y = linear("resident MiB", (mib for _, mib in points))
    notes = [f"From {plural(len(points), 'sample')}, with the warm-up."]
    if missing := len(leg.samples) - len(points):
        notes.append(f"The line passes over {missing:,} more that have no reading.")
    if restarts := leg.finish.restarts:
        notes.append(f"It spans {plural(restarts, 'daemon restart')}, so a fall may hide a leak.")
    return PlaneChart(title, notes, [], x, y, [], [curve("graph", x, y, points)])
