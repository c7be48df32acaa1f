"""Query latency by tool, and CBM's own counters around it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..records import IndexRun, Latency, TimedCall

INDEX_TOOL = "index_repository"


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    """By nearest rank, so it is a duration that was really seen."""
    return ordered[-(-percent * len(ordered) // 100) - 1] if ordered else None


@dataclass(frozen=True)
class Timings:
    """Durations leave errors out, since those can be quick. The `cbm_` ones are from its log."""

    count: int
    errors: int
    zero_results: int
    p50_ms: float | None
    p95_ms: float | None
    max_ms: float | None
    cbm_p50_ms: float | None
    cbm_p95_ms: float | None

    @classmethod
    def of(cls, calls: Sequence[TimedCall]) -> Self:
        good = [call for call in calls if call.error is None]
        ours = sorted(call.duration_ms for call in good)
        logged = sorted(call.cbm_ms for call in good if call.cbm_ms is not None)
        # Percentiles of only some calls could not stand beside ours.
        logged = logged if len(logged) == len(ours) else []
        return cls(
            len(calls),
            len(calls) - len(good),
            sum(call.empty for call in good),
            *(percentile(ours, percent) for percent in (50, 95, 100)),
            *(percentile(logged, percent) for percent in (50, 95)),
        )


def by_tool(calls: Iterable[TimedCall]) -> dict[str, list[TimedCall]]:
    found: dict[str, list[TimedCall]] = {}
    for call in calls:
        found.setdefault(call.tool, []).append(call)
    return dict(sorted(found.items()))


def timings_by_tool(calls: Iterable[TimedCall]) -> dict[str, Timings]:
    return {tool: Timings.of(own) for tool, own in by_tool(calls).items()}


@dataclass(frozen=True)
class Counters:
    """After minus before. They are `attributed` to the workload if CBM counted exactly its calls."""

    attributed: bool
    queries: int | None
    errors: int | None
    total_us: int | None
    rss_bytes: int | None
    descriptors: int | None


@dataclass(frozen=True)
class LatencyResult:
    failure: str | None
    indexes: list[IndexRun]
    cold: dict[str, Timings]
    warm: dict[str, Timings]
    warm_up_calls: int
    first_errors: dict[str, str]
    counters: Counters | None


def _counters(before: dict[str, Any], after: dict[str, Any], calls: int) -> Counters:
    def change(key: str) -> int | None:
        return int(after[key] - before[key]) if type(before.get(key)) is type(after.get(key)) is int else None

    keys = ("query_count", "query_errors", "query_total_us", "rss_bytes", "fd_count")
    return Counters(
        before.get("pid") == after.get("pid") and change("query_count") == calls, *map(change, keys)
    )


def latency_of(found: Latency) -> LatencyResult:
    calls = found.calls
    return LatencyResult(
        failure=found.finish.failure,
        indexes=list(found.indexes),
        cold=timings_by_tool(call for call in calls if call.phase == "cold"),
        warm=timings_by_tool(call for call in calls if call.phase == "warm"),
        warm_up_calls=sum(call.phase == "warm-up" for call in calls),
        first_errors={call.tool: call.error for call in reversed(calls) if call.error},
        counters=_counters(found.before, found.after, len(calls)) if found.before and found.after else None,
    )
