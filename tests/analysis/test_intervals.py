from itertools import combinations_with_replacement
from math import exp, isfinite, log, sqrt
from random import Random
from statistics import fmean, median

import pytest
from scipy import optimize, stats

from pytest_cbm_savings.analysis.intervals import (
    best_quality_bounds,
    dominant_question,
    mean_score_interval,
    median_ratio_interval,
    ratio_of_totals_interval,
    score_difference_interval,
)
from pytest_cbm_savings.analysis.student import Z_95, t_95

RATIOS = [ratio_of_totals_interval, median_ratio_interval]
SCORES = (0, 0.5, 1)


def tokens(random, questions, replicates):
    """The ratio of totals is 2 / exp(0.125), and the median ratio 2."""
    levels = [(random.gauss(10, 0.7), random.gauss(-log(2), 0.5)) for _ in range(questions)]
    return [
        [(exp(random.gauss(size, 0.35)), exp(random.gauss(size + effect, 0.35))) for _ in range(replicates)]
        for size, effect in levels
    ]


def uneven(random, value):
    return [[(value(), value()) for _ in range(random.randint(1, 4))] for _ in range(random.randint(5, 12))]


def pooled(questions):
    return [pair for pairs in questions for pair in pairs]


def estimate(method, questions):
    pairs = pooled(questions)
    if method is median_ratio_interval:
        return median(b / g for b, g in pairs if g)
    return sum(b for b, _ in pairs) / sum(g for _, g in pairs)


def swapped(questions):
    return [[(graph, baseline) for baseline, graph in pairs] for pairs in questions]


def shuffled(random, questions):
    questions = [random.sample(pairs, len(pairs)) for pairs in [*questions, []]]
    return random.sample(questions, len(questions))


def passes(passed, questions, replicates=1):
    return [[1] * replicates] * passed + [[0] * replicates] * (questions - passed)


@pytest.mark.parametrize("degrees", [1, 1.01, 1.5, 2, 3.7, 4, 5.9, 6.1, 9, 47, 999.5, 1e5, 1.1e5, 1e9])
def test_students_t_agrees_with_scipy(degrees):
    assert t_95(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-8)


def test_the_limits_of_students_t():
    assert t_95(0) == t_95(1)
    assert stats.norm.cdf(Z_95) == pytest.approx(0.975, abs=1e-15)


@pytest.mark.parametrize("method", [*RATIOS, score_difference_interval])
def test_replicates_and_empty_questions_do_not_make_up_for_too_few_questions(method):
    four = [[(1, 0.5), (0.5, 1), (1, 1)] * 10] * 4
    assert method([]) is None
    assert method([*four, []]) is None
    assert method([*four, [(0.5, 1)]]) is not None


def test_a_mean_score_needs_five_questions():
    assert mean_score_interval([[1] * 10] * 4 + [[]]) is None


@pytest.mark.parametrize("method", RATIOS)
@pytest.mark.parametrize("kind", ["tokens", "calls", "dollars"])
def test_a_ratio_interval_holds_its_estimate_in_any_order_and_inverts_with_the_sides(method, kind):
    random = Random(kind)
    value = {
        "tokens": lambda: 1 + round(random.lognormvariate(9, 1.5)),
        "calls": lambda: random.randint(1, 3),
        "dollars": lambda: random.lognormvariate(-4, 1),
    }[kind]
    for _ in range(200):
        questions = uneven(random, value)
        low, high = method(questions)
        assert 0 < low < estimate(method, questions) < high
        assert method(shuffled(random, questions)) == (low, high)
        assert method(swapped(questions)) == pytest.approx((1 / high, 1 / low), rel=1e-9)


@pytest.mark.parametrize("method", RATIOS)
def test_zeros_give_finite_bounds_or_none(method):
    random = Random(0)
    given = 0
    for _ in range(500):
        questions = uneven(random, lambda: random.choice([0, 0, 0, 1, 5]))
        if interval := method(questions):
            given += 1
            assert 0 <= interval[0] <= estimate(method, questions) < interval[1]
            assert isfinite(interval[1])
    assert 50 < given < 500


