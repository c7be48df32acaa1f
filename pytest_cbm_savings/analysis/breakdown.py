"""Where the tokens went. Whatever enters the context is paid for again in each later request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..records import Pair, Side, Split, Step

# Only used to tell whether a reply's reasoning came back as input.
_CHARACTERS_PER_TOKEN = 4
# No tool can have these names.
_FIXED, _OUTPUT, _OTHER = " fixed", " output", " other"


def split_of(steps: Sequence[Step], total: int | None) -> Split | None:
    """`None` unless every request has its counts, and together they fit in the session's `total`."""
    if (
        not steps
        or total is None
        or any(None in (s.usage.input_tokens, s.usage.output_tokens) for s in steps)
    ):
        return None
    context = tuple(step.usage.input_tokens or 0 for step in steps)
    held: dict[str, int] = {_FIXED: context[0]}
    spent = Counter(held)
    for step, before, after in zip(steps, context, context[1:], strict=False):
        if after < before:
            # The client dropped or summarised messages, which spares the prompt and the schemas.
            fixed = min(held.pop(_FIXED), after)
            held = _shares(after - fixed, held) | {_FIXED: fixed}
        else:
            for name, tokens in _growth(step, after - before).items():
                held[name] = held.get(name, 0) + tokens
        spent.update(held)
    spent[_OUTPUT] += sum(step.usage.output_tokens or 0 for step in steps)
    if (unseen := total - spent.total()) < 0:
        return None
    fixed, output, other = (spent.pop(name, 0) for name in (_FIXED, _OUTPUT, _OTHER))
    return Split(context, fixed, dict(sorted(spent.items())), output, other + unseen)


def _growth(step: Step, tokens: int) -> dict[str, int]:
    """What the context gained after this step: the reply, then its tools' results or else a new prompt."""
    written, expected = step.usage.output_tokens or 0, sum(step.results.values()) / _CHARACTERS_PER_TOKEN
    kept = [written, written - (step.usage.reasoning_tokens or 0)]
    # More tokens than characters are reasoning that the server did not itemise.
    if step.shown is not None and min(kept) > step.shown:
        kept.append(step.shown // _CHARACTERS_PER_TOKEN)
    possible = [count for count in kept if count <= tokens] or [max(0, tokens - round(expected))]
    reply = min(possible, key=lambda count: abs(tokens - count - expected))
    # An empty result still has a message around it.
    sizes = {tool: characters + 1 for tool, characters in step.results.items()}
    return _shares(tokens - reply, sizes) | {_OUTPUT: reply}


def _shares(tokens: int, weights: dict[str, int]) -> dict[str, int]:
    """Whole numbers that add up to `tokens`."""
    if not (whole := sum(weights.values())):
        return {_OTHER: tokens}
    shares, so_far, given = {}, 0, 0
    for name, weight in weights.items():
        so_far += weight
        shares[name] = tokens * so_far // whole - given
        given += shares[name]
    return shares


@dataclass(frozen=True)
class Spending:
    """One condition's tokens. `results` is by tool, the dearest first."""

    total: int
    requests: int
    fixed: int
    results: dict[str, int]
    output: int
    other: int


@dataclass(frozen=True)
class Breakdown:
    """Over the pairs in which both sides have a split."""

    pairs: int
    graph: Spending
    baseline: Spending


def breakdown_of(pairs: Sequence[Pair]) -> Breakdown | None:
    known = [pair for pair in pairs if pair.graph.split and pair.baseline.split]
    if not known:
        return None
    return Breakdown(len(known), graph=_spending(known, "graph"), baseline=_spending(known, "baseline"))


def _spending(pairs: Sequence[Pair], side: Side) -> Spending:
    splits = [split for pair in pairs if (split := pair.sessions[side].split)]
    results: Counter[str] = Counter()
    for split in splits:
        results.update(split.results)
    fixed, output, other = (sum(getattr(s, name) for s in splits) for name in ("fixed", "output", "other"))
    requests = sum(len(split.context) for split in splits)
    total = fixed + results.total() + output + other
    return Spending(total, requests, fixed, dict(results.most_common()), output, other)
