"""`cbm-savings usage`, on recordings of the real clients and on logs made here."""

import json
import random

import pytest

from pytest_cbm_savings.agents.clients.logs.codex_trace import Trace
from pytest_cbm_savings.cli import main

from support.project import ROOT, shared

RECORDINGS = sorted((ROOT.parent / "shared" / "client-recordings").glob("*/*/expected.json"))
CASES = [f"{path.parts[-3]}/{path.parts[-2]}" for path in RECORDINGS] or ["absent"]
TOKENS = ("input_tokens", "output_tokens", "total_tokens")
# Where the logs cannot show the tokens, or do not end.
NO_TOKENS = {"claude-code/killed", "codex/auth_error", "opencode/subagent"}


@pytest.fixture
def usage(capsys, tmp_path):
    """Takes paths, or lists of events, and gives the status, the JSON and the messages."""

    def run(client, *logs):
        paths = list(logs)
        for index, log in enumerate(logs):
            if isinstance(log, list | str):
                paths[index] = tmp_path / f"{index}.jsonl"
                text = log if isinstance(log, str) else "".join(json.dumps(event) + "\n" for event in log)
                paths[index].write_bytes(text.encode())
        status = main(["usage", client, *map(str, paths)])
        printed = capsys.readouterr()
        return status, json.loads(printed.out or "{}"), printed.err

    return run


