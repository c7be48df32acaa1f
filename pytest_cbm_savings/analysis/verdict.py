"""The sentence that leads every report. Only this module may say "saves"."""

from dataclasses import dataclass
from typing import Literal

from ..spec.gates import GATES
from .gates import Gate, GateInputs, quality_obstacle, ungraded
from .intervals import MIN_QUESTIONS
from .savings import Comparison, WindowSavings
from .scope import Scope

Kind = Literal["no_data", "cannot_tell", "saves", "fewer_tokens", "more_tokens"]
Held = Literal["held", "not_held", "not_established"]


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    text: str
    quality: Held


def verdict_on(scope: Scope, inputs: GateInputs, gates: list[Gate], flagged: int) -> Verdict:
    """`flagged` counts the pairs on which the judge was inconsistent."""
    held, on_quality = _on_quality(inputs, gates)
    if flagged:
        on_quality += f", by a judge that was inconsistent on {flagged} of {inputs.pairs} pairs"
    kind, on_tokens = _on_tokens(scope, inputs, held)
    if not inputs.pairs:
        return Verdict(kind, f"{on_tokens}.", held)
    return Verdict(kind, f"{on_tokens}{_on_cost(inputs.full_session)}; {on_quality}.", held)


def size(percent: float) -> str:
    return f"{abs(percent):,.1f}%" if abs(percent) >= 0.05 else "under 0.1%"


def _change(reduction: float) -> str:
    return f"{size(reduction)} {'fewer' if reduction > 0 else 'more'}" if reduction else "as many"


def _on_cost(window: WindowSavings) -> str:
    # Cached input is cheap and output is dear, so cost can go the other way.
    if (cost := window.cost.reduction_pct) is None or window.cost.pairs != window.tokens.pairs:
        return ""
    change = f"{size(cost)} {'lower' if cost > 0 else 'higher'}" if cost else "the same"
    return f"; cost as billed was {change}"


def _subject(scope: Scope) -> str:
    subject = "CBM"
    if scope.server:
        subject = f"the server {scope.server} (not CBM)"
    elif scope.stand_in:
        subject = "the stand-in (not CBM)"
    return f"{subject} as {scope.condition}" if len(scope.conditions) > 1 else subject


def _on_tokens(scope: Scope, inputs: GateInputs, held: Held) -> tuple[Kind, str]:
    tokens = inputs.full_session.tokens
    if tokens.reduction_pct is None:
        cause = "no pair has token counts to compare" if inputs.pairs else "no pair was validly measured"
        return "no_data", f"No result: {'the baseline used no tokens' if tokens.pairs else cause}"

    subject = _subject(scope)
    user = "the probe (not a model)" if scope.probe else "the agent"
    planned = scope.planned_pairs
    sample = f"{tokens.pairs:,} of {planned:,}" if tokens.pairs < planned else f"{planned:,}"
    noun = "pair" if planned == 1 else "pairs"
    over = f"{'at the median of' if scope.by_median else 'over'} {sample} {noun}"
    used = f"used {_change(tokens.reduction_pct)} tokens {over}"
    if doubt := _doubt(tokens, inputs):
        return (
            "cannot_tell",
            f"The data cannot tell whether {subject} lowers token use: {user} {used}, {doubt}",
        )

    assert tokens.reduction_interval
    interval = f"(95% interval {' to '.join(map(size, sorted(tokens.reduction_interval, key=abs)))})"
    if tokens.reduction_pct < 0:
        return "more_tokens", f"{subject[0].upper()}{subject[1:]} costs more: {user} {used} {interval}"
    if tokens.pairs < inputs.pairs:
        interval += ", and the other pairs have no token counts"
    elif 2 * (calling := inputs.full_session.with_graph_calls.pairs) < tokens.pairs:
        interval += f", but only {calling:,} of them made a graph call that succeeded"
    elif held == "held":
        return (
            "saves",
            f"For {user}, {subject} saves {size(tokens.reduction_pct)} of tokens {over} {interval}",
        )
    return "fewer_tokens", f"With {subject}, {user} {used} {interval}"


def _doubt(tokens: Comparison, inputs: GateInputs) -> str | None:
    if inputs.graph_never_called:
        return "but the graph was never called with success"
    if tokens.questions < MIN_QUESTIONS:
        return f"but an interval needs {MIN_QUESTIONS} questions, not {tokens.questions}"
    if not tokens.reduction_interval:
        return "but these counts give no interval"
    low, high = tokens.reduction_interval
    if low <= 0 <= high:
        return f"with a 95% interval from {_change(low)} to {_change(high)}"
    if low > 0 and inputs.charged:
        return _doubt_when_charged(inputs.charged.tokens, tokens.pairs)
    return None


def _doubt_when_charged(charged: Comparison, pairs: int) -> str | None:
    if charged.pairs < pairs or charged.reduction_pct is None:
        return "but an attempt that failed has no token count"
    if charged.reduction_interval and charged.reduction_interval[0] > 0:
        return None
    return (
        "but no saving is established once failed and repeated attempts are charged "
        f"({_change(charged.reduction_pct)})"
    )


def _on_quality(inputs: GateInputs, gates: list[Gate]) -> tuple[Held, str]:
    graph, baseline, difference = inputs.quality.graph, inputs.quality.baseline, inputs.quality.difference
    if graph.mean is None:
        return "not_established", "quality not established: no graph answer is graded"
    # Enough digits that two different means do not look the same.
    digits = next((n for n in range(2, 7) if round(graph.mean, n) != round(baseline.mean or 0, n)), 2)
    scores = (
        f"{graph.mean:.{digits}f} against {'N/A' if baseline.mean is None else f'{baseline.mean:.{digits}f}'}"
    )
    own = [gate for gate in gates if GATES[gate.name].subject == "quality"]
    fell = bool(difference.interval and difference.interval[1] < 0)
    bar = next((gate.threshold for gate in own if gate.name == "min-graph-quality"), None)
    obstacle = quality_obstacle(gates) or ("the quality bar is 0" if not bar else None)
    if open_question := inputs.incomplete or ungraded(graph.ungraded):
        return "not_established", f"quality not established ({scores}): {open_question}"
    if missed := next((gate.name for gate in own if _estimate_misses(gate)), None):
        return "not_held", f"quality did not hold ({scores}): {missed} failed"
    if obstacle and fell:
        return "not_held", f"quality fell ({scores})"
    if obstacle:
        return "not_established", f"quality not established ({scores}): {obstacle}"
    # Keywords show only that words occur.
    by_keywords = graph.by_keywords or baseline.by_keywords
    if fell:
        return "held", f"quality fell ({scores}), but meets the bar{' by keywords' if by_keywords else ''}"
    if by_keywords:
        return "held", f"the answers meet the quality bar by keywords ({scores})"
    sure = all(gate.interval and not gate.spans_threshold for gate in own)
    return "held", f"quality held{'' if sure else ' on these questions'} ({scores})"


def _estimate_misses(gate: Gate) -> bool:
    if gate.estimate is None:
        return False
    return gate.estimate > gate.threshold if gate.name.startswith("max-") else gate.estimate < gate.threshold
