from math import exp, nan
from random import Random
from statistics import median

import pytest

from pytest_cbm_savings.analysis.intervals import (
    mean_score_interval,
    median_ratio_interval,
    ratio_of_totals_interval,
)
from pytest_cbm_savings.analysis.precision import designs, questions_for_quality

either_aggregation = pytest.mark.parametrize("of_median", [False, True])


def pilot(random, questions, replicates, effect=0.5, runs=0.35):
    levels = [(random.gauss(10, 0.7), random.gauss(-0.7, effect)) for _ in range(questions)]
    return [
        [(exp(random.gauss(size, runs)), exp(random.gauss(size + shift, runs))) for _ in range(replicates)]
        for size, shift in levels
    ]


def half_width(questions, of_median):
    low, high = (median_ratio_interval if of_median else ratio_of_totals_interval)(questions)
    return 50 * (1 / low - 1 / high)


@either_aggregation
def test_a_pilot_without_an_interval_plans_nothing(of_median):
    assert designs([*pilot(Random(0), 4, 3), []], 10, of_median) == []
    assert designs([[(0, 5)]] * 8, 10, of_median) == []
    assert designs([[(5, 0)]] * 8, 10, of_median) == []


@either_aggregation
def test_a_pilot_without_replicates_says_nothing_about_them(of_median):
    assert [design.replicates for design in designs(pilot(Random(0), 8, 1), 10, of_median)] == [1]


@either_aggregation
def test_designs_meet_the_wish_and_replicates_never_raise_the_questions(of_median):
    random = Random(1)
    for _ in range(20):
        questions = [pairs[: random.randint(1, 3)] for pairs in pilot(random, 9, 3)]
        found = designs(questions, 5, of_median)
        assert [design.replicates for design in found] == [1, 2, 3, 5]
        counts = [design.questions for design in found]
        assert counts == sorted(counts, reverse=True)
        for design in found:
            assert 0 < design.half_width <= 5
            assert 5 <= design.questions_range[0] <= design.questions <= design.questions_range[1]
        assert designs([pairs[::-1] for pairs in questions[::-1]], 5, of_median) == found


@either_aggregation
def test_replicates_help_only_against_noise_between_runs(of_median):
    one, *_, five = designs(pilot(Random(2), 100, 3, effect=0), 1, of_median)
    assert five.questions < 0.35 * one.questions
    one, *_, five = designs(pilot(Random(2), 100, 3, runs=0), 1, of_median)
    assert five.questions == one.questions


def test_the_pilots_own_precision_needs_about_the_pilot_and_half_of_it_four_times_as_much():
    questions = pilot(Random(3), 100, 3)
    own = half_width(questions, of_median=False)
    assert designs(questions, own)[2].questions == pytest.approx(100, rel=0.1)
    assert designs(questions, own / 2)[2].questions == pytest.approx(400, rel=0.1)


@either_aggregation
def test_planned_designs_reach_about_the_wanted_half_width(of_median):
    random = Random(4)
    reached = []
    for _ in range(100):
        design = designs(pilot(random, 20, 3), 10, of_median)[1]
        reached.append(half_width(pilot(random, design.questions, design.replicates), of_median))
    assert 8.5 < median(reached) < 12


def test_wishes_at_the_extremes():
    questions = pilot(Random(5), 10, 1)
    assert designs(questions, 1e6)[0].questions == 5
    assert designs(questions, 1e-9) == []
    assert designs([[(4000, 1000)]] * 5, 1)[0].questions == 5
    for wish in (0, -1, nan):
        with pytest.raises(ValueError, match="must be above 0"):
            designs(questions, wish)


@pytest.mark.parametrize("bar", [0.5, 0.8, 0.9, 0.99])
def test_perfect_answers_need_exactly_the_questions_named(bar):
    count = questions_for_quality(bar, [1])
    assert mean_score_interval([[1]] * (count - 1))[0] < bar <= mean_score_interval([[1]] * count)[0]


def test_quality_needs_more_questions_the_nearer_the_mean_is_to_the_bar():
    pilots = ([0] * failed + [1] * (20 - failed) for failed in (0, 2, 3, 4, 6))
    assert [questions_for_quality(0.8, pilot) for pilot in pilots] == [17, 62, 246, None, None]
    assert questions_for_quality(0, [0.5]) == 5
    assert questions_for_quality(0.3, [0.1 + 0.2]) is None


def test_scores_that_vary_little_need_fewer_questions():
    count = questions_for_quality(0.8, [0.9])
    assert mean_score_interval([[0.9]] * (count - 1))[0] < 0.8 <= mean_score_interval([[0.9]] * count)[0]
    assert count < 62