@pytest.mark.parametrize("first", [(3, 0), (3, 2)])
def test_a_total_that_is_zero_or_from_one_question_has_no_interval(first):
    questions = [[first]] + [[(3, 0)]] * 9
    for sides in (questions, swapped(questions)):
        assert ratio_of_totals_interval(sides) is None
        assert dominant_question(sides) is None


def test_a_bound_too_large_for_a_float_gives_none():
    assert ratio_of_totals_interval([[(1e100, 1)], [(1e85, 1e15)], [(1, 1e-9)]] + [[(1, 0)]] * 2) is None
    assert median_ratio_interval([[(1e200, 1)], [(1e-200, 1)]] + [[(1, 1)]] * 3) is None


@pytest.mark.parametrize("method", RATIOS)
def test_a_ratio_that_never_varies_is_only_as_sure_as_its_counts_are_fine(method):
    assert method([[(4, 1)]] * 5) == pytest.approx((2.76, 5.79), abs=0.01)
    assert method([[(4, 1)] * 3] * 5) == pytest.approx(method([[(4, 1)]] * 5))
    low, high = method([[(4000, 1000)]] * 5)
    assert 3.99 < low < 4 < high < 4.01
    assert method([[(0.03 * size, 0.01 * size)] for size in range(1, 8)]) is None


@pytest.mark.parametrize("method", RATIOS)
def test_the_unit_does_not_matter(method):
    questions = tokens(Random(1), 8, 2)
    dollars = [[(b * 3e-6, g * 3e-6) for b, g in pairs] for pairs in questions]
    assert method(dollars) == pytest.approx(method(questions))


def test_copies_of_a_pair_add_nothing_to_the_ratio_of_totals():
    questions = tokens(Random(2), 8, 1)
    copied = [pairs * 5 for pairs in questions]
    assert ratio_of_totals_interval(copied) == pytest.approx(ratio_of_totals_interval(questions))


def test_even_questions_without_skew_get_the_textbook_jackknife():
    pairs = [(100 + step, 100 - step) for step in (-30.5, -10.5, 0, 10.5, 30.5)]
    logs = [log((500 - b) / (500 - g)) for b, g in pairs]
    margin = stats.t.ppf(0.975, 4) * 4 * stats.sem(logs)
    assert ratio_of_totals_interval([[pair] for pair in pairs]) == pytest.approx((exp(-margin), exp(margin)))


def test_a_runaway_stretches_the_interval_on_its_own_side():
    questions = [*tokens(Random(3), 20, 1), [(20_000, 400_000)]]
    low, high = ratio_of_totals_interval(questions)
    ratio = estimate(ratio_of_totals_interval, questions)
    assert ratio / low > 1.2 * high / ratio


@pytest.mark.parametrize("count", [6, 10, 20, 48, 200])
def test_the_medians_bounds_lie_within_one_rank_of_the_exact_sign_tests(count):
    ratios = [rank + 0.5 for rank in range(count)]
    exact = stats.quantile_test(ratios).confidence_interval()
    low, high = median_ratio_interval([[(ratio, 1)] for ratio in ratios])
    assert exact.low <= low <= exact.low + 1
    assert exact.high - 1 <= high <= exact.high


@pytest.mark.parametrize("plan", [(5, 1), (5, 3), (10, 3)])
def test_ratio_intervals_cover_the_truth(plan):
    random = Random(f"{plan}")
    drawn = [tokens(random, *plan) for _ in range(1500)]
    for method, truth in zip(RATIOS, (2 / exp(0.125), 2), strict=True):
        assert 0.93 <= fmean(low <= truth <= high for low, high in map(method, drawn)) <= 0.975


def test_score_intervals_hold_their_estimate_in_any_order_and_mirror_with_the_sides():
    random = Random(4)
    for _ in range(300):
        weights = [random.random() ** 6 for _ in SCORES]
        questions = uneven(random, lambda weights=weights: random.choices(SCORES, weights)[0])
        low, high = score_difference_interval(questions)
        assert -1 <= low <= fmean(g - b for b, g in pooled(questions)) <= high <= 1
        assert high - low > 0.1
        assert score_difference_interval(shuffled(random, questions)) == (low, high)
        assert score_difference_interval(swapped(questions)) == (-high, -low)

        scores = [[graph for _, graph in pairs] for pairs in questions]
        low, high = mean_score_interval(scores)
        assert 0 <= low <= fmean(pooled(scores)) <= high <= 1
        assert high - low > 0.1
        assert mean_score_interval(shuffled(random, scores)) == (low, high)


