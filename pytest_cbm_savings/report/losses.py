"""What was excluded. A pair is lost once, however many of its attempts broke off."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..analysis.result import ConditionResult, Excluded
from ..records import BASELINE
from .parts import Listing, Part, dollars, plural


@dataclass(frozen=True)
class Losses:
    """The `lost` attempts belong to the `pairs` that never counted. None counted for the `questions`."""

    pairs: int
    questions: list[str]
    lost: list[Excluded]
    replaced: list[Excluded]


def losses_of(result: ConditionResult) -> Losses:
    lost = [attempt for attempt in result.excluded if not attempt.replaced]
    measured = {pair.question_id for pair in result.pairs}
    return Losses(
        pairs=len({(attempt.question_id, attempt.replicate) for attempt in lost}),
        questions=list(dict.fromkeys(a.question_id for a in lost if a.question_id not in measured)),
        lost=lost,
        replaced=[attempt for attempt in result.excluded if attempt.replaced],
    )


def exclusions(result: ConditionResult) -> Iterator[Part]:
    losses = losses_of(result)
    if losses.lost:
        attempts = f", in {len(losses.lost):,} attempts" if len(losses.lost) > losses.pairs else ""
        yield f"Lost, and in no figure: {plural(losses.pairs, 'pair')}{attempts}."
        yield _listing(losses.lost)
    if losses.replaced:
        yield f"Replaced by a later attempt, so not lost: {plural(len(losses.replaced), 'attempt')}."
        yield _listing(losses.replaced)
    if result.excluded:
        yield _spending(result)
    if losses.replaced or len(losses.lost) > losses.pairs:
        yield "In a pair's id, -r1 is the first replicate and -a2 the second attempt at it."


def _listing(attempts: Sequence[Excluded]) -> Listing:
    return Listing([f"{a.run_id} ({a.condition or 'neither'}): {a.reason}" for a in attempts])


def _spending(result: ConditionResult) -> str:
    counts = Counter(attempt.condition for attempt in result.excluded)
    by_condition = [f"{name} {counts[name]}" for name in (BASELINE, result.scope.condition)]
    if counts[None]:
        by_condition.append(f"neither {counts[None]}")
    text = f"Attempts that broke off, by the condition at fault: {', '.join(by_condition)}."
    if spent := sum(attempt.tokens or 0 for attempt in result.excluded):
        cost = sum(attempt.cost or 0 for attempt in result.excluded)
        text += f" They used at least {spent:,} tokens{f', for {dollars(cost)}' if cost else ''}."
    return text
