import random
from dataclasses import replace
from fractions import Fraction

import pytest

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import Ending, Exclusion, Stop

from support.records import run_of, side

GATES = {"min-graph-quality": 0.8, "min-token-reduction": 20}
GOOD = (side(100), side(50))
# Enough for an interval, so that only the open question stands in the way of a saving.
FIVE = [GOOD] * 5


def test_figures_equal_exact_arithmetic_over_the_pairs_that_have_them():
    chance = random.Random(4)
    scores = {"PASS": 1, "PARTIAL": Fraction(1, 2), "FAIL": 0, "ungraded": None}
    for _ in range(100):
        sides = [
            [
                side(chance.choice([None, 0, chance.randrange(10**7)]), chance.choice(list(scores)))
                for _ in "bg"
            ]
            for _ in range(chance.randrange(12))
        ]
        summary = summarise(run_of(*sides))
        counts = [[s.usage["full_session"].total_tokens for s in pair] for pair in sides]
        baseline, graph = (sum(pair[i] for pair in counts if None not in pair) for i in (0, 1))
        tokens = summary.windows["full_session"].tokens
        assert tokens.reduction_pct == (
            float(Fraction(100 * (baseline - graph), baseline)) if baseline else None
        )
        assert tokens.ratio == (float(Fraction(baseline, graph)) if graph else None)
        graded = [scores[g.grade.verdict] for _, g in sides if g.grade.verdict != "ungraded"]
        assert summary.quality.graph.mean == (float(Fraction(sum(graded), len(graded))) if graded else None)
        assert summarise(run_of(*chance.sample(run_of(*sides).trials, len(sides)))).windows == summary.windows


def test_a_value_exactly_at_its_threshold_passes():
    sides = [(side(100), side(80))] * 9 + [(side(100), side(80, "PARTIAL"))]
    gates = {"min-graph-quality": 0.95, "max-quality-drop": 0.05, "min-token-reduction": 20, "min-pairs": 10}
    summary = summarise(run_of(*sides, gates=gates))
    assert [gate.passed for gate in summary.gates] == [True] * 4
    assert summary.verdict.kind == "saves"


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        (run_of(gates=GATES), "there is no data"),
        (run_of(*FIVE, (side(100), side(50, "ungraded")), gates=GATES), "min-graph-quality failed"),
        (
            run_of(*FIVE, (side(99, "ungraded"), side(50)), gates=GATES | {"max-quality-drop": 1}),
            "max-quality-drop failed",
        ),
        (run_of(*[(side(100), side(50, calls=0))] * 5, gates=GATES), "the graph was never called"),
        (run_of(*FIVE, (side(100), side(None)), gates=GATES), "only 5 of 6 pairs"),
        (run_of(*FIVE, gates={"min-token-reduction": 20}), "no min-graph-quality gate"),
        (run_of(*FIVE, gates=GATES, picked_by_outcome="--lf"), "picked by earlier outcomes"),
        (replace(run_of(*FIVE, gates=GATES), ending=None), "it was killed"),
        (replace(run_of(*FIVE, gates=GATES), ending=Ending(Stop("Ctrl-C"))), "Ctrl-C"),
        (
            replace(run_of(*FIVE, GOOD, gates=GATES), trials=run_of(*FIVE).trials),
            "1 of 6 pairs did not finish",
        ),
    ],
)
def test_an_open_question_fails_the_savings_gate_and_is_no_saving(run, reason):
    summary = summarise(run)
    assert not summary.gates[-1].passed
    assert reason in summary.gates[-1].reason
    assert "saves" not in summary.verdict.kind + summary.verdict.text


def test_a_quality_bar_of_zero_establishes_nothing():
    run = run_of(*[(side(100, "FAIL"), side(10, "FAIL"))] * 5, gates={"min-graph-quality": 0})
    verdict = summarise(run).verdict
    assert (verdict.kind, verdict.quality) == ("fewer_tokens", "not_established")


def test_savings_are_also_given_without_the_pairs_that_made_no_graph_call():
    window = summarise(run_of((side(100), side(150)), (side(100), side(10, calls=0)))).windows["full_session"]
    assert (window.tokens.reduction_pct, window.with_graph_calls.tokens.reduction_pct) == (20, -50)


def test_an_excluded_pair_changes_no_figure():
    excluded = replace(
        run_of(GOOD, (side(10**6), side(1, "FAIL"))).trials[1], exclusions=(Exclusion("API failure", "x"),)
    )
    with_it, without = summarise(run_of(GOOD, excluded)), summarise(run_of(GOOD))
    assert (with_it.windows, with_it.quality) == (without.windows, without.quality)
    assert with_it.excluded[0].tokens == 10**6 + 1
