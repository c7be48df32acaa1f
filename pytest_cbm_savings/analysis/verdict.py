"""The sentences that lead every report. Only this module may say "saves"."""

from dataclasses import dataclass
from typing import Literal

from ..spec.gates import GATES
from .gates import Gate, GateInputs, quality_obstacle, ungraded
from .intervals import MIN_QUESTIONS, Interval
from .savings import Comparison
from .scope import Scope

Kind = Literal["no_data", "cannot_tell", "saves", "fewer_tokens", "more_tokens"]
Held = Literal["held", "not_held", "not_established"]

_DEMONSTRATION = (
    "This is a demonstration: a stand-in ran in CBM's place, so nothing here shows whether CBM lowers or "
    "raises token use."
)
_NEVER_CALLED = "No session called the graph with success."


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    text: str
    quality: Held


def verdict_on(scope: Scope, inputs: GateInputs, gates: list[Gate], flagged: int) -> Verdict:
    """`flagged` counts the pairs on which the judge was inconsistent."""
    held, on_quality = _on_quality(inputs, gates)
    kind, on_tokens = _on_tokens(scope, inputs, held)
    sentences = []
    if scope.stand_in:
        sentences.append(_DEMONSTRATION if len(scope.conditions) == 1 else _demonstration_of(scope.condition))
    if inputs.graph_never_called:
        sentences.append(_NEVER_CALLED)
    if not scope.stand_in:
        sentences += filter(None, [on_tokens, _on_cost(inputs)])
    elif kind == "no_data":
        sentences.append(on_tokens)
    if inputs.pairs:
        sentences.append(on_quality)
    if flagged:
        sentences.append(f"The judge was inconsistent on {flagged} of {inputs.pairs} pairs.")
    return Verdict(kind, " ".join(sentences), held)


def _demonstration_of(condition: str) -> str:
    return _DEMONSTRATION.replace("a demonstration", f"a demonstration of {condition}")


def size(percent: float) -> str:
    if abs(percent) < 0.05:
        return "under 0.1%"
    return f"{abs(percent):,.{0 if abs(percent) >= 100 else 1}f}%"


def change(reduction: float, *, of_cost: bool = False) -> str:
    """A reduction in words, as in "158% more"."""
    down, up, same = ("lower", "higher", "the same") if of_cost else ("fewer", "more", "as many")
    return f"{size(reduction)} {down if reduction > 0 else up}" if reduction else same


def _within(interval: Interval) -> str:
    """For an interval that lies on one side of no change."""
    return f"(95% interval {' to '.join(map(size, sorted(interval, key=abs)))})"


def _on_cost(inputs: GateInputs) -> str | None:
    # Cached input is cheap and output is dear, so cost can go the other way.
    cost = inputs.full_session.cost
    if cost.reduction_pct is None or cost.pairs != inputs.full_session.tokens.pairs:
        return None
    measured, interval = change(cost.reduction_pct, of_cost=True), cost.reduction_interval
    if not interval:
        doubt = "with no interval"
    elif interval[0] <= 0 <= interval[1]:
        low, high = (change(bound, of_cost=True) for bound in interval)
        doubt = f"with a 95% interval from {high} to {low}"
    elif interval[0] > 0 and inputs.charged and not _holds(inputs.charged.cost, cost.pairs):
        doubt = "but not clearly once failed attempts are charged"
    else:
        return f"Cost as billed was {measured} {_within(interval)}."
    return f"Whether cost changes is open: as billed it was {measured}, {doubt}."


def _holds(charged: Comparison, pairs: int) -> bool:
    """Whether a reduction is still shown with the failed and repeated attempts."""
    return charged.pairs >= pairs and bool(charged.reduction_interval and charged.reduction_interval[0] > 0)


def _subject(scope: Scope) -> str:
    subject = f"the server {scope.server} (not CBM)" if scope.server else "CBM"
    return f"{subject} as {scope.condition}" if len(scope.conditions) > 1 else subject


