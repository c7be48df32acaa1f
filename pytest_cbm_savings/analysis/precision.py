"""How many questions and replicates a wanted precision needs."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import exp, fsum, log, sinh, sqrt
from statistics import median as median_of

from ..records import ERROR_RATE
from .intervals import (
    MIN_QUESTIONS,
    Clusters,
    median_ratio_interval,
    ratio_of_totals_interval,
    score_lower_bound,
)
from .student import t_95

REPLICATES = (1, 2, 3, 5)
MAX_QUESTIONS = 10**9
Z_90 = 1.6448536269514722


@dataclass(frozen=True)
class Design:
    """`half_width` is the one expected, in percentage points of the reduction.

    `questions_range` is how far off `questions` may be, because the pilot is itself a sample.
    """

    questions: int
    replicates: int
    half_width: float
    questions_range: tuple[int, int]


def designs(pilot: Clusters, half_width: float, median: bool = False) -> list[Design]:
    """The fewest questions for each replicate count, found by scaling the pilot's own interval.

    Empty if the pilot has no interval, or no number of questions is enough.
    """
    if not half_width > 0:
        raise ValueError(f"the wanted half-width must be above 0, not {half_width}")
    pilot = [kept for pairs in pilot if (kept := [pair for pair in pairs if pair[1] or not median])]
    interval = median_ratio_interval(pilot) if median else ratio_of_totals_interval(pilot)
    if interval is None or not interval[0]:
        return []
    ratio, residuals = _residuals(pilot, median)
    error = log(interval[1] / interval[0]) / 2 / t_95(len(pilot) - 1)
    correlation = _correlation(residuals)
    sizes = [len(pairs) for pairs in pilot]
    # Variances are in units of one pair's.
    pilot_variance = fsum(size * _design_effect(size, correlation) for size in sizes) / sum(sizes) ** 2
    # The need grows with the variance and with the square of 1 / ratio, and the pilot estimates both.
    # The first term is a median's, whose interval spans 2 * sqrt(n) ratios. Skewed totals do no better.
    doubt = exp(min(Z_90 * sqrt(2 / sqrt(len(pilot)) + 4 * error**2), log(MAX_QUESTIONS)))

    def design(replicates: int) -> Design | None:
        spread = error * sqrt(_design_effect(replicates, correlation) / replicates / pilot_variance)

        def expected(questions: int, factor: float = 1.0) -> float:
            margin = t_95(questions - 1) * spread * sqrt(factor / questions)
            return 100 / ratio * sinh(min(margin, 700))

        def needed(factor: float) -> int | None:
            return _fewest(lambda questions: expected(questions, factor) <= half_width)

        if (questions := needed(1)) is None:
            return None
        span = needed(1 / doubt) or questions, needed(doubt) or MAX_QUESTIONS
        return Design(questions, replicates, expected(questions), span)

    return list(filter(None, map(design, REPLICATES if max(sizes) > 1 else (1,))))


def questions_for_quality(bar: float, means: Sequence[float], error_rate: float = ERROR_RATE) -> int | None:
    """About how many questions with mean scores like these lift the lower bound of their mean to `bar`."""
    if not means or fsum(means) / len(means) <= bar:
        return None
    shares = {mean: count / len(means) for mean, count in Counter(means).items()}
    return _fewest(lambda questions: score_lower_bound(shares, questions, 0.0, error_rate) >= bar)


def _fewest(enough: Callable[[int], bool]) -> int | None:
    questions = bisect_left(range(MAX_QUESTIONS), True, lo=MIN_QUESTIONS, key=enough)
    return questions if questions < MAX_QUESTIONS else None


def _residuals(pilot: Clusters, median: bool) -> tuple[float, list[list[float]]]:
    """The pilot's ratio, and each pair's pull on it, up to a common factor."""
    pairs = [pair for question in pilot for pair in question]
    if median:
        ratio = median_of(b / g for b, g in pairs)
        return ratio, [[(b / g > ratio) - (b / g < ratio) for b, g in question] for question in pilot]
    ratio = fsum(b for b, _ in pairs) / fsum(g for _, g in pairs)
    return ratio, [[b - ratio * g for b, g in question] for question in pilot]


def _correlation(residuals: list[list[float]]) -> float:
    """The share of the variance that lies between questions, by one-way analysis of variance.

    It is 1, so that replicates promise nothing, unless the pilot shows them to differ.
    """
    sizes = [len(question) for question in residuals]
    means = [fsum(question) / len(question) for question in residuals]
    count, pairs = len(sizes), sum(sizes)
    squares = fsum((x - mean) ** 2 for xs, mean in zip(residuals, means, strict=True) for x in xs)
    if not squares:
        return 1.0
    within = squares / (pairs - count)
    centre = fsum(x for question in residuals for x in question) / pairs
    across = fsum(size * (mean - centre) ** 2 for size, mean in zip(sizes, means, strict=True))
    between = max(0.0, across - (count - 1) * within) / (pairs - sum(size * size for size in sizes) / pairs)
    return between / (between + within)


def _design_effect(replicates: int, correlation: float) -> float:
    return 1 + (replicates - 1) * correlation
