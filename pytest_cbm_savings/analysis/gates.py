"""Gates. Anything that leaves a gate's question open fails it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..records import ERROR_RATE, Pair
from ..spec.gates import GATES, gates_about
from .charges import charged_pairs
from .intervals import MIN_QUESTIONS, Interval, best_quality_bounds, negated
from .precision import questions_for_quality
from .quality import Quality, quality_of
from .savings import Comparison, Savings, WindowSavings, savings_of, window_savings


@dataclass(frozen=True)
class Reading:
    """What a gate is about. An `obstacle` fails the gate whatever the figures are."""

    estimate: float | None
    interval: Interval | None = None
    obstacle: str | None = None


@dataclass(frozen=True)
class Gate:
    """`value` is what was held to the threshold: the estimate, or the bound. `reason` says why it failed."""

    name: str
    threshold: float
    value: float | None
    passed: bool
    reason: str | None
    estimate: float | None = None
    interval: Interval | None = None
    on_bound: bool = False
    spans_threshold: bool = False


@dataclass(frozen=True)
class GateInputs:
    """`incomplete` says why the pairs are not a fair sample of the plan, if they are not."""

    pairs: int
    quality: Quality
    full_session: WindowSavings
    incomplete: str | None
    # With each condition's failed and repeated attempts, if there were any.
    charged: Savings | None = None

    @property
    def graph_never_called(self) -> bool:
        return bool(self.full_session.pairs) and not self.full_session.with_graph_calls.pairs


def gate_inputs(
    attempts: Sequence[Pair], by_median: bool, error_rate: float, incomplete: str | None = None
) -> GateInputs:
    counted, charged = [pair for pair in attempts if pair.counted], charged_pairs(attempts)
    return GateInputs(
        pairs=len(counted),
        quality=quality_of(counted, error_rate),
        full_session=window_savings(counted, "full_session", by_median, error_rate),
        incomplete=incomplete,
        charged=savings_of(charged, "full_session", by_median, error_rate) if charged else None,
    )


def gate_on(name: str, threshold: float, reading: Reading, on_bound: bool = False) -> Gate:
    estimate, interval, is_ceiling = reading.estimate, reading.interval, name.startswith("max-")

    def meets(value: float) -> bool:
        return value <= threshold if is_ceiling else value >= threshold

    value = _unfavourable_bound(interval, is_ceiling) if on_bound else estimate
    miss: str | None
    if estimate is None:
        miss = "there is no data"
    elif value is None:
        miss = "there is no interval to take a bound from"
    else:
        miss = None if meets(value) else f"it is {'above' if is_ceiling else 'below'} the threshold"
    reason = reading.obstacle or miss
    spans = interval is not None and meets(interval[0]) != meets(interval[1])
    return Gate(name, threshold, value, reason is None, reason, estimate, interval, on_bound, spans)


def _unfavourable_bound(interval: Interval | None, is_ceiling: bool) -> float | None:
    if not interval:
        return None
    low, high = interval
    return high if is_ceiling else low


def check_gates(thresholds: Mapping[str, float], inputs: GateInputs, on_bound: bool) -> list[Gate]:
    gates: list[Gate] = []
    for name, spec in gates_about("quality", "savings", "pairs").items():
        if name not in thresholds:
            continue
        found = _reading(name, inputs, gates)
        found = replace(found, obstacle=inputs.incomplete or found.obstacle)
        gate = gate_on(name, thresholds[name], found, on_bound and spec.subject != "pairs")
        if spec.measure and inputs.charged:
            measure: Comparison = getattr(inputs.charged, spec.measure)
            unknown = "one of them has no count" if measure.pairs < inputs.pairs else None
            charged = Reading(measure.reduction_pct, measure.reduction_interval, unknown)
            gate = also_when_charged(gate, gate_on(name, gate.threshold, charged, on_bound))
        gates.append(gate)
    return gates


def check_gates_at_a_look(thresholds: Mapping[str, float], inputs: GateInputs, on_bound: bool) -> list[Gate]:
    """For a run that stopped early, and so has estimates that may flatter. A gate must pass on its bound too.

    Its own gates do, or it would not have stopped. Later thresholds and later grades may not.
    """
    gates, on_bounds = check_gates(thresholds, inputs, on_bound), check_gates(thresholds, inputs, True)
    reason = "the run settled on other gates or grades, and stopped before this was decided"
    return [
        replace(gate, passed=False, reason=reason) if gate.passed and not sure.passed else gate
        for gate, sure in zip(gates, on_bounds, strict=True)
    ]


def also_when_charged(gate: Gate, charged: Gate) -> Gate:
    """A gate that passes must also pass as `charged`, which includes the failed and repeated attempts."""
    if charged.passed or not gate.passed:
        return gate
    value = "" if charged.value is None else f" ({charged.value:,.1f})"
    reason = f"with failed and repeated attempts charged{value}, {charged.reason}"
    return replace(gate, passed=False, reason=reason)


def _reading(name: str, inputs: GateInputs, earlier: list[Gate]) -> Reading:
    graph, baseline, difference = inputs.quality.graph, inputs.quality.baseline, inputs.quality.difference
    match name:
        case "min-graph-quality":
            return Reading(graph.mean, graph.interval, ungraded(graph.ungraded))
        case "max-quality-drop":
            return drop_in(difference.mean, difference.interval, ungraded(graph.ungraded + baseline.ungraded))
        case "min-pairs":
            return Reading(inputs.pairs)
    measure: Comparison = getattr(inputs.full_session, str(GATES[name].measure))
    return Reading(
        measure.reduction_pct, measure.reduction_interval, _savings_obstacle(measure, inputs, earlier)
    )


def drop_in(change: float | None, interval: Interval | None, obstacle: str | None) -> Reading:
    return Reading(None if change is None else 0.0 - change, negated(interval), obstacle)


def ungraded(count: int) -> str | None:
    return f"{count} {'answer is' if count == 1 else 'answers are'} ungraded" if count else None


def quality_obstacle(gates: list[Gate]) -> str | None:
    """Why no saving may be claimed on the strength of these gates, or `None` if the quality bar is met."""
    if not any(gate.name == "min-graph-quality" for gate in gates):
        return "no min-graph-quality gate is set"
    failed = (gate for gate in gates if GATES[gate.name].subject == "quality" and not gate.passed)
    return next((f"{gate.name} failed" for gate in failed), None)


def _savings_obstacle(comparison: Comparison, inputs: GateInputs, earlier: list[Gate]) -> str | None:
    if not comparison.pairs:
        return "there is no data"
    if obstacle := quality_obstacle(earlier):
        return obstacle
    if inputs.graph_never_called:
        return "the graph was never called with success"
    if comparison.pairs < inputs.pairs:
        return f"only {comparison.pairs} of {inputs.pairs} pairs report this on both sides"
    return None


def hopeless_gates(
    thresholds: Mapping[str, float],
    on_bound: bool,
    questions: int,
    pairs: int,
    error_rate: float = ERROR_RATE,
) -> Iterator[tuple[str, str]]:
    """The gates that no outcome of a plan of this size could pass, each with the reason."""
    best = best_quality_bounds(questions, 1, error_rate) if on_bound else None
    few = f"it is on the bound, and {questions} questions"
    for name, threshold in thresholds.items():
        if name == "min-pairs":
            if threshold > pairs:
                yield name, f"the plan has only {pairs}. Add questions or replicates, or lower it"
        elif not on_bound or name not in gates_about("quality", "savings"):
            continue
        elif not best:
            yield (
                name,
                f"it is on the bound, and an interval needs {MIN_QUESTIONS} questions, not {questions}",
            )
        elif name == "min-graph-quality" and threshold > best[0]:
            needed = questions_for_quality(threshold, [1], error_rate)
            advice = f"It needs {needed:,} questions or more" if needed else "No bound reaches 1"
            yield name, f"{few} that all pass have a lower bound of {best[0]:.3f}. {advice}"
        elif name == "max-quality-drop" and threshold < -best[1]:
            yield name, f"{few} cannot bound the drop below {-best[1]:.3f}"
        elif GATES[name].subject == "savings" and threshold == 100:
            yield name, "no bound reaches 100"
