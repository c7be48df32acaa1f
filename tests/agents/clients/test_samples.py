"""The clients' real logs in tests/samples, held to what the scripted model billed."""

import json
from itertools import islice

import pytest

from pytest_cbm_savings.agents.clients import CLIENTS, client_class, log_class

from support.project import ROOT
from support.real_clients import MODELS
from support.repository import RIGHT

SAMPLES = ROOT / "tests" / "samples"
OUTPUTS = ("output-1", "output-2")
READS = {"claude-code": "Read", "codex": "exec_command", "opencode": "read", "gemini": "read_file"}
# The sets of files that show every count.
COMPLETE = [
    ("claude-code", ("output-1",)),
    ("claude-code", ("session",)),
    ("codex", ("session",)),
    ("codex", (*OUTPUTS, "session")),
    ("codex", (*OUTPUTS, "session", "trace-1", "trace-2")),
    ("opencode", OUTPUTS),
    ("gemini", OUTPUTS),
]
COMPLETE_IDS = [f"{client}:{'+'.join(names)}" for client, names in COMPLETE]


def files(client, names):
    return [SAMPLES / client / f"{name}.jsonl" for name in names]


def ledger(client):
    return json.loads((SAMPLES / client / "ledger.json").read_text())


def billed_requests(client):
    rows = ledger(client)
    return {"full_session": rows, "answering": [row for row in rows if row["prompt"] == rows[-1]["prompt"]]}


def billed(client):
    """The ledger knows a Codex script as one call, and each of these scripts makes one more."""
    calls_each = 2 if client == "codex" else 1
    return {
        window: {
            "input_tokens": sum(row["input_tokens"] for row in rows),
            "output_tokens": sum(row["output_tokens"] for row in rows),
            "total_tokens": sum(row["input_tokens"] + row["output_tokens"] for row in rows),
            "tool_calls": calls_each * sum(row["tool_calls"] for row in rows),
        }
        for window, rows in billed_requests(client).items()
    }


def read_live(client):
    """Feeds the lines of all the client's logs in the order in which they came."""
    log = log_class(client)()
    lines = {path.name: iter(path.read_text().splitlines()) for path in (SAMPLES / client).glob("*.jsonl")}
    for process in json.loads((SAMPLES / client / "order.json").read_text()):
        for name, count in process:
            for line in islice(lines[name], count):
                log.feed(line)
        log.exited(0)
        log.end_of_output()
    log.finish()
    return log


@pytest.mark.parametrize("client", CLIENTS)
class TestLive:
    def test_both_windows_equal_the_ledger(self, client):
        windows = read_live(client).windows()
        for window, counts in billed(client).items():
            assert {key: getattr(windows[window], key) for key in counts} == counts

    def test_each_request_equals_the_ledger(self, client):
        found = [
            (r.usage.input_tokens, r.usage.output_tokens, len(r.calls)) for r in read_live(client).requests
        ]
        assert found == [(r["input_tokens"], r["output_tokens"], r["tool_calls"]) for r in ledger(client)]

    def test_the_parts_that_have_their_own_price(self, client):
        """`Bill` in support/dialects.py says how the scripted model divides its tokens."""
        stored, reasoning = (5, 0) if client == "claude-code" else (0, 3)
        windows = read_live(client).windows()
        for window, rows in billed_requests(client).items():
            usage = windows[window]
            assert usage.cache_read_tokens == sum(row["input_tokens"] // 2 for row in rows)
            assert usage.cache_write_tokens == stored * len(rows)
            assert usage.reasoning_tokens == reasoning * len(rows)

    def test_the_answers_and_the_model(self, client):
        # opencode prints no model.
        models = set() if client == "opencode" else {MODELS[client]}
        found = [(turn.answer, turn.ended, turn.error, turn.answered_by) for turn in read_live(client).turns]
        assert found == [("It is a shop.", True, None, models), (RIGHT, True, None, models)]

    def test_the_calls_and_how_they_ended(self, client):
        trace = client_class(client).tools.graph_prefix + "trace_path"
        orientation, question = (
            {call.name: call for call in turn.calls if call.name != "exec"}
            for turn in read_live(client).turns
        )
        assert (orientation.keys(), question.keys()) == ({READS[client]}, {READS[client], trace})
        assert question[trace].arguments == {"project": "shop", "function_name": "add_tax"}
        assert (orientation[READS[client]].status, question[trace].status) == ("ran", "ran")
        assert "shop/absent.py" in str(question[READS[client]].arguments)
        # A shell command has run, whatever its exit status.
        assert question[READS[client]].status == ("ran" if client == "codex" else "failed")

    def test_each_result_is_put_down_to_the_request_that_asked_for_it(self, client):
        results = [" ".join(call.output for call in request.calls) for request in read_live(client).requests]
        assert ["def checkout" in text for text in results] == [True, False, False, False]
        assert ["callers_total" in text for text in results] == [False, False, True, False]


class TestSaved:
    @pytest.mark.parametrize(("client", "names"), COMPLETE, ids=COMPLETE_IDS)
    def test_usage_equals_the_ledger(self, command, client, names):
        done = command("usage", client, *files(client, names))
        assert (done.status, done.json, done.error) == (0, billed(client), "")

    def test_codexs_output_alone_has_only_the_whole_sessions_tokens(self, command):
        done = command("usage", "codex", *files("codex", OUTPUTS))
        assert done.json["full_session"] == billed("codex")["full_session"] | {"tool_calls": None}
        assert set(done.json["answering"].values()) == {None}
        assert "Add its session file" in done.error

    @pytest.mark.parametrize(("client", "names"), COMPLETE, ids=COMPLETE_IDS)
    def test_a_log_cut_after_any_line_gives_no_wrong_count(self, command, tmp_path, client, names):
        *whole, last = files(client, names)
        lines, cut = last.read_text().splitlines(keepends=True), tmp_path / "cut.jsonl"
        accepted = 0
        for count in range(1, len(lines) + 1):
            cut.write_text("".join(lines[:count]))
            done = command("usage", client, *whole, cut)
            # A log that ends before the question is a whole session of one prompt.
            if done.status == 0 and "answering" in done.json:
                accepted += 1
                for window, counts in billed(client).items():
                    for key, true in counts.items():
                        assert done.json[window][key] in (None, true), f"{window} {key} of {count} lines"
        assert accepted

    @pytest.mark.parametrize("client", CLIENTS)
    def test_another_clients_output_is_refused(self, command, client):
        for other in set(CLIENTS) - {client}:
            done = command("usage", client, *files(other, ["output-1"]))
            assert (done.status, done.output) == (2, ""), other
