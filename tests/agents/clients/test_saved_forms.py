"""`cbm-savings usage`, on the files that clients keep for themselves, and on older and rarer forms."""

import json
import random
from uuid import UUID

import pytest

from support.repository import write


@pytest.fixture
def usage(command, tmp_path):
    """Gives the status, each window's tokens and calls, and the messages."""

    def run(client, *logs):
        write(tmp_path, {f"{index}.jsonl": as_text(log) for index, log in enumerate(logs)})
        done = command("usage", client, *(tmp_path / f"{index}.jsonl" for index in range(len(logs))))
        windows = json.loads(done.output or "{}").values()
        counts = [(window["total_tokens"], window["tool_calls"]) for window in windows]
        assert done.error or not any(None in pair for pair in counts)
        return done.status, counts, done.error

    return run


def as_text(log):
    return log if isinstance(log, str) else "".join(json.dumps(event) + "\n" for event in log)


def record(kind, at, **fields):
    return {"type": kind, "uuid": f"u{at}", "sessionId": "s", "timestamp": f"T{at:06.2f}", **fields}


def prompt(at, content="Where?", **fields):
    return record("user", at, message={"content": content}, **fields)


def reply(at, sent, *tools, stop="end_turn", **fields):
    """A record for each block, of which only the last has the final count."""
    blocks = [{"type": "text", "text": "So."}]
    blocks += [{"type": "tool_use", "id": f"{at}{name}", "name": name, "input": {}} for name in tools]
    records = []
    for index, block in enumerate(blocks):
        last = block is blocks[-1]
        counts = {"input_tokens": 5, "cache_read_input_tokens": sent - 5, "output_tokens": 10 if last else 1}
        message = {"id": f"m{at}", "model": "m", "usage": counts, "stop_reason": stop if last else None}
        records.append(record("assistant", at + index / 10, message=message | {"content": [block]}, **fields))
    return records


FIRST = [prompt(1), *reply(2, 100, "Read", "Grep"), *reply(3, 200)]
FORK = [
    *(each | {"sessionId": "f", "requestSessionId": "s"} for each in FIRST),
    prompt(4, sessionId="f"),
    *reply(5, 400, sessionId="f"),
]


def test_a_transcript_counts_each_reply_once_and_only_typed_prompts(usage):
    notes = [prompt(4, "<task-notification>"), *reply(5, 300), prompt(6, "x", isMeta=True), *reply(7, 400)]
    second = [prompt(8), *reply(9, 500), prompt(10, "<command-name>/exit</command-name>")]
    other = {"type": "file-history-snapshot"}
    assert usage("claude-code", [other, *FIRST, *notes, *second]) == (0, [(1550, 2), (510, 0)], "")


def test_a_message_in_several_transcripts_counts_once(usage):
    assert usage("claude-code", FORK) == (0, [(410, 0)], "")
    unmarked = [{key: value for key, value in each.items() if key != "requestSessionId"} for each in FORK]
    for files in ([FIRST, FORK], [FORK, FIRST], [FIRST, unmarked]):
        assert usage("claude-code", *files) == (0, [(730, 2), (410, 0)], "")
    status, _, message = usage("claude-code", FIRST, FORK[-2:])
    assert (status, "different sessions" in message) == (2, True)


def test_a_subagents_transcript_is_found_beside_its_session(usage, tmp_path):
    result = prompt(3, [{"type": "tool_result", "tool_use_id": "2Agent"}], toolUseResult={"agentId": "a"})
    main = [prompt(1), *reply(2, 100, "Agent"), result, *reply(7, 200)]
    _, counts, message = usage("claude-code", main)
    assert (counts, "subagent's transcript is missing" in message) == ([(None, None)], True)
    own = [prompt(4), *reply(5, 30, "Read"), *reply(6, 40)]
    subagent = [each | {"isSidechain": True, "agentId": "a"} for each in own]
    write(tmp_path, {"0/subagents/agent-a.jsonl": as_text(subagent)})
    assert usage("claude-code", main) == (0, [(410, 2)], "")


