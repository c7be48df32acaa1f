"""CBM's latency and stability as one result, with its gates. No saving depends on it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..records import Performance, PerformanceSetup
from ..spec.gates import gates_about
from .gates import Gate, Reading, gate_on
from .latency import INDEX_TOOL, LatencyResult, latency_of
from .soak import LegResult, leg_of


@dataclass(frozen=True)
class PerformanceResult:
    """`failure` says why the measurement does not stand, if it does not."""

    setup: PerformanceSetup
    failure: str | None
    latency: LatencyResult | None
    soak: dict[str, LegResult]


@dataclass(frozen=True)
class PerformanceSummary:
    """The `summary.json` of a run that measured nothing else."""

    performance: PerformanceResult
    gates: list[Gate]

    @property
    def fails(self) -> bool:
        return bool(self.performance.failure) or not all(gate.passed for gate in self.gates)


def performance_of(found: Performance) -> PerformanceResult:
    latency = latency_of(found.latency) if found.latency else None
    legs = {name: leg_of(leg) for name, leg in found.legs.items()}
    failures = [f"the latency run failed: {latency.failure}"] if latency and latency.failure else []
    failures += [f"the {name} leg failed: {leg.failure}" for name, leg in legs.items() if leg.failure]
    return PerformanceResult(found.setup, next(iter(failures), None), latency, legs)


def summarise_performance(found: Performance) -> PerformanceSummary:
    result = performance_of(found)
    return PerformanceSummary(result, performance_gates(found.setup.gates, result))


def errors_and_calls(result: PerformanceResult) -> tuple[int, int]:
    """Without the warm-up rounds."""
    latency, legs = result.latency, result.soak.values()
    counted = [*latency.cold.values(), *latency.warm.values()] if latency else []
    return (
        sum(timings.errors for timings in counted) + sum(leg.errors for leg in legs),
        sum(timings.count for timings in counted) + sum(leg.calls for leg in legs),
    )


def _worst(values: Iterable[float | None]) -> float | None:
    """Unknown if any is, since that one could be the worst."""
    listed = list(values)
    return None if None in listed else max(filter(None, listed), default=0 if listed else None)


def _value(name: str, result: PerformanceResult | None, cold_seconds: Sequence[float]) -> float | None:
    latency, legs = (result.latency, list(result.soak.values())) if result else (None, [])
    if name == "max-index-seconds":
        own = [run for run in latency.indexes if run.step == "cold"] if latency else []
        return _worst([None if run.error else run.seconds for run in own] or cold_seconds)
    if name == "max-memory-growth":
        return _worst(leg.memory_mib.growth for leg in legs)
    if name == "max-p95-ms":
        # The script's durations include its own start-ups of Python.
        timed = [leg.tools for leg in legs] if result and result.setup.soak == "plugin" else []
        timed += [latency.warm] if latency else []
        return _worst(t.p95_ms for tools in timed for tool, t in tools.items() if tool != INDEX_TOOL)
    errors, calls = errors_and_calls(result) if result else (0, 0)
    return 100 * errors / calls if calls else None


def performance_gates(
    thresholds: Mapping[str, float],
    result: PerformanceResult | None,
    cold_seconds: Sequence[float] = (),
    incomplete: str | None = None,
) -> list[Gate]:
    """`cold_seconds` are the preflight's, which stand in when there was no latency run."""
    obstacle = incomplete or ("the measurement failed" if result and result.failure else None)
    return [
        gate_on(name, thresholds[name], Reading(_value(name, result, cold_seconds), None, obstacle))
        for name in gates_about("performance")
        if name in thresholds
    ]
