"""Graph conditions other than the method's."""

import sys
from pathlib import Path

import pytest

from support.judge import JUDGE, judge_requests, shown, with_judge
from support.model_server import Say, competent
from support.project import ROOT
from support.repository import RIGHT

AGENT = "--cbm-agent=openai:gpt-4o"
RIVAL = (AGENT, "--cbm-server=rival")
FILES = ["list_files", "grep", "read_file"]


def graph_requests(model):
    return [request for request in model.requests if request.tools != FILES]


def calling(*calls, answer=RIGHT):
    def script(request):
        if request.tools == FILES:
            return competent(request)
        return Say(answer) if request.step else Say(calls=list(calls))

    return script


def test_the_methods_own_set_up_has_no_departure(project):
    run = project.run("--cbm-agent=probe")
    assert (run.summary["scope"]["departures"], "SET-UP" in run.text) == ([], False)


def test_a_subset_offers_and_mentions_only_its_tools(project, model):
    model.script = calling(("query_graph", {"project": "shop", "query": "MATCH (n) RETURN n"}))
    run = project.run(AGENT, "--cbm-graph-tools=trace_path,search_graph")
    last = graph_requests(model)[-1]
    assert last.tools == ["search_graph", "trace_path"]
    assert "Find symbols with search_graph and callers and callees with trace_path." in last.system
    assert "There is no tool 'query_graph'" in last.results[0]
    assert "lacked query_graph, get_code_snippet, get_architecture, search_code." in run.text


def test_a_custom_client_is_held_to_the_subset(project):
    project.client("graph and session.record_tool_call('mcp__cbm__query_graph')")
    assert "the graph session used mcp__cbm__query_graph" in project.run("--cbm-graph-tools=trace_path").text


def test_file_tools_and_own_instructions(project, model):
    project.configure("graph-file-tools = true\ngraph-instructions = 'Prefer {project}, as {you} like.'")
    model.script = calling(
        ("read_file", {"path": "shop/cart.py"}), ("read_file", {"path": "questions.cbm.yaml"})
    )
    run = project.run(AGENT)
    run.counts(passed=2)
    last = graph_requests(model)[-1]
    assert (len(last.tools), last.tools[6:]) == (9, FILES)
    assert last.system.endswith("Prefer shop, as {you} like.")
    assert ["def checkout" in last.results[0], "mentions" in last.results[1]] == [True, False]
    assert "No session called the graph" in run.text
    assert len(run.summary["scope"]["departures"]) == 2


def rival(project, **changes):
    program = [sys.executable, str(ROOT / "tests" / "support" / "rival.py")]
    table = {
        "command": [*program, "serve", "{root}"],
        "index": [*program, "index", "{root}"],
        "tools": ["lookup", "read_file"],
        "writes": [".rival"],
        "env": "{RIVAL_MODE = 'quick'}",
        "check": "{tool = 'lookup', arguments = {name = 'def quote'}, finds = 'shop/prices.py'}",
    } | changes
    lines = (f"{key} = {value}" for key, value in table.items() if value)
    project.configure("\n".join(["[tool.cbm-savings.servers.rival]", *lines]))


def test_another_server_completes_a_run_that_compares_with_cbm(project, model, command, monkeypatch):
    monkeypatch.setenv("HOME", str(project.outside))
    rival(project)
    ours = project.run(AGENT)
    model.script = calling(("lookup", {"name": "add_tax"}), ("read_file", {"name": "RATE"}))
    model.requests.clear()
    run = project.run(*RIVAL, "--cbm-replicates=2")
    run.counts(passed=4)
    last = graph_requests(model)[-1]
    assert (last.tools, "{root}" in last.system) == (["lookup", "read_file"], False)
    assert "shop/prices.py:def add_tax" in last.results[0]
    assert {pair["graph"]["graph_calls"] for pair in run.summary["pairs"]} == {2}
    assert run.read("indexes/01.json")["calls"][0]["output"] == "indexed None quick\n"
    assert not (Path.home() / "touched").exists()
    assert "the server rival (not CBM)" in run.summary["verdict"]["text"]
    assert "server: stand-in in A, rival in B" in command("compare", ours.directory, run.directory).text


def test_the_judge_is_blind_to_another_servers_tools(project, model):
    rival(project)
    model.script = with_judge(agent=calling(("lookup", {"name": "x"}), answer=f"Rival's lookup gave {RIGHT}"))
    project.run(*RIVAL, JUDGE).counts(passed=2)
    assert f"[tool]'s [tool] gave {RIGHT}" in shown(judge_requests(model)[0]).values()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tools": None}, "needs `tools`, the read-only ones to offer. It has: lookup, read_file, run_shell"),
        ({"tools": ["find"]}, "has no tool find"),
        ({"writes": None}, "changed or added: .rival/index.txt"),
        ({"index": ["false"]}, "the index command exited with 1"),
        ({"command": ["no-such-server"]}, "pyproject.toml:4: no-such-server was not found"),
        ({"command": ["true"]}, "the server rival failed during start-up"),
        ({"check": "{tool = 'lookup', arguments = {name = 'x'}, finds = 'gone'}"}, "does not find gone"),
        ({"check": "{tool = 'lookup', arguments = {name = 'quote'}, finds = 'quote'}"}, "an echo of them"),
        ({"pass-env": ["RIVAL_UNSET"]}, "needs RIVAL_UNSET"),
    ],
)
def test_a_server_that_cannot_work_is_refused_before_spending(project, model, changes, cause):
    rival(project, **changes)
    project.run(*RIVAL).assert_refused(cause)
    assert not model.requests


def test_the_probe_refuses_what_it_cannot_use(project):
    rival(project)
    project.run("--cbm-agent=probe", "--cbm-server=rival").assert_refused("the probe knows only CBM's tools")
    project.run("--cbm-agent=probe", "--cbm-graph-tools=search_graph").assert_refused("needs query_graph")
    project.run(AGENT, "--cbm-server=other").assert_refused("Known: cbm, rival")


def test_the_probe_answers_with_just_the_tools_that_it_asks_for(project):
    run = project.run("--cbm-agent=probe", "--cbm-graph-tools=search_graph,query_graph,get_code_snippet")
    assert run.summary["quality"]["graph"]["mean"] == 1


@pytest.mark.parametrize(("working", "kind"), [(0, "cannot_tell"), (2, "fewer_tokens"), (3, "saves")])
def test_a_graph_that_gave_only_errors_gets_no_credit(project, model, working, kind):
    def script(request):
        name = (
            request.project if request.tools != FILES and int(request.prompts[0][-1]) < working else "guessed"
        )
        return calling(("trace_path", {"project": name, "function_name": "add_tax"}))(request)

    project.ask(5)
    model.script = script
    gates = ["--cbm-gate=min-graph-quality=0.8", "--cbm-gate=min-token-reduction=1"]
    run = project.run(AGENT, "--cbm-graph-instructions=Prefer trace_path over search_graph.", *gates)
    assert (run.summary["verdict"]["kind"], run.gates["min-token-reduction"]) == (kind, bool(working))
    assert (f"GRAPH ERRORS: {5 - working} of 5 calls" in run.text) == (working < 3)


def test_a_gate_on_index_time_needs_an_index_command(project, model):
    rival(project, index=None)
    project.run(*RIVAL, "--cbm-gate=max-index-seconds=9").assert_refused("has no index command")


def test_an_index_command_may_leave_a_daemon(project, model):
    rival(project, index=["sh", "-c", "sleep 600 & exit 0"], check=None)
    model.script = calling()
    project.run(*RIVAL).counts(passed=2)
