"""What the first screen has beside the verdict: three figures, and what they were measured with."""

from typing import NamedTuple

from ...analysis.intervals import MIN_QUESTIONS
from ...analysis.result import ConditionResult
from ...analysis.savings import Comparison
from ...analysis.scope import Scope
from ..parts import amount, change_in, change_span, plural, score, signed, span


class KeyFigure(NamedTuple):
    """`basis` has the two sides' own figures, or says why there are none."""

    name: str
    value: str
    interval: str
    basis: str


class Headline(NamedTuple):
    caption: str
    figures: list[KeyFigure]
    set_up: list[tuple[str, str]]


def headline_of(result: ConditionResult) -> Headline:
    scope, whole = result.scope, result.windows["full_session"]
    subject = f"The condition {scope.condition}" if len(scope.conditions) > 1 else "The graph"
    if scope.stand_in:
        subject += " (the stand-in, as a demonstration)"
    pairs = plural(scope.counted_pairs, "pair")
    figures = [_saving("tokens", whole.tokens, scope), _saving("cost", whole.cost, scope), _quality(result)]
    return Headline(f"{subject} against the baseline, over {pairs}", figures, _set_up(scope))


def _saving(measure: str, found: Comparison, scope: Scope) -> KeyFigure:
    name = measure.capitalize() + (", median pair" if scope.by_median else "")
    if not found.pairs:
        unbilled = measure == "cost" and scope.probe
        return KeyFigure(name, "N/A", "", "The probe is not billed." if unbilled else "No pair has it.")
    basis = f"baseline {amount(measure, found.baseline)}, {scope.condition} {amount(measure, found.graph)}"
    bounds = change_span(measure, found.reduction_interval) if found.reduction_interval else None
    return KeyFigure(
        name,
        change_in(measure, found.reduction_pct),
        _interval(bounds, found.questions),
        basis + _if_partial(found.pairs, scope),
    )


def _quality(result: ConditionResult) -> KeyFigure:
    quality, scope = result.quality, result.scope
    difference = quality.difference
    if not difference.pairs:
        return KeyFigure("Quality", "N/A", "", "No pair has both grades.")
    questions = {p.question_id for p in result.pairs if None not in (p.baseline.score, p.graph.score)}
    basis = (
        f"mean score: baseline {score(quality.baseline.mean)}, {scope.condition} {score(quality.graph.mean)}"
    )
    if difference.pairs < scope.counted_pairs:
        basis += f"; the difference is of the {plural(difference.pairs, 'pair')} with both grades"
    bounds = span(difference.interval, signed) if difference.interval else None
    return KeyFigure("Quality", signed(difference.mean), _interval(bounds, len(questions)), basis)


def _interval(bounds: str | None, questions: int) -> str:
    if bounds:
        return f"95% interval: {bounds}"
    return f"An interval needs {MIN_QUESTIONS} questions" if questions < MIN_QUESTIONS else "No interval"


def _if_partial(pairs: int, scope: Scope) -> str:
    return f", over only {plural(pairs, 'pair')}" if pairs < scope.counted_pairs else ""


def _set_up(scope: Scope) -> list[tuple[str, str]]:
    model = scope.model or ", ".join(scope.answered_by) or "not stated"
    named = [
        ("Model", "none, the probe" if scope.probe else model),
        ("Client", None if scope.probe else scope.client),
        ("Profile", scope.profile or "not stated"),
    ]
    return [(name, value) for name, value in named if value]
