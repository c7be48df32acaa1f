"""The sections on CBM's latency and stability."""

from collections.abc import Iterator, Mapping

from ..analysis.latency import LatencyResult, Timings
from ..analysis.performance import PerformanceResult, PerformanceSummary, errors_and_calls
from ..analysis.soak import WARM_UP, Growth, LegResult
from ..records import PerformanceSetup
from ..store.performance import FAILED, PASSED
from .parts import Part, Section, Table, View, figure, gate_line, notices, plural, section

_SOAKS = {
    "plugin": "the plugin's own, on this repository",
    "soak-legs.sh": "CBM's soak-legs.sh, on its own project",
}


def _ms(value: float | None) -> str:
    return figure(value, ",.1f")


def _mib(count: float | None) -> str:
    return figure(count and count / 2**20, ",.1f")


def performance_view(summary: PerformanceSummary) -> View:
    result = summary.performance
    lead = [*_headline(result), *notices(False, result.setup.stand_in)]
    return View(
        "CBM latency and stability",
        lead,
        [*performance_sections(result), *section("Gates", map(gate_line, summary.gates))],
    )


def _headline(result: PerformanceResult) -> Iterator[str]:
    if result.failure:
        yield f"FAILED: {result.failure}"
        return
    if latency := result.latency:
        timed = [(t.p95_ms, tool) for tool, t in latency.warm.items() if t.p95_ms is not None]
        p95, slowest = max(timed, default=(None, None))
        yield f"The cold index took {latency.indexes[0].seconds:,.2f} s." + (
            f" The slowest tool when warm is {slowest}, with a p95 of {_ms(p95)} ms." if slowest else ""
        )
    else:
        growth = " and ".join(
            f"{_change(leg.memory_mib, '+,.1f')} MiB ({name})" for name, leg in result.soak.items()
        )
        yield f"Both legs of the soak completed. After the warm-up, memory changed by {growth}."
    errors, calls = errors_and_calls(result)
    if errors:
        yield f"ERRORS: {errors:,} of {plural(calls, 'call')} failed, and have no part in the durations."


def performance_sections(result: PerformanceResult | None) -> list[Section]:
    if not result:
        return []
    setup, latency = result.setup, result.latency
    return [
        *section("Latency: index runs", _indexes(latency) if latency else ()),
        *section("Latency: queries", _queries(latency) if latency else ()),
        *section(f"Soak: {_SOAKS.get(setup.soak or '')}", _soak(result) if result.soak else ()),
        *section("Scope of the latency and stability", _scope(setup)),
    ]


def _indexes(latency: LatencyResult) -> Iterator[Part]:
    rows = [
        [
            *(run.step, "FAILED" if run.error else run.route.kind, "yes" if run.artifact_present else "no"),
            *(f"{run.seconds:,.2f}", _mib(run.peak_rss_bytes), _mib(run.database_bytes)),
        ]
        for run in latency.indexes
    ]
    if rows:
        yield Table(["index", "class", "artifact", "seconds", "peak MiB", "database MiB"], rows)
    reasons: dict[str, list[str]] = {}
    for run in latency.indexes:
        if (
            run.error
            or run.route.kind == "unknown"
            or (run.route.kind == "full-source" and run.step != "cold")
        ):
            reasons.setdefault(run.error or f"{run.route.kind}, because {run.route.why}", []).append(run.step)
    yield from (f"{', '.join(dict.fromkeys(steps)).capitalize()}: {why}." for why, steps in reasons.items())


def _timings(title: str, tools: Mapping[str, Timings], logged: bool) -> Iterator[Table]:
    """Only where CBM's log was read are its own times, and the calls with no result, known."""
    header = [f"{title}, in ms", "calls", "errors", "p50", "p95", "max"]
    if logged:
        header = [*header[:3], "zero", *header[3:], "CBM's p50 / p95"]
    rows = []
    for tool, timings in tools.items():
        counts = [figure(timings.count), figure(timings.errors)]
        times = [_ms(timings.p50_ms), _ms(timings.p95_ms), _ms(timings.max_ms)]
        if logged:
            counts.append(figure(timings.zero_results))
            times.append(f"{figure(timings.cbm_p50_ms)} / {figure(timings.cbm_p95_ms)}")
        rows.append([tool, *counts, *times])
    if rows:
        yield Table(header, rows)


