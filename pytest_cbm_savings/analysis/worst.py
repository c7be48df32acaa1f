"""The questions in the order in which the graph did worst on them."""

from collections.abc import Sequence
from dataclasses import dataclass

from .quality import mean_of
from .result import PairResult


@dataclass(frozen=True)
class QuestionResult:
    """Tokens are totals of `full_session`, and scores are means, over the pairs that have both sides'."""

    question_id: str
    run_ids: list[str]
    baseline_tokens: int | None
    graph_tokens: int | None
    baseline_score: float | None
    graph_score: float | None

    @property
    def extra_tokens(self) -> int | None:
        """Graph minus baseline."""
        if self.baseline_tokens is None or self.graph_tokens is None:
            return None
        return self.graph_tokens - self.baseline_tokens

    @property
    def reduction_pct(self) -> float | None:
        if self.extra_tokens is None or not self.baseline_tokens:
            return None
        return -100 * self.extra_tokens / self.baseline_tokens

    @property
    def score_difference(self) -> float | None:
        """Graph minus baseline."""
        if self.baseline_score is None or self.graph_score is None:
            return None
        return round(self.graph_score - self.baseline_score, 6)


def worst_first(pairs: Sequence[PairResult]) -> list[QuestionResult]:
    """First those whose answer got worse, the largest drop first. Then by the tokens that the graph added."""
    by_question: dict[str, list[PairResult]] = {}
    for pair in pairs:
        by_question.setdefault(pair.question_id, []).append(pair)
    return sorted((_question(name, own) for name, own in by_question.items()), key=_place)


def _place(question: QuestionResult) -> tuple[float, bool, int]:
    drop = min(question.score_difference or 0, 0)
    return drop, question.extra_tokens is None, -(question.extra_tokens or 0)


def _question(question_id: str, pairs: Sequence[PairResult]) -> QuestionResult:
    counts = [
        (pair.baseline.tokens.get("full_session"), pair.graph.tokens.get("full_session")) for pair in pairs
    ]
    tokens = [(baseline, graph) for baseline, graph in counts if baseline is not None and graph is not None]
    grades = [(pair.baseline.score, pair.graph.score) for pair in pairs]
    scores = [(baseline, graph) for baseline, graph in grades if baseline is not None and graph is not None]
    return QuestionResult(
        question_id,
        run_ids=[pair.run_id for pair in pairs],
        baseline_tokens=sum(baseline for baseline, _ in tokens) if tokens else None,
        graph_tokens=sum(graph for _, graph in tokens) if tokens else None,
        baseline_score=mean_of([baseline for baseline, _ in scores]),
        graph_score=mean_of([graph for _, graph in scores]),
    )
