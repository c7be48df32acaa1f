"""The rule of until-settled, and the figures of a run that has looks."""

from dataclasses import replace
from random import Random

import pytest
from scipy import stats

from pytest_cbm_savings.analysis.looks import looks_for
from pytest_cbm_savings.analysis.pilot import forecast
from pytest_cbm_savings.analysis.settling import may_stop, trials_after
from pytest_cbm_savings.analysis.shards import combined
from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.records import UNFINISHED, Ending, Exclusion, Looks, Usage
from pytest_cbm_savings.report.forecast import forecast_view

from support.records import run_of, side

NAMES = [f"q{number}" for number in range(100)]
LOOKS = Looks(tuple(NAMES), (25, 50, 75, 100), 0.0182)


def pairs(count=100, share=0.5, fails_every=0):
    """The graph uses about that `share` of the tokens."""
    random = Random(1)
    for number in range(count):
        tokens = random.randint(5_000, 15_000)
        verdict = "FAIL" if fails_every and number % fails_every == 0 else "PASS"
        yield side(tokens), side(round(tokens * share * random.uniform(0.6, 1.4)), verdict)


def at_first_look(entries, **settings):
    run = run_of(*entries, looks=LOOKS, **settings)
    skipped = tuple(sorted(trials_after(run.plan, 25)))
    return replace(run, trials=run.trials[:25], ending=Ending(skipped=skipped))


@pytest.mark.parametrize(
    ("count", "after"),
    [(20, (10, 20)), (39, (13, 26, 39)), (41, (10, 20, 30, 41)), (100, (20, 40, 60, 80, 100))],
)
def test_the_looks_together_err_one_time_in_twenty(count, after):
    looks = looks_for(NAMES[:count], seed=0)
    assert looks.after == after
    correlation = [[(min(a, b) / max(a, b)) ** 0.5 for a in after] for b in after]
    bounds = [stats.norm.isf(looks.error_rate / 2)] * len(after)
    inside = stats.multivariate_normal(cov=correlation, seed=1).cdf(bounds, lower_limit=[-b for b in bounds])
    assert inside == pytest.approx(0.95, abs=0.001)


def test_the_order_follows_the_seed_alone():
    order = looks_for(NAMES, seed=0).order
    assert order == looks_for(NAMES[::-1], seed=0).order != looks_for(NAMES, seed=1).order
    assert looks_for(NAMES[:30], seed=0).order == tuple(name for name in order if name in NAMES[:30])
    assert looks_for(NAMES[:19], seed=0) is None


@pytest.mark.parametrize("after", [(), (50, 25, 100), (0, 100), (25, 50)])
def test_looks_that_do_not_fit_are_not_believed(after):
    with pytest.raises(ValueError, match="do not fit"):
        replace(LOOKS, after=after)


@pytest.mark.parametrize(
    ("results", "gates", "stops"),
    [
        ({}, {}, True),
        ({"share": 2}, {}, True),
        ({"share": 1}, {}, False),
        ({}, {"min-graph-quality": 0.8}, True),
        # 25 passes bound the mean at 0.86 with one look, and at 0.83 with four.
        ({}, {"min-graph-quality": 0.85}, False),
        ({"fails_every": 10}, {"min-graph-quality": 0.8}, False),
        ({"fails_every": 2}, {"min-graph-quality": 0.8, "min-token-reduction": 50}, True),
        ({}, {"min-graph-quality": 0.8, "min-token-reduction": 20}, True),
        ({}, {"min-graph-quality": 0.8, "min-token-reduction": 50}, False),
        ({}, {"min-graph-quality": 0.8, "min-token-reduction": 80}, True),
        ({}, {"min-graph-quality": 0.8, "min-cost-reduction": 20}, False),
        ({}, {"max-quality-drop": 0.05}, False),
        ({"fails_every": 2}, {"max-quality-drop": 0.05}, True),
        ({}, {"min-pairs": 25}, True),
        ({}, {"min-pairs": 26}, False),
    ],
    ids=str,
)
def test_it_stops_once_the_direction_and_every_gate_are_decided(results, gates, stops):
    assert may_stop(at_first_look(pairs(**results), gates=gates), 25, ()) is stops


def test_every_condition_must_be_decided():
    def with_lean(share):
        both = zip(pairs(), pairs(share=share), strict=True)
        return at_first_look({"graph": a[1], "lean": b[1], "baseline": a[0]} for a, b in both)

    assert not may_stop(with_lean(1), 25, ())
    assert may_stop(with_lean(0.3), 25, ())
    assert "3 comparisons at 4 looks" in summarise(with_lean(0.3)).ranking.text


@pytest.mark.parametrize(
    "change",
    [
        {"exclusions": (UNFINISHED,)},
        {"exclusions": (Exclusion("api failure", "500", "graph"),)},
        {"grader_error": "the hook failed"},
        {"sessions": {"graph": side(None), "baseline": side(9_000)}},
    ],
    ids=str,
)
def test_it_never_stops_while_a_pair_is_unmeasured(change):
    run = at_first_look(pairs())
    assert not may_stop(replace(run, trials=(replace(run.trials[0], **change), *run.trials[1:])), 25, ())


