"""When one condition may be called the best."""

import random
from dataclasses import replace

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import Exclusion

from support.records import run_of, side

BAR = {"min-graph-quality": 0.8}


def run_with(chance, questions=20, failing=(), **means):
    def session(name, size):
        return side(
            round(size * means[name] * chance.lognormvariate(0, 0.3)), "FAIL" if name in failing else "PASS"
        )

    sizes = [chance.lognormvariate(0, 0.7) for _ in range(questions)]
    return run_of(*({name: session(name, size) for name in means} for size in sizes), gates=BAR)


def ranking(**arguments):
    return summarise(run_with(random.Random(0), **arguments)).ranking


def test_a_clear_lead_is_named():
    found = ranking(graph=6000, lean=2000, baseline=9000)
    assert (found.best, found.comparisons) == ("lean", 3)
    assert ranking(graph=6000, lean=5000, baseline=1000).best == "baseline"


def test_close_conditions_are_not_ranked():
    found = ranking(graph=5000, lean=5000, baseline=9000)
    assert found.best is None
    assert found.text.startswith("The data cannot rank the conditions")


def test_wrong_answers_do_not_make_a_condition_the_best():
    found = ranking(graph=4000, lean=1000, baseline=9000, failing=["lean"])
    assert (found.best, "Quality did not hold for lean" in found.text) == ("graph", True)


def test_an_unmeasured_pair_of_any_condition_stops_the_ranking():
    run = run_with(random.Random(0), graph=6000, lean=2000, baseline=9000)
    lost = replace(run.trials[0], exclusions=(Exclusion("API failure", "500", "lean"),))
    summary = summarise(replace(run, trials=(lost, *run.trials[1:])))
    assert (summary.ranking.best, summary.ranking.trials, summary.gates[0].passed) == (None, 19, True)
    assert summary.fails


def test_among_equal_conditions_a_best_one_is_seldom_claimed():
    chance, equal = random.Random(1), dict.fromkeys(["a", "b", "c", "d"], 3000)
    claims = [
        summarise(run_with(chance, questions=8, **equal, baseline=20_000)).ranking.best for _ in range(100)
    ]
    assert sum(map(bool, claims)) <= 2
