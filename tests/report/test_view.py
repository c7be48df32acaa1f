"""The counts, the advice and the set-up, as every report words them."""

from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import AgentInfo, Exclusion, Split, ToolSpec, Usage
from pytest_cbm_savings.report import markdown, terminal
from pytest_cbm_savings.report.parts import change_span
from pytest_cbm_savings.report.view import view_of

from support.records import run_of, side

GOOD = (side(100), side(50))
BROKEN = (Exclusion("API failure", "busy", "graph"),)


def text_of(run):
    return " ".join(" ".join(terminal.render(view_of(summarise(run)))).split())


def with_controls(run, **controls):
    return replace(run, plan=replace(run.plan, controls=run.plan.controls | controls))


def test_a_pair_is_lost_once_however_often_it_was_tried():
    run = run_of(*[GOOD] * 5)
    first = [replace(trial, exclusions=BROKEN) for trial in run.trials[:4]]
    again = [replace(t, run_id=f"{t.run_id}-a2", attempt=2) for t in (*first[:3], run.trials[3])]
    text = text_of(replace(run, trials=(*first, *again, run.trials[4])))
    assert "EXCLUDED: 3 pairs, left out of every figure here. Nothing is left of q0, q1, q2." in text
    assert "Lost, and in no figure: 3 pairs, in 6 attempts." in text
    assert "Replaced by a later attempt, so not lost: 1 attempt. q3-r1 (graph)" in text
    assert "5 questions, 1 replicate, 2 of 5 pairs counted" in text
    assert "Lost whole: q0, q1, q2." in text


def test_a_run_with_no_counted_pair_keeps_its_questions_and_has_no_empty_section():
    run = run_of(
        *(replace(trial, exclusions=BROKEN) for trial in run_of(GOOD, GOOD).trials), not_applicable={}
    )
    assert [section.title for section in view_of(summarise(run)).sections] == [
        "Exclusions",
        "Scope of the claim",
    ]
    assert "2 questions, 1 replicate, 0 of 2 pairs counted" in text_of(run)


@pytest.mark.parametrize(
    ("measure", "reductions", "text"),
    [
        ("tokens", (10, 30), "10.0% to 30.0% fewer"),
        ("tokens", (-200, -120), "120% to 200% more"),
        ("cost", (-30, 10), "10.0% lower to 30.0% higher"),
    ],
)
def test_an_interval_is_in_words(measure, reductions, text):
    assert change_span(measure, reductions) == text


def advised(**graph_changes):
    """The graph makes 2 requests of 1,000 fixed tokens, and the baseline 4 of 200."""
    baseline = replace(side(1600), split=Split((200, 300, 500, 600), 800, {"grep": 800}, 0, 0))
    graphs = [
        replace(
            side(2000 + results),
            split=Split((1000, 1000 + results), 2000, {"search_graph": results}, 0, 0),
            **{"graph_tools_called": {"search_graph": 1}} | graph_changes,
        )
        for results in (100, 900)
    ]
    run = run_of(*((baseline, graph) for graph in graphs))
    # As JSON, each is 400 characters long.
    tools = tuple(
        ToolSpec(name, "x" * (349 - len(name)), {"a": "b"}) for name in ("search_graph", "trace_path")
    )
    (condition,) = run.plan.conditions
    return replace(run, plan=replace(run.plan, conditions=(replace(condition, tools=tools),)))


def test_advice_names_the_unused_tools_the_setting_the_break_even_and_the_costliest_calls():
    text = text_of(advised())
    assert "No session called trace_path. Their schemas add about 100 tokens to every request" in text
    assert "spare about 400 tokens, or 8.0% of the graph's" in text
    assert "cost 2,000 tokens a session, and a baseline request costs 400 on average" in text
    assert "more than about 5.0 requests. These took 4.0." in text
    assert "q1-r1 search_graph 1 900 q0-r1 search_graph 1 100" in text
    assert '```toml\ngraph-tools = ["search_graph"]\n```' in markdown.render(view_of(summarise(advised())))


def test_no_tool_is_called_unused_where_calls_have_no_names():
    assert "No session called" not in text_of(advised(graph_tools_called={}))


def test_the_installed_profile_is_given_no_setting_that_it_would_ignore():
    assert "graph-tools =" not in text_of(with_controls(advised(), profile="installed"))


def test_a_coding_agent_under_the_method_is_not_the_cost_of_adopting_cbm():
    run = run_of(GOOD, agent=AgentInfo("codex", "m", "Codex", changes=("tool deferral is off",)))
    for phrase in ("NOT THE COST OF ADOPTING CBM", "Tool deferral is off.", "Profile: method."):
        assert phrase in text_of(run)
    installed = text_of(with_controls(run, profile="installed"))
    assert ("NOT THE COST" in installed, "Profile: installed." in installed) == (False, True)
    assert "NOT THE COST" not in text_of(run_of(GOOD))


def test_adoption_and_the_cost_of_a_question():
    def priced(cost, calls):
        usage = {"full_session": Usage(total_tokens=100, cost_usd=cost)}
        return replace(
            side(100, calls=calls), usage=usage, graph_tools_called={"trace_path": 1} if calls else {}
        )

    text = text_of(run_of(*((priced(0.5, 0), priced(0.1 * n, n % 2)) for n in range(1, 6))))
    assert (
        "3 of 5 sessions (60.0%) called the graph with success. Sessions that tried each tool: trace_path 3."
        in text
    )
    assert "as billed mean 95% interval baseline $0.5000" in text
    assert "difference $0.2000 less" in text


def test_adoption_is_not_claimed_where_calls_are_unknown():
    assert "called the graph" not in text_of(run_of((side(100), side(50, calls=None))))
