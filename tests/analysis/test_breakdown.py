import random
from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.breakdown import breakdown_of, split_of
from pytest_cbm_savings.records import Split, Step, Usage
from pytest_cbm_savings.records.usage import LOADING

from support import records


def step(sent, written, reasoning=None, **results):
    return Step(Usage(sent, written, sent + written, reasoning_tokens=reasoning), None, results)


def split(*steps, unseen=0):
    return split_of(steps, sum(each.usage.total_tokens for each in steps) + unseen)


def test_a_result_counts_in_every_later_request():
    found = split(step(1000, 10, grep=399), step(1110, 20, read=1199, grep=399), step(1530, 5), unseen=7)
    assert found == Split((1000, 1110, 1530), 3000, {"grep": 300, "read": 300}, 35 + 2 * 10 + 20, 7)


@pytest.mark.parametrize("carried", [500, 0])
def test_reasoning_that_is_not_sent_again_takes_nothing_from_the_results(carried):
    assert split(step(1000, 510, 500, grep=4000), step(2010 + carried, 1)).results == {"grep": 1000}


def test_a_subagent_has_a_context_of_its_own():
    first, second = (replace(each, thread="a") for each in (step(200, 0, read=399), step(300, 0)))
    found = split(step(1000, 0, grep=199), first, step(1050, 0), second)
    assert (found.fixed, found.results, found.other) == (2400, {"grep": 50, "read": 100}, 0)


def test_loading_and_hook_text_count_in_every_later_request():
    found = split(
        replace(step(1100, 0, **{LOADING: 7999}), hooks=400),
        step(3100, 0, grep=599),
        replace(step(3300, 0), hooks=199),
    )
    graph = replace(records.side(7500), split=found)
    baseline = replace(records.side(900), split=split(step(900, 0)))
    both = breakdown_of(records.run_of((baseline, graph)).primary_pairs)
    assert (both.graph.fixed, both.graph.loading, both.graph.hooks) == (3000, 4000, 3 * 100 + 50)
    assert (both.graph.results, both.graph.other, both.graph.total) == ({"grep": 150}, 0, 7500)
    assert both.graph.first_requests - both.baseline.first_requests == 200


def test_compaction_shrinks_all_but_the_fixed_part():
    found = split(step(100, 0, read=4000), step(1100, 0), step(300, 0))
    assert (found.fixed, found.results) == (300, {"read": 1200})


def test_unknown_or_contradictory_counts_give_no_split():
    assert split_of([step(100, 1), Step(Usage())], 500) is None
    assert split_of([step(100, 1)], 100) is None
    assert split_of([], 100) is None


def test_the_parts_are_never_negative_and_add_up_to_the_total():
    draw = random.Random(0)
    for _ in range(2000):
        steps = [
            step(
                draw.randrange(1, 5000),
                n := draw.randrange(300),
                draw.randrange(n + 1),
                **{tool: draw.randrange(900) for tool in draw.sample("abc", draw.randrange(4))},
            )
            for _ in range(draw.randrange(1, 8))
        ]
        found = split(*steps)
        parts = [found.fixed, found.output, found.other, *found.results.values()]
        assert min(parts) >= 0
        assert sum(parts) == sum(each.usage.total_tokens for each in steps)


def test_a_report_says_why_the_graph_cost_more(project, model):
    run = project.run("--cbm-agent=openai:gpt-4o", "--cbm-orientation=Look.")
    found = run.summary["breakdown"]
    for side in ("graph", "baseline"):
        assert found[side]["total"] == run.tokens[side]
        assert found[side]["requests"] == sum(row[0] == side for row in model.ledger)
    assert (list(found["graph"]["results"]), list(found["baseline"]["results"])) == (
        ["trace_path"],
        ["read_file", "grep"],
    )
    assert ", the largest cause: " in run.text


def test_large_schemas_are_named_as_the_cause(project, real_cbm):
    text = project.run("--cbm-agent=probe", real_cbm).text
    assert "Fixed overhead, the largest cause" in text
    assert "unused (`graph-tools`) would lower that" in text


def test_a_custom_client_has_a_split_only_if_it_reports_requests(project):
    project.client()
    assert "Where the tokens went" not in project.run().text
    project.client("""
        session.record_request(input_tokens=100, output_tokens=10)
        session.record_result("search", "x" * 200)
        session.record_request(input_tokens=160, output_tokens=5)
        session.record_usage(input_tokens=260, output_tokens=15)
        return RIGHT
        """)
    assert project.run().summary["breakdown"]["graph"]["results"] == {"search": 100}


@pytest.mark.parametrize(("shown", "results"), [(40, 500), (40, 2000), (None, 500)])
def test_reasoning_that_is_not_itemised_is_not_taken_for_carried(shown, results):
    first = Step(Usage(1000, 800, 1800), shown, {"grep": 4 * results})
    assert split(first, step(1010 + results, 1)).results == {"grep": results}
