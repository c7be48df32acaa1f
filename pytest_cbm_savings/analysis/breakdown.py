"""Where the tokens went. Whatever enters the context is paid for again in each later request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..records import Pair, Side, Split, Step
from ..records.usage import LOADING

# Only used to tell whether a reply's reasoning came back as input, and for hook text in a first request.
_CHARACTERS_PER_TOKEN = 4
# No tool can have these names.
_FIXED, _OUTPUT, _OTHER, _HOOKS = " fixed", " output", " other", " hooks"


def split_of(steps: Sequence[Step], total: int | None) -> Split | None:
    """`None` unless every request has its counts, and together they fit in the session's `total`."""
    if (
        not steps
        or total is None
        or any(None in (s.usage.input_tokens, s.usage.output_tokens) for s in steps)
    ):
        return None
    threads: dict[str, list[Step]] = {}
    for step in steps:
        threads.setdefault(step.thread, []).append(step)
    spent: Counter[str] = Counter()
    for thread in threads.values():
        spent.update(_input_of(thread))
    spent[_OUTPUT] += sum(step.usage.output_tokens or 0 for step in steps)
    if (unseen := total - spent.total()) < 0:
        return None
    loading, hooks = spent.pop(LOADING, 0), spent.pop(_HOOKS, 0)
    return Split(
        context=tuple(step.usage.input_tokens or 0 for step in steps),
        fixed=spent.pop(_FIXED, 0),
        output=spent.pop(_OUTPUT, 0),
        other=spent.pop(_OTHER, 0) + unseen + loading + hooks,
        loading=loading,
        hooks=hooks,
        results=dict(sorted(spent.items())),
    )


def _input_of(thread: Sequence[Step]) -> Counter[str]:
    """What the requests of one conversation carried."""
    first = thread[0].usage.input_tokens or 0
    opening_hooks = min(thread[0].hooks // _CHARACTERS_PER_TOKEN, first)
    held = {_FIXED: first - opening_hooks, _HOOKS: opening_hooks}
    spent = Counter(held)
    for step, following in pairwise(thread):
        before, after = step.usage.input_tokens or 0, following.usage.input_tokens or 0
        if after < before:
            # The client dropped or summarised messages, which spares the prompt and the schemas.
            fixed = min(held.pop(_FIXED), after)
            held = _shares(after - fixed, held) | {_FIXED: fixed}
        else:
            added = step.results | ({_HOOKS: following.hooks} if following.hooks else {})
            for name, tokens in _growth(step, added, after - before).items():
                held[name] = held.get(name, 0) + tokens
        spent.update(held)
    return spent


def _growth(step: Step, added: dict[str, int], tokens: int) -> dict[str, int]:
    """What the context gained after this step: the reply, then what was `added` or else a new prompt."""
    written, expected = step.usage.output_tokens or 0, sum(added.values()) / _CHARACTERS_PER_TOKEN
    kept = [written, written - (step.usage.reasoning_tokens or 0)]
    # More tokens than characters are reasoning that the server did not itemise.
    if step.shown is not None and min(kept) > step.shown:
        kept.append(step.shown // _CHARACTERS_PER_TOKEN)
    possible = [count for count in kept if count <= tokens] or [max(0, tokens - round(expected))]
    reply = min(possible, key=lambda count: abs(tokens - count - expected))
    # An empty result still has a message around it.
    sizes = {tool: characters + 1 for tool, characters in added.items()}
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
    """One condition's tokens. `results` is by tool, the dearest first.

    Here `other` is without `loading` and `hooks`. `first_requests` is no part of its own: it adds up the
    input of each session's first request.
    """

    total: int
    requests: int
    fixed: int
    results: dict[str, int]
    output: int
    other: int
    loading: int = 0
    hooks: int = 0
    first_requests: int = 0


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
    names = ("fixed", "output", "other", "loading", "hooks")
    parts = {name: sum(getattr(split, name) for split in splits) for name in names}
    parts["other"] -= parts["loading"] + parts["hooks"]
    return Spending(
        total=sum(parts.values()) + results.total(),
        requests=sum(len(split.context) for split in splits),
        results=dict(results.most_common()),
        first_requests=sum(sum(split.context[:1]) for split in splits),
        **parts,
    )
