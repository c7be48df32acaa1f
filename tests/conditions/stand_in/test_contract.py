"""Holds the stand-in to recordings of CBM 0.10.8: the same requests must get replies of the same shape."""

import json
import re

import pytest

from pytest_cbm_savings.conditions.servers.cbm import payloads
from pytest_cbm_savings.conditions.servers.stand_in.server import Server
from pytest_cbm_savings.conditions.servers.stand_in.tools import Tools

from support.project import shared
from support.repository import commit, git

# The recordings ask for these names.
FILES = {
    "src/pluggy/_manager.py": """\
        class PluginManager:
            def __init__(self): ...

            def register(self, hookwrapper):
                return _multicall()


        class Other:
            def __init__(self): ...


        @decorate()
        def _multicall():
            return decorate()


        def decorate(): ...
        """
}


@pytest.fixture
def ask(tmp_path):
    commit(tmp_path / "graph", FILES)
    git(tmp_path / "graph", "switch", "--detach", "--quiet")
    server = Server(Tools(tmp_path / "cache"))

    def ask(tool, **arguments):
        params = {"name": tool, "arguments": {"project": "srv-run-graph", **arguments}}
        return server.reply({"id": 1, "method": "tools/call", "params": params})["result"]["content"][0][
            "text"
        ]

    ask.server = server
    ask.indexed = ask("index_repository", repo_path=str(tmp_path / "graph"), name="srv-run-graph")
    return ask


def assert_same_shape(ours, theirs):
    """The stand-in may leave keys out, but may not invent one or change a type."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        for key, value in ours.items():
            assert_same_shape(value, theirs[key])
    elif isinstance(ours, list) and ours and theirs:
        assert_same_shape(ours[0], theirs[0])


def outline(text):
    return [re.sub(r": [^ ]+", ":", line, count=1) for line in re.findall(r"^\w+: .*", text, re.MULTILINE)]


def recorded(name):
    return json.loads(shared(f"cbm-recordings/0.10.8/{name}.json").read_text())


def test_the_recorded_session(ask):
    lines = shared("cbm-recordings/0.10.8/mcp/transcript.jsonl").read_text().splitlines()
    messages = [json.loads(line)["message"] for line in lines]
    replies = {message["id"]: message for message in messages if "method" not in message}
    compared = 0
    for request in messages:
        if request.get("method") not in ("initialize", "ping", "no/such", "tools/call"):
            continue
        ours, theirs = ask.server.reply(request), replies[request["id"]]
        assert_same_shape(ours, theirs)
        if request["method"] == "tools/call":
            ours, theirs = ours["result"], theirs["result"]
            assert (ours["isError"], ours.keys()) == (theirs["isError"], theirs.keys())
            ours, theirs = (outline(result["content"][0]["text"]) for result in (ours, theirs))
            assert [line for line in ours if line not in theirs] in ([], ["packages:  (cols: name nodes)"])
            compared += 1
    assert compared == 15


def test_tool_arguments_are_a_subset_of_cbms(ask):
    listed = recorded("mcp/tools-list")
    theirs = {tool["name"]: tool["inputSchema"] for tool in listed.get("result", listed)["tools"]}
    for tool in ask.server.reply({"id": 1, "method": "tools/list"})["result"]["tools"]:
        ours = tool["inputSchema"]
        assert sorted(ours["required"]) == sorted(theirs[tool["name"]].get("required", []))
        for name, schema in ours["properties"].items():
            assert schema["type"] == theirs[tool["name"]]["properties"][name]["type"]


def test_indexing_and_ambiguity(ask):
    assert_same_shape(json.loads(ask.indexed), json.loads(recorded("cli/index_repository")["stdout"]))
    for tool, argument in (("trace_path", "function_name"), ("get_code_snippet", "qualified_name")):
        ours = json.loads(ask(tool, **{argument: "__init__"}))
        assert ours["status"] == "ambiguous"
        assert_same_shape(ours, json.loads(recorded(f"cli/{tool}-ambiguous")["stdout"]))


def test_it_really_indexes(ask, tmp_path):
    def callers(name):
        reply = ask("query_graph", query=f"MATCH (f)<-[:CALLS]-(c) WHERE f.name = '{name}' RETURN c.name")
        return sorted(row["c.name"] for row in payloads.table(reply, "rows"))

    assert callers("decorate") == ["_multicall", "src/pluggy/_manager.py"]
    far = ask("query_graph", query="MATCH (f {name: 'decorate'})<-[:CALLS*1..2]-(c:Method) RETURN c.name")
    assert payloads.table(far, "rows") == [{"c.name": "register"}]
    trace = ask("trace_path", function_name="register", direction="outbound")
    assert [(row["name"], row["hop"]) for row in payloads.table(trace, "callees")] == [
        ("_multicall", "1"),
        ("decorate", "2"),
    ]
    (tmp_path / "graph/new.py").write_text("def added():\n    _multicall()\n")
    ask("index_repository", repo_path=str(tmp_path / "graph"), name="srv-run-graph")
    assert callers("_multicall") == ["added", "register"]
    assert "does not support" in ask("query_graph", query="MATCH (a)-[:IMPORTS]->(b) RETURN a.name")
