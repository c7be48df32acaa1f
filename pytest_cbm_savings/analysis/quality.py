"""Answer quality. An ungraded answer is in no denominator, and is counted so that gates can refuse it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..records import ERROR_RATE, Pair, Side
from .intervals import Interval, mean_score_interval, score_difference_interval


@dataclass(frozen=True)
class SideQuality:
    mean: float | None
    interval: Interval | None
    graded: int
    passed: int
    partial: int
    failed: int
    ungraded: int
    # The FAILs that gave no answer, by outcome.
    unanswered: dict[str, int]
    # The answers that had no answer block, and those whose grade rests on keywords.
    without_block: int
    by_keywords: int


@dataclass(frozen=True)
class Difference:
    """Graph minus baseline, over the pairs in which both answers are graded."""

    mean: float | None
    interval: Interval | None
    pairs: int


@dataclass(frozen=True)
class Quality:
    graph: SideQuality
    baseline: SideQuality
    difference: Difference


def mean_of(scores: Sequence[float]) -> float | None:
    # In millionths the sum is exact, and the one division rounds as a written threshold does.
    return sum(round(score * 10**6) for score in scores) / (len(scores) * 10**6) if scores else None


def scores_of(pairs: Iterable[Pair], side: Side) -> dict[str, list[float]]:
    """By question."""
    scores: dict[str, list[float]] = {}
    for pair in pairs:
        if (score := pair.sessions[side].score) is not None:
            scores.setdefault(pair.question_id, []).append(score)
    return scores


def _side(pairs: Sequence[Pair], side: Side, error_rate: float) -> SideQuality:
    sessions = [pair.sessions[side] for pair in pairs]
    questions = list(scores_of(pairs, side).values())
    scores = [score for question in questions for score in question]
    verdicts = Counter(session.grade.verdict for session in sessions)
    unanswered = Counter(session.outcome for session in sessions if session.outcome != "answered")
    return SideQuality(
        mean=mean_of(scores),
        interval=mean_score_interval(questions, error_rate),
        graded=len(scores),
        passed=verdicts["PASS"],
        partial=verdicts["PARTIAL"],
        failed=verdicts["FAIL"],
        ungraded=verdicts["ungraded"],
        unanswered=dict(sorted(unanswered.items())),
        without_block=sum(session.grade.has_block is False for session in sessions),
        by_keywords=sum(session.grade.method == "keywords" for session in sessions),
    )


def difference_of(
    questions: Sequence[Sequence[tuple[float, float]]], error_rate: float = ERROR_RATE
) -> Difference:
    """The second score of each pair minus the first."""
    differences = [second - first for pairs in questions for first, second in pairs]
    return Difference(
        mean_of(differences), score_difference_interval(questions, error_rate), len(differences)
    )


def quality_of(pairs: Sequence[Pair], error_rate: float) -> Quality:
    questions: dict[str, list[tuple[float, float]]] = {}
    for pair in pairs:
        if (baseline := pair.baseline.score) is not None and (graph := pair.graph.score) is not None:
            questions.setdefault(pair.question_id, []).append((baseline, graph))
    return Quality(
        _side(pairs, "graph", error_rate),
        _side(pairs, "baseline", error_rate),
        difference_of(list(questions.values()), error_rate),
    )