def _queries(latency: LatencyResult) -> Iterator[Part]:
    if latency.failure:
        yield f"FAILED: {latency.failure}"
    if not latency.cold:
        return
    yield from _timings("cold", latency.cold, logged=True)
    yield from _timings("warm", latency.warm, logged=True)
    warm = plural(sum(timings.count for timings in latency.warm.values()), "warm call")
    yield (
        f"Cold is the first round on a new daemon. {plural(latency.warm_up_calls, 'warm-up call')} and "
        f"{warm} followed. Durations leave errors out."
    )
    yield from (f"First error of {tool}: {error}" for tool, error in sorted(latency.first_errors.items()))
    if not (counters := latency.counters):
        yield "Diagnostics: N/A, without CBM's counters from both before and after the queries."
        return
    total = None if counters.total_us is None else counters.total_us / 1000
    yield (
        f"Diagnostics, after minus before: queries {figure(counters.queries)}, "
        f"errors {figure(counters.errors)}, time in tools {_ms(total)} ms, "
        f"memory {_mib(counters.rss_bytes)} MiB, descriptors {figure(counters.descriptors)}."
        + ("" if counters.attributed else " They do not match the calls made, so they cannot be attributed.")
    )


def _change(growth: Growth, form: str) -> str:
    return figure(growth.growth, form)


def _leg_rows(leg: LegResult) -> dict[str, str]:
    memory, descriptors = leg.memory_mib, leg.descriptors
    return {
        "seconds": figure(leg.seconds, ",.1f"),
        "calls": figure(leg.calls),
        "errors": figure(leg.errors),
        "daemon restarts": figure(leg.restarts),
        "memory, MiB": f"{figure(memory.start, ',.1f')} to {figure(memory.end, ',.1f')}",
        "memory growth, MiB": _change(memory, "+,.1f"),
        "descriptor growth": _change(descriptors, "+,.0f"),
        "latency drift": figure(leg.drift_pct, "+,.1f", "%"),
    }


def _soak(result: PerformanceResult) -> Iterator[Part]:
    legs = {name: _leg_rows(leg) for name, leg in result.soak.items()}
    rows = [["completed", *("NO" if leg.failure else "yes" for leg in result.soak.values())]]
    rows += [[label, *(leg[label] for leg in legs.values())] for label in next(iter(legs.values()))]
    yield Table(["leg", *legs], rows)
    yield f"Growth, drift and durations leave out the first {WARM_UP:.0%} of each leg."
    if any(leg.calls and leg.memory_mib.growth is None for leg in result.soak.values()):
        yield "Growth needs three samples after that, and neither it nor drift is given across a restart."
    if result.setup.soak != "plugin":
        yield "The script's durations include its own start-ups of Python, and its mixed leg kills CBM once."
    for name, leg in result.soak.items():
        if leg.failure:
            yield f"The {name} leg FAILED: {leg.failure}"
        yield from _timings(name, leg.tools, logged=False)


def _scope(setup: PerformanceSetup) -> Iterator[str]:
    if setup.sha:
        yield f"{setup.repository} at {setup.sha[:12]}, mode {setup.mode}. Workload: {setup.workload}."
    if not setup.cbm_version:
        yield "These results were read from the script's files, which do not state the machine."
        return
    server = "The stand-in" if setup.stand_in else "CBM"
    yield f"{server} {setup.cbm_version}. Machine: {', '.join(setup.machine.values())}."


def leg_summary(name: str, leg: LegResult, most_growth: float | None) -> str:
    """The method's `summary.txt`."""
    growth = leg.memory_mib.growth
    leaks = most_growth is not None and (growth is None or growth > most_growth)
    failure = leg.failure or (f"memory growth is not within {most_growth:g} MiB" if leaks else None)
    lines = [f"pytest-cbm-savings soak, {name} leg", *(f"{k}: {v}" for k, v in _leg_rows(leg).items())]
    return "\n".join([*lines, *([f"FAIL: {' '.join(failure.split())}", FAILED] if failure else [PASSED]), ""])