@pytest.mark.parametrize("count", [5, 10, 20, 40])
@pytest.mark.parametrize("replicates", [1, 3])
def test_a_perfect_sample_gets_the_exact_binomial_bound_on_its_questions(count, replicates):
    bound = stats.binomtest(count, count).proportion_ci().low
    assert mean_score_interval(passes(count, count, replicates)) == pytest.approx((bound, 1))
    assert mean_score_interval(passes(0, count, replicates)) == pytest.approx((0, 1 - bound))
    ties = [[(1, 1)] * replicates] * count
    assert score_difference_interval(ties) == pytest.approx((bound - 1, 1 - bound))


@pytest.mark.parametrize("passed", [35, 50, 59, 60])
def test_passes_and_fails_get_wilsons_lower_bound(passed):
    wilson = stats.binomtest(passed, 60).proportion_ci(method="wilson")
    assert mean_score_interval(passes(passed, 60))[0] == pytest.approx(wilson.low)


def test_differences_of_passes_and_fails_get_tangos_lower_bound():
    count, wins, losses = 60, 2, 4

    def excess(delta):
        b = -wins - losses + (2 * count - wins + losses) * delta
        loss = (sqrt(b * b + 8 * count * losses * delta * (1 - delta)) - b) / (4 * count)
        return (wins - losses - count * delta) / sqrt(count * (2 * loss + delta * (1 - delta))) - Z_95

    questions = [[(0, 1)]] * wins + [[(1, 0)]] * losses + [[(1, 1)]] * (count - wins - losses)
    assert score_difference_interval(questions)[0] == pytest.approx(optimize.brentq(excess, -0.9, -0.04))


def test_partials_narrow_the_interval():
    low, high = mean_score_interval(passes(10, 20))
    inner_low, inner_high = mean_score_interval([[0.5]] * 20)
    assert low < inner_low < 0.5 < inner_high < high


@pytest.mark.parametrize("count", [*range(5, 22), 48])
def test_no_pass_rate_is_covered_less_than_92_percent_of_the_time(count):
    intervals = [mean_score_interval(passes(passed, count)) for passed in range(count + 1)]
    for truth in (bound - 1e-9 for bound, _ in intervals if bound):
        covered = [passed for passed, (low, high) in enumerate(intervals) if low <= truth <= high]
        assert stats.binom.pmf(covered, count, truth).sum() >= 0.92


def test_no_outcome_of_a_plan_beats_its_best_bounds():
    mean, difference = best_quality_bounds(5, 2)
    outcomes = combinations_with_replacement([[1], [0], [1, 1], [1, 0.5], [1, 0]], 5)
    for scores in outcomes:
        assert mean_score_interval(scores)[0] <= mean
        assert score_difference_interval([[(0, s) for s in each] for each in scores])[0] <= difference
    assert (mean, difference) == pytest.approx((0.025**0.2, 2 * 0.025**0.2 - 1))
    assert best_quality_bounds(4, 10) is None


def test_a_dominant_question_is_named_by_its_place_in_the_input():
    questions = [[], [(200, 100)], [(220, 100)], [], [(200, 1000)]]
    assert dominant_question(questions) == (4, 2.1)
    assert dominant_question(swapped(questions)) == (4, pytest.approx(1 / 2.1))
    assert dominant_question(questions[2:]) is None


def test_a_large_question_that_agrees_with_the_others_does_not_dominate():
    assert dominant_question([[(200, 100)], [(220, 100)], [(21_000, 10_000)]]) is None


def test_ordinary_runs_rarely_have_a_dominant_question():
    random = Random(5)
    assert fmean(dominant_question(tokens(random, 10, 3)) is not None for _ in range(500)) < 0.06
