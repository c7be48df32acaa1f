"""When a run looks at its results, and whether they are decided then. docs/intervals.md has the method."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from ..records import Looks, Pair
from ..settings import Settings
from ..spec.gates import GATES
from .charges import charged_pairs
from .gates import Gate, GateInputs, check_gates, gate_inputs
from .savings import Comparison, counts_of

# Pocock's error rate for each of that many equally spaced looks, which together err 5% of the time.
_ERROR_RATES = {2: 0.0294, 3: 0.0221, 4: 0.0182, 5: 0.0158}
MIN_QUESTIONS_PER_LOOK = 10


def place_in_order(question_id: str, seed: int) -> bytes:
    """A sort key. It does not depend on the other questions, nor on the order of the conditions."""
    return hashlib.sha256(f"questions:{seed}:{question_id}".encode()).digest()


def looks_for(question_ids: Collection[str], seed: int) -> Looks | None:
    """`None` if there are too few questions for a look before the end."""
    count = min(max(_ERROR_RATES), len(question_ids) // MIN_QUESTIONS_PER_LOOK)
    if count not in _ERROR_RATES:
        return None
    return Looks(
        order=tuple(sorted(question_ids, key=lambda name: place_in_order(name, seed))),
        after=tuple(len(question_ids) * number // count for number in range(1, count + 1)),
        error_rate=_ERROR_RATES[count],
    )


def is_decided(attempts: Sequence[Pair], settings: Settings, error_rate: float) -> bool:
    """Whether the intervals of one condition leave neither the direction nor a gate open."""
    if not direction_is_decided(attempts, settings.by_median, error_rate):
        return False
    return not settings.gates or _gates_are_decided(
        settings.gates, gate_inputs(attempts, settings.by_median, error_rate)
    )


def direction_is_decided(attempts: Sequence[Pair], by_median: bool, error_rate: float) -> bool:
    """It must be the same with failed attempts charged, and rest on every pair that counts."""

    def direction(pairs: Sequence[Pair]) -> int:
        tokens = Comparison.of(counts_of(pairs, "full_session", "tokens"), by_median, error_rate)
        if tokens.pairs < len(pairs) or not tokens.reduction_interval:
            return 0
        low, high = tokens.reduction_interval
        if low > 0:
            return 1
        return -1 if high < 0 else 0

    counted = [pair for pair in attempts if pair.counted]
    if not any(pair.graph.used_graph for pair in counted) or not (measured := direction(counted)):
        return False
    charged = charged_pairs(attempts)
    return not charged or direction(charged) == measured


def _gates_are_decided(thresholds: Mapping[str, float], inputs: GateInputs) -> bool:
    gates = check_gates(thresholds, inputs, on_bound=True)
    # No saving passes without the quality bar, so its own interval no longer matters.
    quality_is_lost = any(_is_lost(gate) for gate in gates if GATES[gate.name].subject == "quality")
    return all(
        gate.passed or _is_lost(gate) or (quality_is_lost and GATES[gate.name].subject == "savings")
        for gate in gates
    )


def _is_lost(gate: Gate) -> bool:
    """Whether even its favourable bound misses the threshold."""
    if not gate.interval:
        return False
    low, high = gate.interval
    return low > gate.threshold if gate.name.startswith("max-") else high < gate.threshold


def stops_after(conditions: Collection[Sequence[Pair]], looks: Looks, settings: Settings) -> int:
    """How many questions a run would ask, if these were each condition's pairs of the whole plan."""
    for questions in looks.after[:-1]:
        asked = set(looks.order[:questions])
        so_far = ([pair for pair in pairs if pair.question_id in asked] for pairs in conditions)
        if all(is_decided(pairs, settings, looks.error_rate) for pairs in so_far):
            return questions
    return looks.after[-1]
