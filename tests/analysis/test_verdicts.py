"""What the intervals do to the leading sentence, the gates and the other views of a run."""

from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.gates import hopeless_gates
from pytest_cbm_savings.analysis.judging import judging_of
from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import AgentInfo, JudgeInfo, Question, Usage
from pytest_cbm_savings.report.parts import gate_text
from pytest_cbm_savings.report.view import view_of

from support.records import run_of, side

BAR = {"min-graph-quality": 0.8}
CHEAP, DEAR, MIXED = (400, 500, 600, 450, 550), (1900, 2000, 2100, 1800, 2200), (400, 1500, 600, 1300, 700)


def sides(graphs, verdict="PASS", baseline="PASS"):
    return [(side(1000, baseline), side(tokens, verdict)) for tokens in graphs]


@pytest.mark.parametrize(
    ("pairs", "gates", "kind", "quality", "words"),
    [
        (sides(CHEAP * 4), BAR, "saves", "held", "CBM saves 50.0% of tokens over 20 pairs (95% interval 46."),
        (sides(CHEAP), BAR, "saves", "held", "quality held on these questions (baseline 1.00, graph 1.00)."),
        (sides(CHEAP), {}, "fewer_tokens", "not_established", "no min-graph-quality gate is set"),
        (
            sides(CHEAP, "PARTIAL"),
            BAR,
            "fewer_tokens",
            "not_held",
            "quality did not hold (baseline 1.00, graph 0.50)",
        ),
        (
            sides(CHEAP * 4, "FAIL"),
            {},
            "fewer_tokens",
            "not_held",
            "quality fell (baseline 1.00, graph 0.00).",
        ),
        (
            sides(CHEAP * 4, "PARTIAL"),
            {"min-graph-quality": 0.5},
            "saves",
            "held",
            "fell (baseline 1.00, graph 0.50), but",
        ),
        (sides(CHEAP, "ungraded"), BAR, "fewer_tokens", "not_established", "no graph answer is graded"),
        (sides(DEAR), BAR, "more_tokens", "held", "With CBM, the agent used 100% more tokens"),
        (
            sides(MIXED),
            BAR,
            "cannot_tell",
            "held",
            "10.0% fewer tokens over 5 pairs, with a 95% interval from",
        ),
        (sides(CHEAP[:4]), BAR, "cannot_tell", "held", "an interval needs 5 questions, not 4"),
    ],
)
def test_the_verdict(pairs, gates, kind, quality, words):
    verdict = summarise(run_of(*pairs, gates=gates)).verdict
    assert (verdict.kind, verdict.quality) == (kind, quality)
    assert words in verdict.text
    assert max(len(sentence.split()) for sentence in verdict.text.split(". ")) <= 22
    assert ("saves" in verdict.text) == (kind == "saves")


def changed(run, **changes):
    return replace(run, plan=replace(run.plan, **changes))


@pytest.mark.parametrize(("graphs", "kind"), [(CHEAP, "saves"), (DEAR, "more_tokens")])
def test_a_stand_in_is_a_demonstration_and_claims_no_direction(graphs, kind):
    run = run_of(*sides(graphs), gates=BAR)
    (graph,) = run.plan.conditions
    stand_in = replace(graph, server=replace(graph.server, kind="stand-in"))
    verdict = summarise(changed(run, conditions=(stand_in,))).verdict
    assert (verdict.kind, verdict.text.split(":")[0]) == (kind, "This is a demonstration")
    assert not any(word in verdict.text for word in ("saves", "fewer", "more", "%"))


@pytest.mark.parametrize(
    ("costs", "words"),
    [
        (CHEAP, "Cost as billed was 50.0% lower (95% interval"),
        (DEAR, "Cost as billed was 100% higher (95% interval"),
        (MIXED, "Whether cost changes is open: as billed it was 10.0% lower, with a 95% interval from"),
        (CHEAP[:4], "Whether cost changes is open: as billed it was 51.2% lower, with no interval."),
    ],
)
def test_cost_is_stated_no_more_firmly_than_its_interval_allows(costs, words):
    def priced(cost):
        return replace(side(100), usage={"full_session": Usage(total_tokens=100, cost_usd=cost)})

    assert words in summarise(run_of(*((priced(1000), priced(cost)) for cost in costs))).verdict.text


@pytest.mark.parametrize(
    ("profile", "graphs", "calling", "kind"),
    [
        ("method", CHEAP, 1, "fewer_tokens"),
        ("installed", CHEAP, 1, "saves"),
        ("installed", CHEAP, 0, "cannot_tell"),
        ("installed", DEAR, 0, "more_tokens"),
        ("method", DEAR, 0, "cannot_tell"),
    ],
)
def test_as_installed_a_session_that_ignores_the_graph_counts(profile, graphs, calling, kind):
    pairs = [(side(1000), side(tokens, calls=int(n < calling))) for n, tokens in enumerate(graphs)]
    run = run_of(*pairs, gates=BAR | {"min-token-reduction": 20})
    summary = summarise(changed(run, controls=run.plan.controls | {"profile": profile}))
    assert (summary.verdict.kind, summary.gates[-1].passed) == (kind, bool(calling))
    assert summary.verdict.text.startswith("No session called the graph") == (not calling)
    assert ("Only 1 of them made a graph call" in summary.verdict.text) == bool(calling)