def _on_tokens(scope: Scope, inputs: GateInputs, held: Held) -> tuple[Kind, str]:
    tokens = inputs.full_session.tokens
    if tokens.reduction_pct is None:
        cause = "no pair has token counts to compare" if inputs.pairs else "no pair was validly measured"
        return "no_data", f"No result: {'the baseline used no tokens' if tokens.pairs else cause}."

    subject = _subject(scope)
    user = "the probe (not a model)" if scope.probe else "the agent"
    planned = scope.planned_pairs
    sample = f"{tokens.pairs:,} of {planned:,}" if tokens.pairs < planned else f"{planned:,}"
    noun = "pair" if planned == 1 else "pairs"
    over = f"{'at the median of' if scope.by_median else 'over'} {sample} {noun}"
    used = f"used {change(tokens.reduction_pct)} tokens {over}"
    # As installed, a session that ignores the graph is what a team would pay for.
    ignoring_counts = scope.profile == "installed"
    if doubt := _doubt(tokens, inputs, ignoring_counts):
        return (
            "cannot_tell",
            f"The data cannot tell whether {subject} lowers token use. {user.capitalize()} {used}{doubt}.",
        )

    assert tokens.reduction_interval
    interval = _within(tokens.reduction_interval)
    measured = f"With {subject}, {user} {used} {interval}."
    calling = inputs.full_session.with_graph_calls.pairs
    if tokens.reduction_pct < 0:
        return "more_tokens", measured
    if tokens.pairs < inputs.pairs:
        return "fewer_tokens", f"{measured} The other pairs have no token counts."
    few_called = (
        f" Only {calling:,} of them made a graph call that succeeded." if 2 * calling < tokens.pairs else ""
    )
    if held != "held" or (few_called and not ignoring_counts):
        return "fewer_tokens", measured + few_called
    saves = f"For {user}, {subject} saves {size(tokens.reduction_pct)} of tokens {over} {interval}."
    return "saves", saves + few_called


def _doubt(tokens: Comparison, inputs: GateInputs, ignoring_counts: bool) -> str | None:
    """The end of the sentence that gives the figure, if the figure settles nothing."""
    if tokens.questions < MIN_QUESTIONS:
        return f", but an interval needs {MIN_QUESTIONS} questions, not {tokens.questions}"
    if not tokens.reduction_interval:
        return ", but these counts give no interval"
    low, high = tokens.reduction_interval
    if low <= 0 <= high:
        return f", with a 95% interval from {change(high)} to {change(low)}"
    if inputs.graph_never_called and not (ignoring_counts and high < 0):
        return ", without the graph's help"
    if low > 0 and inputs.charged and not _holds(charged := inputs.charged.tokens, tokens.pairs):
        if charged.pairs < tokens.pairs or charged.reduction_pct is None:
            return ", but an attempt that failed has no token count"
        return (
            ". No saving is established once failed and repeated attempts are charged "
            f"({change(charged.reduction_pct)})"
        )
    return None


def _on_quality(inputs: GateInputs, gates: list[Gate]) -> tuple[Held, str]:
    graph, baseline, difference = inputs.quality.graph, inputs.quality.baseline, inputs.quality.difference
    unknown = "Answer quality is not established"
    if graph.mean is None:
        return "not_established", f"{unknown}: no graph answer is graded."
    scores = _scores(baseline.mean, graph.mean)
    own = [gate for gate in gates if GATES[gate.name].subject == "quality"]
    fell = bool(difference.interval and difference.interval[1] < 0)
    bar = next((gate.threshold for gate in own if gate.name == "min-graph-quality"), None)
    obstacle = quality_obstacle(gates) or ("the quality bar is 0" if not bar else None)
    if open_question := inputs.incomplete or ungraded(graph.ungraded):
        return "not_established", f"{unknown} {scores}: {open_question}."
    if missed := next((gate.name for gate in own if _estimate_misses(gate)), None):
        return "not_held", f"Answer quality did not hold {scores}: {missed} failed."
    if obstacle and fell:
        return "not_held", f"Answer quality fell {scores}."
    if obstacle:
        return "not_established", f"{unknown} {scores}: {obstacle}."
    # Keywords show only that words occur.
    by_keywords = graph.by_keywords or baseline.by_keywords
    if fell:
        return (
            "held",
            f"Answer quality fell {scores}, but meets the bar{' by keywords' if by_keywords else ''}.",
        )
    if by_keywords:
        return "held", f"The answers meet the quality bar by keywords {scores}."
    sure = all(gate.interval and not gate.spans_threshold for gate in own)
    return "held", f"Answer quality held{'' if sure else ' on these questions'} {scores}."


def _scores(baseline: float | None, graph: float) -> str:
    # Enough digits that two different means do not look the same.
    digits = next((n for n in range(2, 7) if round(graph, n) != round(baseline or 0, n)), 2)
    shown = "ungraded" if baseline is None else f"{baseline:.{digits}f}"
    return f"(baseline {shown}, graph {graph:.{digits}f})"


def _estimate_misses(gate: Gate) -> bool:
    if gate.estimate is None:
        return False
    return gate.estimate > gate.threshold if gate.name.startswith("max-") else gate.estimate < gate.threshold
