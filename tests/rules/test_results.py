"""The rules on quality and savings in docs/method.md, broken on purpose."""

import pytest

from support.model_server import Say, competent
from support.project import BAR
from support.repository import RIGHT, git

OPENAI = "--cbm-agent=openai:scripted"
SAVING = "--cbm-gate=min-token-reduction=10"


def test_rule_11_a_question_needs_a_real_dimension_and_ground_truth_from_the_source(project):
    project.client()
    project.write({"more.cbm.yaml": "- question: How fast?\n  dimension: speed\n"})
    project.run().assert_refused("more.cbm.yaml:2: dimension: must be one of definition,")
    project.write({"more.cbm.yaml": "- question: Who?\n  expect:\n    mentions: [only_in_the_graph]\n"})
    project.run().assert_refused("more.cbm.yaml:3: only_in_the_graph does not exist at")
    project.write({"more.cbm.yaml": "- question: Why?\n"})
    run = project.run(BAR)
    assert run.gates == {"min-graph-quality": False}
    assert "1 answer is ungraded" in run.text
    assert "Not covered: retrieval, architecture, cross-cutting." in run.text


def test_rule_12_each_condition_is_refused_every_tool_but_its_own(project, model):
    attempts = {
        "graph": [("read_file", {"path": "shop/cart.py"}), ("index_repository", {"repo_path": "."})],
        "baseline": [("search_graph", {"project": "shop"})],
    }
    model.script = lambda request: Say(RIGHT) if request.step else Say(calls=attempts[request.condition])
    run = project.run(OPENAI)
    run.counts(passed=2)
    assert {request.condition: " ".join(request.tools) for request in model.requests} == {
        "graph": "search_graph trace_path query_graph get_code_snippet get_architecture search_code",
        "baseline": "list_files grep read_file",
    }
    results = [result for request in model.requests for result in request.results]
    assert [result.startswith("There is no tool") for result in results] == [True] * 6


def test_rule_12_a_client_that_used_the_other_conditions_tool_is_excluded(project):
    project.client("if not graph: session.record_tool_call('mcp__cbm__search_graph')")
    run = project.run()
    run.counts(errors=2)
    assert "breach of isolation: the baseline session used mcp__cbm__search_graph" in run.text


def test_rule_13_an_empty_answer_fails_and_what_does_not_apply_leaves_the_denominator(project):
    ids = ["right", "half", "empty", "moot"]
    expect = "{mentions: [total, quote]}"
    project.write(
        {"questions.cbm.yaml": "".join(f"- {{id: {i}, question: {i}, expect: {expect}}}\n" for i in ids)}
    )
    project.write({"more.cbm.yaml": "- {question: Is there a database, applies: no}"})
    project.client(
        "RIGHT = {'half': 'total', 'empty': ' \\n'}.get(session.question, 'total and quote')",
        more="""
        def pytest_cbm_grade(question):
            return {"moot": "not_applicable", "empty": "PASS"}.get(question.id)
        """,
    )
    run = project.run()
    run.counts(passed=3, skipped=2)
    quality = run.summary["quality"]["graph"]
    assert (quality["mean"], quality["graded"], quality["unanswered"]) == (0.5, 3, {"empty_answer": 1})
    assert len(run.summary["not_applicable"]) == 2


def test_rule_15_fewer_tokens_with_wrong_answers_is_no_saving(project):
    project.client("if graph: return session.record_usage(total_tokens=1, tool_calls=1) or 'No idea.'")
    run = project.run(BAR, SAVING)
    assert run.tokens["reduction_pct"] == 99.5
    assert run.gates == {"min-graph-quality": False, "min-token-reduction": False}
    assert "quality did not hold" in run.text
    assert "saves" not in " ".join(run.summary["verdict"].values())
    project.run(SAVING).assert_refused("min-token-reduction needs a quality bar")


def test_rule_20_one_id_cannot_be_two_questions(project):
    project.client()
    project.write({"more.cbm.jsonl": '{"id": "WHERE", "question": "Something else?"}'})
    project.run().assert_refused("is already used at", "more.cbm.jsonl:1", "questions.cbm.yaml:1")


def test_rule_20_no_session_carries_over_to_another(project, model):
    run = project.run(OPENAI, "--cbm-replicates=2")
    assert len({(row["run_id"], row["condition"]) for row in run.rows()}) == len(run.rows()) == 8
    openings = [request for request in model.requests if request.step == 0]
    assert [len(request.body["messages"]) for request in openings] == [2] * 8


