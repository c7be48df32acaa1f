"""Gates. Anything that leaves a gate's question open fails it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..spec.settings import SAVINGS_GATES
from .quality import Quality
from .savings import Comparison, WindowSavings

QUALITY_GATES = ("min-graph-quality", "max-quality-drop")


@dataclass(frozen=True)
class Gate:
    """`reason` says why it failed."""

    name: str
    threshold: float
    value: float | None
    passed: bool
    reason: str | None


@dataclass(frozen=True)
class Evidence:
    """`incomplete` says why the pairs are not a fair sample of the plan, if they are not."""

    pairs: int
    quality: Quality
    full_session: WindowSavings
    incomplete: str | None

    @property
    def graph_never_called(self) -> bool:
        return not self.full_session.with_graph_calls.pairs


def judge(thresholds: Mapping[str, float], evidence: Evidence) -> list[Gate]:
    gates: list[Gate] = []
    for name in (*QUALITY_GATES, *SAVINGS_GATES, "min-pairs"):
        if name in thresholds:
            value, obstacle = _measure(name, evidence, gates)
            threshold = thresholds[name]
            reason = evidence.incomplete or obstacle or _miss(name, value, threshold)
            gates.append(Gate(name, threshold, value, reason is None, reason))
    return gates


def _miss(name: str, value: float | None, threshold: float) -> str | None:
    if value is None:
        return "there is no data"
    if name.startswith("max-"):
        return "it is above the threshold" if value > threshold else None
    return "it is below the threshold" if value < threshold else None


def _measure(name: str, evidence: Evidence, earlier: list[Gate]) -> tuple[float | None, str | None]:
    """The gate's value, and anything that fails the gate whatever that value is."""
    quality = evidence.quality
    match name:
        case "min-graph-quality":
            return quality.graph.mean, _ungraded(quality.graph.ungraded)
        case "max-quality-drop":
            drop = None if quality.difference.mean is None else 0.0 - quality.difference.mean
            return drop, _ungraded(quality.graph.ungraded + quality.baseline.ungraded)
        case "min-pairs":
            return evidence.pairs, None
    window = evidence.full_session
    comparison = getattr(window, SAVINGS_GATES[name])
    return comparison.reduction_pct, _savings_obstacle(comparison, evidence, earlier)


def _ungraded(count: int) -> str | None:
    return f"{count} {'answer is' if count == 1 else 'answers are'} ungraded" if count else None


def quality_obstacle(gates: list[Gate]) -> str | None:
    """Why no saving may be claimed on the strength of these gates, or `None` if the quality bar is met."""
    if not any(gate.name == "min-graph-quality" for gate in gates):
        return "no min-graph-quality gate is set"
    failed = (gate for gate in gates if gate.name in QUALITY_GATES and not gate.passed)
    return next((f"{gate.name} failed" for gate in failed), None)


def _savings_obstacle(comparison: Comparison, evidence: Evidence, earlier: list[Gate]) -> str | None:
    if not comparison.pairs:
        return "there is no data"
    if obstacle := quality_obstacle(earlier):
        return obstacle
    if evidence.graph_never_called:
        return "the graph was never called"
    if comparison.pairs < evidence.pairs:
        return f"only {comparison.pairs} of {evidence.pairs} pairs report this on both sides"
    return None