def test_a_compaction_counts_only_where_the_transcript_has_its_own_total(usage):
    compacted = [*FIRST, record("system", 4, subtype="compact_boundary"), *reply(5, 50)]
    _, counts, message = usage("claude-code", compacted)
    assert (counts, "compaction" in message) == ([(None, 2)], True)
    used = {"inputTokens": 900, "outputTokens": 99, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
    total = {"type": "cost-state", "sessionId": "s", "modelUsage": {"m": used}}
    assert usage("claude-code", [*compacted, total]) == (0, [(999, 2)], "")
    assert usage("claude-code", [*compacted, total, *reply(6, 60)])[1] == [(None, 2)]


def test_a_transcript_that_is_unfinished_says_so(usage):
    assert usage("claude-code", FIRST[:-1])[0] == usage("claude-code", [*FIRST, prompt(4)])[0] == 1
    assert usage("claude-code", [prompt(1), *reply(2, 100, stop=None)])[1] == [(None, 0)]
    said = {"model": "<synthetic>", "content": [{"type": "text", "text": "Overloaded"}]}
    failed = [*FIRST[:-1], record("assistant", 3, message=said, isApiErrorMessage=True)]
    assert usage("claude-code", failed)[1:] == (
        [(110, 2)],
        "cbm-savings: The session ended in an error: Overloaded\n",
    )


INIT = {"type": "system", "subtype": "init", "session_id": "s"}


def result(sent, **more):
    used = {"inputTokens": sent, "outputTokens": 10, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
    fields = {"type": "result", "subtype": "success", "is_error": False, "result": "No", "session_id": "s"}
    return fields | {"model_usage_since_last_result": {"m": used} if sent else {}, **more}


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_or_indented_events_give_the_same_counts(usage, indent):
    events = [INIT, result(100)]
    array = json.dumps(events, indent=indent)
    for text in (array, f"\ufeffWarning\n{array}\n", "\n".join(json.dumps(e, indent=indent) for e in events)):
        assert usage("claude-code", text) == (0, [(110, 0)], "")
    status, _, message = usage("claude-code", array[:-9])
    assert (status, "0.jsonl:1: the JSON here is cut short" in message) == (2, True)


def test_a_background_task_is_no_new_prompt(usage):
    origin = {"kind": "task-notification"}
    for events in (
        [INIT, INIT, result(310), result(0, origin=origin)],
        [INIT, result(100), INIT, result(200, origin=origin)],
    ):
        assert usage("claude-code", events) == (0, [(320, 0)], "")
        assert usage("claude-code", [INIT, result(50), *events]) == (0, [(380, 0), (320, 0)], "")
        assert usage("claude-code", events[:-1])[0] == 1


def test_a_session_that_ended_in_an_error_says_so(usage):
    assert "ended in an error: No" in usage("claude-code", [INIT, result(0, is_error=True)])[2]
    failed = [{"type": "turn.started"}, {"type": "turn.failed", "error": {"message": "No"}}]
    assert "ended in an error: No" in usage("codex", failed)[2]


def id_at(second):
    return str(UUID(int=(1_800_000_000 + second) * 1000 << 80 | 7 << 76 | 2 << 62))


def event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def header(second, **more):
    return {"type": "session_meta", "payload": {"id": id_at(second), **more}}


def count(total, last):
    whole, part = ({"input_tokens": sent, "output_tokens": sent // 10} for sent in (total, last))
    return event("token_count", info={"total_token_usage": whole, "last_token_usage": part})


def turn(key, *events):
    return [event("task_started", turn_id=key), *events, event("task_complete")]


def test_an_older_codex_file_counts_each_request_once(usage):
    draw = random.Random(1)
    for _ in range(20):
        requests = [10 * draw.randrange(1, 9) for _ in range(draw.randrange(1, 6))]
        events = [event("token_count", info=None)]
        for index, sent in enumerate(requests):
            events += [count(sum(requests[: index + 1]), sent)] * draw.randrange(1, 4)
        unmarked = [event("user_message"), *events, event("agent_message")]
        for body in (turn("t", *events), unmarked):
            assert usage("codex", [header(0), *body]) == (0, [(sum(requests) * 11 // 10, 0)], "")


def test_a_forked_codex_thread_does_not_carry_its_parents_total(usage):
    parent = [header(0), *turn(id_at(1), count(1000, 1000))]
    head, own = header(5, forked_from_id=id_at(0)), turn(id_at(6), count(1000, 1000), count(1200, 200))
    printed = [
        {"type": "thread.started", "thread_id": id_at(5)},
        {"type": "turn.started"},
        {"type": "turn.completed", "usage": {"input_tokens": 1200, "output_tokens": 120}},
    ]
    for fork in ([head, *parent, *own], [head, *turn(id_at(6), count(1200, 200))]):
        assert usage("codex", fork) == usage("codex", printed, fork) == (0, [(220, 0)], "")
        assert usage("codex", parent, fork) == (0, [(1320, 0), (220, 0)], "")
    recorded = {
        "type": "token_usage_record",
        "payload": {"usage": {"input_tokens": 200, "output_tokens": 20}},
    }
    restated = [head, *turn(id_at(6), count(1000, 1000), recorded, count(1200, 200))]
    assert usage("codex", restated)[1] == [(220, 0)]
    assert usage("codex", parent, [header(9), *own])[0] == 2


def test_a_fork_whose_copy_has_no_known_end_needs_its_parent(usage):
    parent = [header(0), *turn("a", count(1000, 1000))]
    fork = [header(5, forked_from_id=id_at(0)), *parent, *turn("b", count(1200, 200))]
    assert usage("codex", fork)[1][0] == (None, None)
    assert usage("codex", parent, fork)[1] == [(1320, 0), (220, 0)]