def test_rule_21_a_window_cannot_be_recorded_twice(project):
    project.client("""
        if session.question_id == "where":
            session.record_usage(total_tokens=5)
        """)
    run = project.run()
    run.counts(passed=1, errors=1)
    assert "full_session was recorded twice" in run.text
    header, graph, _ = (run.directory / "usage.csv").read_text().splitlines()
    assert header == (
        "run_id,condition,repo_sha,question_id,window,input_tokens,output_tokens,total_tokens,tool_calls,"
        "wall_time_ms,answer_artifact,quality_score"
    )
    assert graph.startswith(f"callers-r1-standin,graph,{project.sha},callers,full_session,50,10,60,1,")
    assert (run.directory / run.rows()[0]["answer_artifact"]).read_text() == RIGHT


def test_rule_22_a_costly_orientation_is_in_the_headline_but_not_in_answering(project, model):
    def orienting(request):
        if len(request.prompts) == 1:
            return Say("x" * 5000 if request.condition == "graph" else "Ready.")
        return Say(RIGHT) if request.condition == "graph" else competent(request)

    model.script = orienting
    run = project.run(OPENAI, "--cbm-orientation=Look around.", "-k", "where")
    for condition in ("graph", "baseline"):
        assert run.used(condition) == model.billed(condition)
        assert run.used(condition, "answering") == model.billed(condition, "Where is add_tax defined?")
    assert run.summary["windows"]["answering"]["tokens"]["reduction_pct"] > 0
    assert run.tokens["reduction_pct"] < 0


def test_rule_23_calls_that_never_reach_the_graph_are_counted(project, model):
    calls = [
        ("no_such_tool", {}),
        ("search_graph", "{broken"),
        ("trace_path", {"function_name": "\ud83d"}),
        ("grep", "[]"),
        ("search_graph", {}),
        ("grep", {}),
    ]
    model.script = lambda request: Say(RIGHT) if request.step else Say(calls=calls)
    assert [row["tool_calls"] for row in project.run(OPENAI).rows()] == ["6"] * 4


def test_rule_23_a_client_cannot_report_fewer_calls_than_it_made(project):
    project.client("for _ in range(2): session.record_tool_call('plan')")
    assert "full_session has tool_calls=1, but 2 were made" in project.run().text


def test_rule_24_a_window_that_one_side_lacks_is_not_inferred_or_compared(project):
    project.client("""
        if graph:
            session.record_usage("answering", total_tokens=5, tool_calls=1)
            return RIGHT
        """)
    run = project.run(BAR, SAVING)
    assert {(row["condition"], row["window"]) for row in run.rows()} == {
        ("graph", "answering"),
        ("baseline", "full_session"),
    }
    for window in run.summary["windows"].values():
        assert (window["pairs"], window["tokens"]["ratio"]) == (0, None)
    assert run.gates["min-token-reduction"] is False


@pytest.mark.parametrize(
    ("calls", "expected"), [("0 if graph else 4", (100, None)), ("3 if graph else 0", (None, 0))]
)
def test_rule_25_zero_denominators_are_not_available_and_nothing_is_added_to_them(project, calls, expected):
    project.client(f"session.record_usage(total_tokens=40, tool_calls={calls}); return RIGHT")
    found = project.run().summary["windows"]["full_session"]["tool_calls"]
    assert (found["reduction_pct"], found["ratio"]) == expected


def test_rule_26_a_ratio_comes_with_its_counts_failures_and_scope(project):
    project.client("if session.question_id == 'where': raise OSError('client crashed')")
    git(project.path, "remote", "add", "origin", "https://user:hunter2@example.invalid/shop.git?token=x")
    run = project.run("--cbm-agent=custom:model-x")
    report = " ".join((run.directory / "report.md").read_text().replace("|", " ").split())
    for text in (run.text, report):
        for fact in (
            "tokens 1 200 60 70.0% fewer 3.33x",
            "callers 200 / 60 4 / 1 PASS / PASS",
            "EXCLUDED: 1 pair",
            "client crashed",
            f"shop at {project.sha[:12]}: 2 questions, 1 replicate, 1 of 2 pairs counted",
            "Model: model-x",
            "Machine:",
            "ratio of totals",
        ):
            assert fact in text
    assert run.manifest["repository"]["remote"] == "https://example.invalid/shop.git"
