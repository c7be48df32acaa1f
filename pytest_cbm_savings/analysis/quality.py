"""Answer quality. An ungraded answer is in no denominator, and is counted so that gates can refuse it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..records import Pair, SessionRecord


@dataclass(frozen=True)
class SideQuality:
    mean: float | None
    interval: tuple[float, float] | None
    graded: int
    passed: int
    partial: int
    failed: int
    ungraded: int
    # The FAILs that gave no answer, by outcome.
    unanswered: dict[str, int]


@dataclass(frozen=True)
class Difference:
    """Graph minus baseline, over the pairs in which both answers are graded."""

    mean: float | None
    interval: tuple[float, float] | None
    pairs: int


@dataclass(frozen=True)
class Quality:
    graph: SideQuality
    baseline: SideQuality
    difference: Difference


def _mean(values: Sequence[float]) -> float | None:
    # Scores are halves, so the sum is exact and the one division rounds as a written threshold does.
    return sum(values) / len(values) if values else None


def _side(sessions: Sequence[SessionRecord]) -> SideQuality:
    scores = [session.score for session in sessions if session.score is not None]
    verdicts = Counter(session.grade.verdict for session in sessions)
    unanswered = Counter(session.outcome for session in sessions if session.outcome != "answered")
    return SideQuality(
        mean=_mean(scores),
        interval=None,
        graded=len(scores),
        passed=verdicts["PASS"],
        partial=verdicts["PARTIAL"],
        failed=verdicts["FAIL"],
        ungraded=verdicts["ungraded"],
        unanswered=dict(sorted(unanswered.items())),
    )


def quality_of(pairs: Sequence[Pair]) -> Quality:
    scores = [(pair.graph.score, pair.baseline.score) for pair in pairs]
    differences = [
        graph - baseline for graph, baseline in scores if graph is not None and baseline is not None
    ]
    return Quality(
        _side([pair.graph for pair in pairs]),
        _side([pair.baseline for pair in pairs]),
        Difference(_mean(differences), None, len(differences)),
    )
