"""What asking one question costs on each side, as billed."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ..records import Pair
from .intervals import Interval, mean_difference_interval, positive_mean_interval
from .savings import counts_of


@dataclass(frozen=True)
class MeanCost:
    """In dollars."""

    mean: float
    interval: Interval | None


@dataclass(frozen=True)
class CostPerQuestion:
    """Over the `pairs` in which both sides have a cost. `difference` is graph minus baseline."""

    pairs: int
    graph: MeanCost
    baseline: MeanCost
    difference: MeanCost


def cost_per_question(counted: Sequence[Pair], error_rate: float) -> CostPerQuestion | None:
    questions = list(counts_of(counted, "full_session", "cost").values())
    paired = [pair for pairs in questions for pair in pairs]
    if not paired:
        return None

    def side(costs: list[list[float]]) -> MeanCost:
        return MeanCost(
            fmean(cost for own in costs for cost in own), positive_mean_interval(costs, error_rate)
        )

    return CostPerQuestion(
        pairs=len(paired),
        graph=side([[graph for _, graph in pairs] for pairs in questions]),
        baseline=side([[baseline for baseline, _ in pairs] for pairs in questions]),
        difference=MeanCost(
            fmean(graph - baseline for baseline, graph in paired),
            mean_difference_interval(questions, error_rate),
        ),
    )
