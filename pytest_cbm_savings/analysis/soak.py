"""Growth and drift over one leg of a soak, after its warm-up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from ..records import Leg, TimedCall
from .latency import INDEX_TOOL, Timings, by_tool, timings_by_tool

# The share of a leg's time in which caches fill.
WARM_UP = 0.2
_FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Growth:
    start: float | None = None
    end: float | None = None
    growth: float | None = None


@dataclass(frozen=True)
class LegResult:
    """`tools` covers the time after the warm-up. `calls` and `errors` cover the whole leg."""

    failure: str | None
    seconds: float | None
    calls: int
    errors: int
    restarts: int | None
    memory_mib: Growth
    descriptors: Growth
    drift_pct: float | None
    tools: dict[str, Timings]


def _growth(values: Sequence[float | None], unit: int = 1) -> Growth:
    """Between the medians of the first and the last tenth, so that one spike is no leak."""
    known = [value / unit for value in values if value is not None]
    if len(known) < _FEWEST_SAMPLES:
        return Growth()
    tenth = max(1, len(known) // 10)
    start, end = median(known[:tenth]), median(known[-tenth:])
    return Growth(start, end, end - start)


def _drift(calls: Sequence[TimedCall]) -> float | None:
    """Each tool's median in the last third against the first, and of those the median."""
    ratios = []
    for own in by_tool(call for call in calls if call.error is None and call.tool != INDEX_TOOL).values():
        durations, third = [call.duration_ms for call in own], len(own) // 3
        if third and (early := median(durations[:third])):
            ratios.append(median(durations[-third:]) / early)
    return 100 * median(ratios) - 100 if ratios else None


def leg_of(leg: Leg) -> LegResult:
    began = leg.samples[0].timestamp if leg.samples else 0
    # The work ends with the last query. Idle time follows, and in the script a crash test that indexes.
    work = [call for call in leg.calls if call.tool != INDEX_TOOL] or leg.calls
    ended = max((call.timestamp + call.duration_ms / 1000 for call in work), default=began)
    warm = began + WARM_UP * (ended - began)
    # A new daemon starts with empty caches, so a change across a restart would hide a leak.
    uptimes = [sample.uptime_s for sample in leg.samples if sample.uptime_s is not None]
    one_daemon = all(earlier <= later for earlier, later in pairwise(uptimes))
    samples = [sample for sample in leg.samples if one_daemon and sample.timestamp >= warm]
    calls = [call for call in leg.calls if leg.samples and call.timestamp >= warm]
    return LegResult(
        failure=leg.finish.failure
        or (None if leg.calls and leg.samples else "it has no calls or no samples"),
        seconds=max(0, ended - began) if leg.samples else None,
        calls=len(leg.calls),
        errors=sum(call.error is not None for call in leg.calls),
        restarts=leg.finish.restarts,
        memory_mib=_growth([sample.rss_bytes for sample in samples], 2**20),
        descriptors=_growth([sample.fd_count for sample in samples]),
        drift_pct=_drift(calls) if one_daemon else None,
        tools=timings_by_tool(calls),
    )