def recording(case):
    directory = shared(f"client-recordings/{case}")
    client = directory.parent.name.rsplit("-", 1)[0].removesuffix("-cli")
    files = [*sorted(directory.glob("stdout*")), *directory.glob("rollout*")]
    return client, files, json.loads((directory / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_every_recording_gives_its_true_totals_or_null(usage, case):
    client, files, truth = recording(case)
    name = f"{client}/{files[0].parent.name}"
    status, found, message = usage(client, *files)
    if truth["outcome"] == "not_started":
        assert (status, found) == (2, {})
        assert "there is no session of Codex" in message
        return
    assert status == (name == "claude-code/killed")
    hidden_calls = name == "opencode/subagent" or (client == "codex" and "rollout" not in files[-1].name)
    assert found == {
        window: {key: None if name in NO_TOKENS else counts[key] for key in TOKENS}
        | {"tool_calls": None if hidden_calls else counts["tool_calls"]}
        for window in ("full_session", "answering")
        if (counts := truth[window])
    }


@pytest.mark.parametrize("case", CASES)
def test_a_recording_cut_anywhere_gives_no_wrong_total(usage, case):
    client, files, truth = recording(case)
    texts, draw = [path.read_text() for path in files], random.Random(case)
    cuts = [index + 1 for index, character in enumerate(texts[-1]) if character == "\n"]
    # A later prompt that left no trace cannot be missed, so the cut is always after its start.
    for cut in cuts + [draw.randrange(cuts[0], cuts[-1]) for _ in range(5 * (len(cuts) > 1))]:
        status, found, _ = usage(client, *texts[:-1], texts[-1][:cut])
        if status == 0 and (not truth["answering"] or "answering" in found):
            for key, count in found["full_session"].items():
                assert count in (None, truth["full_session"][key]), cut


def test_codexs_running_total_is_never_subtracted(usage):
    _, files, truth = recording("codex-0.177.4/two_messages")
    _, found, message = usage("codex", *files[:2])
    assert found["full_session"]["total_tokens"] == truth["full_session"]["total_tokens"]
    assert set(found["answering"].values()) == {None}
    assert "Add its session file" in message
    assert usage("codex", files[2], *files[:2]) == usage("codex", *files)
    assert "in order" in usage("codex", files[1], files[0])[2]


def gemini(sent=100, shown=7, thoughts=3, session="s", at="2026-01-01T00:00:00Z"):
    counts = {
        "input_tokens": sent,
        "output_tokens": shown,
        "total_tokens": sent + shown + thoughts,
        "cached": 0,
    }
    return [
        {"type": "init", "session_id": session, "timestamp": at},
        {"type": "tool_use", "tool_id": "1", "tool_name": "glob", "parameters": {}},
        {"type": "result", "status": "success", "stats": counts | {"tool_calls": 1, "models": {"m": counts}}},
    ]


def claude(*counts, **more):
    def result(sent, written):
        parts = {"inputTokens": sent, "cacheReadInputTokens": 5, "cacheCreationInputTokens": 1}
        usage = {"modelUsage": {"m": parts | {"outputTokens": written}}}
        return {"type": "result", "session_id": "s", "is_error": False, "result": "", **usage, **more}

    start = {"type": "system", "subtype": "init", "session_id": "s", "claude_code_version": "3.2.1"}
    return [event for pair in counts for event in (start, result(*pair))]


def test_a_log_as_people_save_it_gives_the_same_counts(usage):
    lines = [json.dumps(event) for event in gemini()]
    counts = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, "tool_calls": 1}
    for text in (
        "\n".join(lines),
        "\ufeff" + "\r\n\r\n".join(lines),
        "$ gemini\n" + "\nWarning\n".join(lines),
    ):
        assert usage("gemini", text) == (0, {"full_session": counts}, "")


@pytest.mark.parametrize(
    ("client", "logs", "phrase"),
    [
        ("gemini", [gemini(), gemini()], "1.jsonl repeats"),
        ("gemini", [gemini(), gemini(session="t")], "1.jsonl:1: it is of another Gemini CLI session"),
        ("gemini", [gemini(at="2026-02-02T00:00:00Z"), gemini(9)], "1.jsonl began before"),
        (
            "gemini",
            [claude((1, 1))],
            "Gemini CLI (version not shown; this reads 0.72.0) has an unknown shape",
        ),
        ("gemini", [gemini(thoughts=-3)], "the total is less than its parts"),
        (
            "claude-code",
            [claude((1, None))],
            "0.jsonl:2: an event from Claude Code 3.2.1 has an unknown shape",
        ),
        ("claude-code", [claude((1, 1.5))], "outputTokens is 1.5"),
        ("claude-code", ['{"a": ' + "[" * 100_000], "cut short or is not JSON"),
        (
            "claude-code",
            ["The answer, as plain text."],
            "Save what it prints with --output-format stream-json",
        ),
        ("codex", [gemini()], "there is no session of Codex"),
        ("opencode", [ROOT / "nothing"], "cannot be read"),
    ],
)
def test_logs_that_are_not_one_session_are_refused(usage, client, logs, phrase):
    status, found, message = usage(client, *logs)
    assert (status, found) == (2, {})
    assert phrase in message


def test_a_claude_that_only_reports_running_totals_has_no_answering_tokens(usage):
    _, found, _ = usage("claude-code", claude((10, 1), (30, 3)))
    assert (found["full_session"]["total_tokens"], found["answering"]["total_tokens"]) == (39, None)


def test_claudes_result_alone_gives_tokens_but_no_calls(usage):
    counts = usage("claude-code", claude((10, 1))[1:])[1]["full_session"]
    assert (counts["total_tokens"], counts["tool_calls"]) == (17, None)


@pytest.mark.parametrize(
    ("script", "output", "calls"),
    [
        ('await tools.exec_command({cmd: "if tools.x( ?"}); tools.apply_patch("x")', "Script completed", 3),
        ("await tools.exec_command({}); await tools.exec_command({})", "Script failed", None),
        ("for (const cmd of list) await tools.exec_command({cmd})", "Script completed", None),
        ("const run = tools.exec_command; run({})", "Script completed", None),
        ("for (const x of []) await tools.mcp__cbm__search_graph(x)", "Script completed", 1),
    ],
)
def test_a_codex_script_is_counted_only_if_its_calls_are_certain(usage, script, output, calls):
    records = [
        ("event_msg", {"type": "task_started", "turn_id": "t"}),
        ("response_item", {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": script}),
        ("response_item", {"type": "custom_tool_call_output", "call_id": "c", "output": output}),
        ("event_msg", {"type": "task_complete"}),
    ]
    _, found, _ = usage("codex", [{"type": kind, "payload": payload} for kind, payload in records])
    assert found["full_session"]["tool_calls"] == calls


def test_opencodes_steps_add_up_whatever_their_split(usage):
    draw = random.Random(1)
    for _ in range(30):
        steps = [[draw.randrange(1, 10**6) for _ in range(5)] for _ in range(draw.randrange(1, 9))]
        parts = [
            {"tokens": {"input": a, "cache": {"read": b, "write": c}, "output": d, "reasoning": e}, "cost": 0}
            for a, b, c, d, e in steps
        ]
        events = [
            {"type": "step_finish", "sessionID": "s", "part": part | {"reason": "stop"}} for part in parts
        ]
        counts = usage("opencode", events)[1]["full_session"]
        assert counts["input_tokens"] == sum(sum(step[:3]) for step in steps)
        assert counts["total_tokens"] == sum(map(sum, steps))


def test_a_loop_that_gemini_detected_hides_a_reply_so_nothing_is_counted(usage):
    start, call, result = gemini()
    for sign in (
        {"type": "error", "message": "Loop detected, stopping execution"},
        {"type": "user", "content": [{"text": "System: Potential loop detected. Details"}]},
    ):
        _, found, message = usage("gemini", [start, call, sign, result])
        assert set(found["full_session"].values()) == {None}
        assert "disableLoopDetection" in message


def test_a_call_that_codex_interrupted_has_no_result_and_still_counts():
    trace = Trace()
    summary = {"label": "exec_command", "input_preview": "{}"}
    started = {
        "requester": {"type": "code_cell"},
        "summary": summary,
        "invocation_payload": {"raw_payload_id": 1},
    }
    ended = {"status": "cancelled", "result_payload": None}
    for kind, payload in (("tool_call_started", started), ("tool_call_ended", ended)):
        trace.take({"codex_turn_id": "t", "payload": {"type": kind, "tool_call_id": "c", **payload}})
    assert (trace.by_turn["t"]["c"].call.status, trace.by_turn["t"]["c"].result) == ("refused", None)
