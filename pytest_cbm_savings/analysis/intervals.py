"""95% intervals, with the question as the unit. docs/intervals.md has their measured coverage.

A run that looks at its results several times gives each look a lower `error_rate`.

Sums are exact (`fsum`) and ties are broken by value, so the order of the input never changes a bound.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import exp, expm1, fsum, hypot, inf, log, sqrt
from operator import itemgetter

from ..records import ERROR_RATE
from .student import t_beyond, z_beyond

MIN_QUESTIONS = 5

Interval = tuple[float, float]
# For each question, its (baseline, graph) pairs. A question without pairs is ignored.
Clusters = Sequence[Sequence[tuple[float, float]]]


def ratio_of_totals_interval(questions: Clusters, error_rate: float = ERROR_RATE) -> Interval | None:
    """A jackknife on the log, widened when a few questions carry the totals or pull one way.

    `None` also if a side's total is 0 or comes from one question: one bound would be 0 or infinite.
    """
    return _jackknife([pairs for pairs in questions if pairs], error_rate=error_rate)


def ratio_change_interval(
    before: Clusters, after: Clusters, error_rate: float = ERROR_RATE
) -> Interval | None:
    """For the ratio of totals `after`, divided by that `before`. Both have the same questions in order."""
    return _jackknife(
        after, [[(graph, baseline) for baseline, graph in pairs] for pairs in before], error_rate=error_rate
    )


def _jackknife(*factors: Clusters, error_rate: float = ERROR_RATE) -> Interval | None:
    """For the product of the factors' ratios of totals."""
    count = len(factors[0])
    if count < MIN_QUESTIONS:
        return None
    estimate, logs, shares = 1.0, [0.0] * count, [0.0] * count
    for questions in factors:
        totals = list(map(_total, questions))
        if not (without := _ratios_without_each(totals)):
            return None
        baseline, graph = _total(totals)
        estimate *= baseline / graph
        logs = [value + log(ratio) for value, ratio in zip(logs, without, strict=True)]
        shares = [share + b / baseline + g / graph for share, (b, g) in zip(shares, totals, strict=True)]
    least = hypot(*(_rounding_margin(questions, error_rate) for questions in factors))
    down, up = (max(least, margin) for margin in _margins(logs, shares, error_rate))
    if max(down, up) > 700:  # exp() would overflow.
        return None
    return _informative(estimate / exp(down), estimate * exp(up))


def _margins(without_each: Sequence[float], shares: Sequence[float], error_rate: float) -> Interval:
    """How far the bounds lie below and above an estimate, from its value without each question."""
    count = len(without_each)
    centre = fsum(without_each) / count
    pulls = [centre - value for value in without_each]
    squares = fsum(pull * pull for pull in pulls)
    error = sqrt(squares * (count - 1) / count)

    t, z = t_beyond(error_rate, _effective_count(shares) - 1), z_beyond(error_rate)
    # The first Edgeworth term of a studentised mean. It only ever widens, as a small sample may show the
    # long tail on the wrong side.
    skew = fsum(pull**3 for pull in pulls) / squares**1.5 * (2 * z**2 + 1) / 6 if squares else 0.0
    return error * (t + max(0.0, -skew)), error * (t + max(0.0, skew))


def positive_mean_interval(
    questions: Sequence[Sequence[float]], error_rate: float = ERROR_RATE
) -> Interval | None:
    """For the mean of amounts such as dollars, by question. It is their total's ratio to their number."""
    amounts = [own for own in questions if own]
    if len(amounts) < MIN_QUESTIONS:
        return None
    totals = [(fsum(own), float(len(own))) for own in amounts]
    if not (without := _ratios_without_each(totals)):
        return None
    down, up = _margins(list(map(log, without)), [amount for amount, _ in totals], error_rate)
    amount, number = _total(totals)
    return _informative(amount / number / exp(down), amount / number * exp(up)) if up < 700 else None