def test_replicates_are_not_questions():
    pairs = [
        replace(pair, question_id=f"q{n % 4}") for n, pair in enumerate(run_of(*sides(CHEAP * 8)).trials)
    ]
    summary = summarise(run_of(*pairs))
    tokens, quality = summary.windows["full_session"].tokens, summary.quality
    assert (tokens.pairs, tokens.questions) == (40, 4)
    assert {
        tokens.ratio_interval,
        tokens.reduction_interval,
        quality.graph.interval,
        quality.difference.interval,
    } == {None}


def test_a_gate_says_when_its_interval_spans_it_and_can_use_the_bound():
    gates = {"min-graph-quality": 0.4, "max-quality-drop": 0.1, "min-token-reduction": 45, "min-pairs": 5}
    estimate, bound = (
        summarise(run_of(*sides(CHEAP), gates=gates, gate_on=on)) for on in ("estimate", "bound")
    )
    assert [(g.passed, g.spans_threshold) for g in estimate.gates] == [(True, n in (1, 2)) for n in range(4)]
    assert "spans the threshold" in gate_text(estimate.gates[2])
    assert [gate.passed for gate in bound.gates] == [True, False, False, True]
    quality, tokens = bound.quality, bound.windows["full_session"].tokens
    worst = [quality.graph.interval[0], -quality.difference.interval[0], tokens.reduction_interval[0], 5]
    assert [gate.value for gate in bound.gates] == worst
    assert bound.verdict.quality == "not_established"
    (few,) = summarise(run_of(*sides(CHEAP[:4]), gates=BAR, gate_on="bound")).gates
    assert few.reason == "there is no interval to take a bound from"


@pytest.mark.parametrize("questions", [4, 5, 16, 17, 40])
def test_a_gate_is_hopeless_exactly_when_the_best_outcome_fails_it(questions):
    best = sides([1] * questions, baseline="FAIL")
    for gates in (
        BAR,
        {"min-graph-quality": 1},
        {"max-quality-drop": 0},
        {"max-quality-drop": -0.7},
        {"min-pairs": 17},
    ):
        for on in ("estimate", "bound"):
            (gate,) = summarise(run_of(*best, gates=gates, gate_on=on)).gates
            assert bool(list(hopeless_gates(gates, on == "bound", questions, questions))) != gate.passed


def test_the_median_of_pair_ratios():
    pairs = sides([0, 0, 800, 800, 2000, 50_000])
    summary = summarise(run_of(*pairs, aggregation="median"))
    tokens = summary.windows["full_session"].tokens
    assert (tokens.ratio, tokens.reduction_pct, tokens.without_ratio, tokens.graph) == (1.25, 20, 0, 53_600)
    assert "at the median of 6 pairs" in summary.verdict.text
    mostly_free = summarise(run_of(*sides([0, 0, 2000]), (side(0), side(0)), aggregation="median"))
    tokens = mostly_free.windows["full_session"].tokens
    assert (tokens.ratio, tokens.reduction_pct, tokens.without_ratio) == (None, 100, 1)


def test_a_question_that_dominates_is_named_in_the_lead():
    lead = view_of(summarise(run_of(*sides([*CHEAP, 20_000])))).lead
    assert "Without the question q5, the graph's tokens would be 50.0% fewer, not 275% more." in lead[1]
    assert len(view_of(summarise(run_of(*sides(CHEAP)))).lead) == 1


def test_results_by_dimension_and_by_passing_answers():
    pairs = [*sides([500, 300]), *sides([100], "FAIL"), *sides([7], "ungraded")]
    names = ("retrieval", "definition", "retrieval", None)
    questions = tuple(Question("?", id=f"q{n}", dimension=name) for n, name in enumerate(names))
    summary = summarise(run_of(*pairs, questions=questions))
    found = {
        name: (d.questions, d.quality.graph.mean, d.savings.tokens.reduction_pct)
        for name, d in summary.dimensions.items()
    }
    assert found == {"definition": (1, 1, 70), "retrieval": (2, 0.5, 70)}
    window = summary.windows["full_session"]
    assert (window.both_passed.pairs, window.both_passed.tokens.reduction_pct) == (2, 60)
    assert window.tokens_per_pass == {"graph": 900 / 2, "baseline": 3000 / 3}


@pytest.mark.parametrize(
    ("agent", "judge", "same"),
    [
        ("sonnet", "us.anthropic.claude-opus-4", True),
        ("o3-mini", "openai/gpt-5.5", True),
        ("gemma-3", "gemini-2.5-pro", True),
        ("glm-4", "zai/GLM-5", True),
        ("gpt-5.5", "claude-sonnet-4-6", False),
        ("qwen3-coder", "gpt-4o", False),
        (None, "gpt-4o", None),
    ],
)
def test_a_judge_of_the_agents_family_is_known(agent, judge, same):
    judged = JudgeInfo(AgentInfo("openai", judge, ""), "")
    assert judging_of(run_of(agent=AgentInfo("openai", agent, ""), judge=judged)).same_family is same
