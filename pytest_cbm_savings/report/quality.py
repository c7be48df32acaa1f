"""The sections on answer quality and on who graded it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from ..analysis.judging import Agreement, Judging
from ..analysis.result import ConditionResult
from ..records import BASELINE
from .parts import Listing, Part, Table, dollars, figure, percent, plural, score, signed, span


def quality(result: ConditionResult, not_applicable: Mapping[str, str]) -> Iterator[Part]:
    if result.pairs:
        yield from _scores(result)
    if not_applicable:
        causes = ", ".join(f"{n} because {why}" for why, n in Counter(not_applicable.values()).items())
        yield f"Does not apply, and in no figure: {causes}."


def _scores(result: ConditionResult) -> Iterator[Part]:
    sides = {"baseline": result.quality.baseline, result.scope.condition: result.quality.graph}
    yield Table(
        ["condition", "mean", "95% interval", "of graded", "PASS", "PARTIAL", "FAIL", "ungraded"],
        [
            [
                *(name, score(s.mean), span(s.interval, score)),
                *map(figure, (s.graded, s.passed, s.partial, s.failed, s.ungraded)),
            ]
            for name, s in sides.items()
        ],
    ).without_empty_columns()
    if (difference := result.quality.difference).pairs:
        interval = f" (95% interval {span(difference.interval, signed)})" if difference.interval else ""
        over = plural(difference.pairs, "pair")
        yield f"Graph minus baseline: {signed(difference.mean)} over {over}{interval}."
    for name, side in sides.items():
        if side.unanswered:
            causes = ", ".join(f"{n} {cause.replace('_', ' ')}" for cause, n in side.unanswered.items())
            yield f"Among the {name} FAILs: {causes}."
    if any(side.without_block for side in sides.values()):
        counts = ", ".join(f"{name} {side.without_block:,}" for name, side in sides.items())
        yield f"Answers without an answer block, which were read whole: {counts}."
    if by_keywords := sum(side.by_keywords for side in sides.values()):
        yield f"Graded by keywords, which show only that words occur: {plural(by_keywords, 'answer')}."


def model_line(model: str | None, answered_by: list[str], client: str | None) -> str:
    answered = "" if answered_by in ([], [model]) else f", answered by {', '.join(answered_by)}"
    return f"Model: {model or 'not stated'}{answered}. Client: {client}."


def judge(found: Judging | None) -> Iterator[Part]:
    if not found:
        return
    yield model_line(found.model, found.answered_by, found.client)
    if found.same_family:
        yield "SAME FAMILY: the judge is of the agent's own model family, and may favour its answers."
    elif found.same_family is None:
        yield "A model is not named, so the judge may be of the agent's own family."
    usage = found.usage
    void = f" ({found.void_sessions:,} without a verdict)" if found.void_sessions else ""
    yield (
        f"Used, apart from every other figure: {plural(found.sessions, 'session')}{void}, "
        f"{figure(usage.total_tokens)} tokens, {figure(usage.tool_calls)} tool calls, "
        f"cost {dollars(usage.cost_usd)}."
    )
    yield (
        f"Evidence: {found.evidence_checked:,} checked, {found.evidence_invented:,} not in the source. "
        f"Passes that preferred {', '.join(f'{name}: {n:,}' for name, n in found.preferred.items())}. "
        "A and B are the places in which the judge saw the two answers, and each pass swaps them."
    )
    yield Listing(
        [
            f"Flagged {entry.run_id} ({entry.condition}): {'; '.join(entry.reasons)}."
            for entry in found.flagged
        ]
    )


def agreement(found: Agreement | None) -> Iterator[Part]:
    if not found:
        return
    share = percent(100 * found.agreed / found.answers if found.answers else None)
    yield (
        f"The sheet grades {plural(found.on_sheet, 'answer')}. Of the {found.answers:,} that both graded, "
        f"{found.agreed:,} have the same verdict ({share}; Cohen's kappa {score(found.kappa)})."
    )
    yield Table(
        ["mean score", "plugin", "sheet"],
        [
            [name, score(found.automatic_mean[name]), score(found.person_mean[name])]
            for name in sorted(found.automatic_mean, key=lambda name: name != BASELINE)
        ],
    )
    yield Listing(
        [f"{d.run_id} {d.condition}: plugin {d.automatic}, sheet {d.by_person}." for d in found.disagreements]
    )