def mean_difference_interval(questions: Clusters, error_rate: float = ERROR_RATE) -> Interval | None:
    """For the mean of graph minus baseline, in amounts such as dollars."""
    questions = [pairs for pairs in questions if pairs]
    totals = list(map(_total, questions))
    baseline, graph = _total(totals)
    if len(questions) < MIN_QUESTIONS or not baseline + graph:
        return None
    number = sum(map(len, questions))
    without = [
        ((graph - baseline) - (g - b)) / (number - len(pairs))
        for (b, g), pairs in zip(totals, questions, strict=True)
    ]
    down, up = _margins(without, [b + g for b, g in totals], error_rate)
    mean = (graph - baseline) / number
    return (mean - down, mean + up) if down + up > 1e-12 * (baseline + graph) else None


def negated(interval: Interval | None) -> Interval | None:
    return interval and (0.0 - interval[1], 0.0 - interval[0])


def dominant_question(questions: Clusters) -> tuple[int, float] | None:
    """The index of a question that alone moves the ratio of totals far, and the ratio without it."""
    indexes = [index for index, pairs in enumerate(questions) if pairs]
    totals = [_total(questions[index]) for index in indexes]
    if len(totals) < 3 or not (without := _ratios_without_each(totals)):
        return None
    baseline, graph = _total(totals)
    ratio = baseline / graph
    factor, other, index = max(
        (max(other / ratio, ratio / other), other, index)
        for other, index in zip(without, indexes, strict=True)
    )
    # Among few questions, every one moves the ratio a good deal.
    return (index, other) if factor > max(1.2, 4 ** (1 / sqrt(len(totals)))) else None


def median_ratio_interval(questions: Clusters, error_rate: float = ERROR_RATE) -> Interval | None:
    """The ratios that a sign test, summed within each question, cannot rule out as the median."""
    questions = [kept for pairs in questions if (kept := [pair for pair in pairs if pair[1]])]
    count = len(questions)
    if count < MIN_QUESTIONS:
        return None
    ratios = [[baseline / graph for baseline, graph in pairs] for pairs in questions]
    ordered = sorted(ratio for question in ratios for ratio in question)
    below, above = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    if not above:
        return None
    # Student's t test, restated for a sum divided by the root of its terms' squares.
    t = t_beyond(error_rate, count - 1)
    critical = t * sqrt(count / (count - 1 + t * t))
    # Five questions all fall on one side of the median 6% of the time, so their range is not quite enough.
    beyond = (ordered[-1] / min(filter(None, ordered))) ** 0.05
    low = _lowest_median(ratios, critical)
    high = _lowest_median([[-ratio for ratio in question] for question in ratios], critical)
    least = exp(_rounding_margin(questions, error_rate))
    return _informative(
        min(ordered[0] / beyond if low is None else low, below / least),
        max(ordered[-1] * beyond if high is None else -high, above * least),
    )


def _lowest_median(ratios: list[list[float]], critical: float) -> float | None:
    """Walk up the ratios until the test stops rejecting. `None` if it rejects not even the first."""
    ratios = sorted(map(sorted, ratios))
    steps = [(ratio, index) for index, question in enumerate(ratios) for ratio in question]
    steps.sort(key=itemgetter(0))
    # For each question, its ratios ahead of the walk minus those behind.
    signs = [len(question) for question in ratios]
    total, squares = sum(signs), sum(sign * sign for sign in signs)
    rejected = None
    for ratio, index in steps:
        # At a ratio itself, the statistic is halfway through the change that passing it makes.
        change = 4 - 4 * signs[index]
        statistic = (total - 1) / sqrt(squares + change / 2)
        if statistic <= critical:
            break
        rejected = ratio, statistic
        signs[index] -= 2
        total, squares = total - 2, squares + change
    if rejected is None:
        return None
    outer, excess = rejected
    if not (outer and ratio):
        return outer
    return outer * exp(log(ratio / outer) * (excess - critical) / (excess - statistic))