def test_it_stops_only_on_exactly_the_trials_that_are_due():
    run = run_of(*pairs(), looks=LOOKS)
    assert not may_stop(replace(run, trials=run.trials[:26]), 25, ())
    assert not may_stop(replace(run, trials=run.trials[1:25]), 25, ())
    assert may_stop(replace(run, trials=run.trials[1:25]), 25, [run.trials[0].key])


def test_a_costly_failed_attempt_keeps_the_direction_open():
    run = at_first_look(pairs())
    sessions = {"graph": side(200_000)}
    failed = replace(run.trials[0], sessions=sessions, exclusions=(Exclusion("api failure", "500", "graph"),))
    assert not may_stop(replace(run, trials=(failed, *run.trials)), 25, ())


def priced(session):
    tokens = session.full_session.total_tokens
    usage = Usage(total_tokens=tokens, tool_calls=tokens // 1000, cost_usd=tokens * 1e-6)
    return replace(session, usage={"full_session": usage})


def intervals_in(value):
    for name, part in vars(value).items():
        if name.endswith("interval") and part:
            yield part
        for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else [part]:
            if hasattr(inner, "__dict__"):
                yield from intervals_in(inner)


@pytest.mark.parametrize("aggregation", ["totals", "median"])
def test_every_interval_allows_for_the_looks_even_at_the_end(aggregation):
    entries = [tuple(map(priced, pair)) for pair in pairs(fails_every=5)]
    plain, looking = (
        summarise(run_of(*entries, gates={"min-graph-quality": 0.5}, aggregation=aggregation, looks=looks))
        for looks in (None, LOOKS)
    )
    assert looking.settled is None
    both = list(zip(intervals_in(plain), intervals_in(looking), strict=True))
    assert len(both) > 20
    for (low, high), (wide_low, wide_high) in both:
        assert wide_low <= low
        assert high <= wide_high
        assert wide_high - wide_low > high - low


def test_a_settled_run_is_complete_and_says_what_it_did_not_spend():
    run = at_first_look([tuple(map(priced, pair)) for pair in pairs()], gates={"min-graph-quality": 0.8})
    summary = summarise(run)
    tokens = summary.windows["full_session"].tokens
    assert (summary.fails, summary.incomplete, summary.verdict.kind) == (False, None, "saves")
    assert (summary.settled.look, summary.settled.sessions_not_run) == (1, 150)
    assert summary.settled.tokens_not_spent == 3 * (tokens.baseline + tokens.graph)
    assert summary.settled.cost_not_spent == pytest.approx(summary.settled.tokens_not_spent * 1e-6)
    assert summarise(replace(run, ending=Ending())).incomplete
    assert summarise(replace(run, ending=None)).settled is None


def test_skipping_the_rest_does_not_make_an_open_result_settled():
    summary = summarise(at_first_look(pairs(share=1)))
    assert (summary.settled, summary.scope.subset) == (None, "75 skipped while running")


def test_a_later_gate_must_be_decided_by_the_pairs_that_ran():
    (gate,) = summarise(at_first_look(pairs(), gates={"min-graph-quality": 0.9})).gates
    assert (gate.estimate, gate.passed) == (1, False)
    assert "before this was decided" in gate.reason


def test_a_run_with_looks_is_combined_with_no_other():
    with pytest.raises(InputError, match="b ran until settled"):
        combined({"a": run_of(*pairs(5)), "b": at_first_look(pairs())})


@pytest.mark.parametrize(
    ("gates", "saved"), [({}, 75), ({"min-graph-quality": 0.75}, 50), ({"min-graph-quality": 0.99}, 0)]
)
def test_a_plan_expects_the_saving_that_the_gates_leave(gates, saved):
    # All pass, which bounds the mean at 0.62 after 10 questions and at 0.79 after 20.
    found = forecast(run_of(*pairs(40), gates=gates), "tokens", precision=10)
    (saving,) = found.until_settled
    assert (saving.questions, saving.saved_pct) == (40, saved)
    assert any("until-settled" in section.title for section in forecast_view(found).sections)


def test_the_cost_of_a_question_is_each_sides_mean():
    entries = [tuple(map(priced, pair)) for pair in pairs(30)]
    baseline, graph = ([s.full_session.cost_usd for s in sessions] for sessions in zip(*entries, strict=True))
    found = summarise(run_of(*entries)).cost_per_question
    assert (found.graph.mean, found.baseline.mean) == pytest.approx((sum(graph) / 30, sum(baseline) / 30))
    assert found.difference.mean == pytest.approx(found.graph.mean - found.baseline.mean)
    # Close to Student's interval, since these costs are hardly skewed.
    assert found.difference.interval == pytest.approx(
        stats.ttest_rel(graph, baseline).confidence_interval(), rel=0.03
    )
    assert found.graph.interval == pytest.approx(stats.ttest_1samp(graph, 0).confidence_interval(), rel=0.03)
    assert summarise(run_of(*entries[:4])).cost_per_question.difference.interval is None
    assert summarise(run_of(*pairs(30))).cost_per_question is None
