import json

import pytest

from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.report.calls import Call, calls_in


def transcript(tmp_path, *events):
    path = tmp_path / "graph.transcript.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def asked(name, arguments, refused=False):
    return {"event": "tool_call", "name": name, "arguments": arguments, "refused": refused}


def served(name, arguments, text, is_error=False):
    return {"event": "tool_result", "name": name, "arguments": arguments, "text": text, "is_error": is_error}


def test_calls_that_ran_at_once_each_get_their_own_result(tmp_path):
    path = transcript(
        tmp_path,
        asked("grep", {"pattern": "a"}),
        asked("grep", {"pattern": "b"}),
        asked("shell", {}, refused=True),
        asked("own_tool", None),
        served("shell", {}, "There is no tool", is_error=True),
        served("grep", {"pattern": "b"}, "bad pattern", is_error=True),
        served("grep", {"pattern": "a"}, "a.py:1"),
    )
    assert calls_in(path) == [
        Call("grep", '{"pattern": "a"}', "ok", "a.py:1"),
        Call("grep", '{"pattern": "b"}', "failed", "bad pattern"),
        Call("shell", "{}", "refused", "There is no tool"),
        Call("own_tool", "", "unknown", None),
    ]


def test_a_coding_agents_results_come_from_its_own_output_and_from_the_graph(tmp_path):
    def printed(tool, arguments, **state):
        part = {"tool": tool, "state": {"input": arguments, **state}}
        return {"event": "client", "data": {"type": "tool_use", "sessionID": "s", "part": part}}

    path = transcript(
        tmp_path,
        printed("read", {"filePath": "a.py"}, status="completed", output="x = 1"),
        printed("read", {"filePath": "b.py"}, status="error", error="no such file"),
        {"event": "client", "data": {"type": "of a later version"}},
        served("search_graph", {"b": 2, "a": 1}, "3 nodes"),
        asked("read", {"filePath": "a.py"}),
        asked("read", {"filePath": "b.py"}, refused=True),
        asked("cbm_search_graph", {"a": 1, "b": 2}),
    )
    found = [(call.status, call.result, call.size) for call in calls_in(path, "opencode")]
    assert found == [("ok", "x = 1", 5), ("failed", "no such file", 12), ("ok", "3 nodes", 7)]


def test_a_missing_transcript_is_an_error_that_names_it(tmp_path):
    with pytest.raises(InputError, match="gone"):
        calls_in(tmp_path / "gone.jsonl")