def _total(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return fsum([baseline for baseline, _ in pairs]), fsum([graph for _, graph in pairs])


def _ratios_without_each(totals: Sequence[tuple[float, float]]) -> list[float] | None:
    baseline, graph = _total(totals)
    rests = [(baseline - b, graph - g) for b, g in totals]
    return [b / g for b, g in rests] if all(b > 0 and g > 0 for b, g in rests) else None


def _rounding_margin(questions: Clusters, error_rate: float) -> float:
    """The margin, on the log, that rounding to whole numbers would cause on its own.

    Small counts such as 4 calls against 1 can agree on every question by chance. Token counts cannot, and
    for them this is negligible. 1/12 is the variance of a rounding error; replicates may share theirs.
    """
    pooled = [pair for pairs in questions for pair in pairs]
    if any(baseline % 1 or graph % 1 for baseline, graph in pooled):
        return 0.0
    variance = sum(len(pairs) ** 2 for pairs in questions) / 12
    return t_beyond(error_rate, len(questions) - 1) * sqrt(
        variance * sum(total**-2 for total in _total(pooled))
    )


def _informative(low: float, high: float) -> Interval | None:
    """Fractional values that never vary say nothing about their spread."""
    return (low, high) if low * (1 + 1e-12) < high < inf else None


def _effective_count(weights: Sequence[float]) -> float:
    """How many equal weights would give as steady an average (Kish)."""
    return fsum(weights) ** 2 / fsum(weight * weight for weight in weights)


def mean_score_interval(
    questions: Sequence[Sequence[float]], error_rate: float = ERROR_RATE
) -> Interval | None:
    """For each question, the scores of its graded answers."""
    return _score_interval(questions, 0.0, error_rate)


def score_difference_interval(questions: Clusters, error_rate: float = ERROR_RATE) -> Interval | None:
    """Graph minus baseline."""
    differences = [[graph - baseline for baseline, graph in pairs] for pairs in questions]
    return _score_interval(differences, -1.0, error_rate)


def best_quality_bounds(
    questions: int, replicates: int, error_rate: float = ERROR_RATE
) -> tuple[float, float] | None:
    """The highest lower bounds that this plan could give: for a mean score, and for the difference."""
    mean = mean_score_interval([[1.0] * replicates] * questions, error_rate)
    difference = score_difference_interval([[(0.0, 1.0)] * replicates] * questions, error_rate)
    return (mean[0], difference[0]) if mean and difference else None


def _score_interval(questions: Sequence[Sequence[float]], worst: float, error_rate: float) -> Interval | None:
    questions = [scores for scores in questions if scores]
    if len(questions) < MIN_QUESTIONS:
        return None
    answers: Counter[float] = Counter()
    for scores in questions:
        answers[fsum(scores) / len(scores)] += len(scores)
    total = answers.total()
    shares = {score: count / total for score, count in answers.items()}
    count = _effective_count([len(scores) for scores in questions])
    low = score_lower_bound(shares, count, worst, error_rate)
    high = 0.0 - score_lower_bound(
        {-score: share for score, share in shares.items()}, count, -1.0, error_rate
    )
    return low, high


def score_lower_bound(
    shares: Mapping[float, float], questions: float, worst: float, error_rate: float = ERROR_RATE
) -> float:
    """The lowest mean that a score test cannot rule out. `shares` weighs each question mean that was seen.

    The test takes its variance from the likeliest distribution with the mean under test, which may hold
    unseen questions at `worst`. That is Wilson's interval for passes and fails, and Tango's for their
    differences; PARTIALs and replicates that disagree narrow it.
    """
    mean = fsum(score * share for score, share in shares.items())
    # With few questions, 1.96 is raised to the value that gives a perfect sample its exact binomial bound.
    z_squared = max(z_beyond(error_rate) ** 2, questions * expm1(-log(error_rate / 2) / questions))
    # The observed variance is a floor: without it, coverage falls to 84% just short of a perfect score.
    variance = fsum((score - mean) ** 2 * share for score, share in shares.items())
    unseen = z_squared / (questions + z_squared)
    low, high = worst, mean - max(unseen * (mean - worst), sqrt(z_squared * variance / questions))
    while high - low > 1e-12:
        tested = (low + high) / 2
        tilt = z_squared / (questions * (mean - tested))
        if fsum(share * (x - tested) / (1 + tilt * (x - tested)) for x, share in shares.items()) > 0:
            low = tested
        else:
            high = tested
    return max(worst, high)
