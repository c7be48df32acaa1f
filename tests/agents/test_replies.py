"""One session of the built-in loop, in process, against the replies that real servers send."""

import asyncio
import random
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pytest_cbm_savings.agents.selection import ClientHook, select_agent
from pytest_cbm_savings.agents.usage import anthropic_usage, openai_usage
from pytest_cbm_savings.conditions.workspace import Workspace
from pytest_cbm_savings.errors import ApiFailure, InputError
from pytest_cbm_savings.records import Condition, Question, ToolResult, ToolSpec, contradiction_in
from pytest_cbm_savings.run.session import SessionSpec, run_session
from pytest_cbm_savings.settings import Budget, Settings

from support.model_server import Fail, Say

CALL = Say(calls=[("read", {"size": 40})])
ANSWER = Say("In a.py.")
every_api = pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])


def agent_for(api, **settings):
    return select_agent(Settings(agent=f"{api}:m", **settings), ClientHook(print, ()), None)


async def read(name, arguments):
    return ToolResult("word " * (arguments["size"] // 5))


@pytest.fixture
def session(model, tmp_path):
    """Plays the replies in order, and gives the session's record and the failure that excluded it."""

    def play(api, *replies, orientation=None, **limits):
        waiting, records, budget = list(replies), [], Budget(**limits)
        model.script = lambda _: waiting.pop(0)
        condition = Condition.baseline("", (ToolSpec("read", "", {"type": "object"}),))
        spec = SessionSpec(condition, Question("Where?", id="q"), "Answer.", budget, orientation)
        workspaces = SimpleNamespace(open=lambda *_: nullcontext(Workspace(tmp_path, read)))
        transcript = SimpleNamespace(add=lambda *_, **__: None)

        async def run():
            agent = agent_for(api, budget=budget)
            try:
                await run_session(agent, spec, workspaces, transcript, records.append)
            except ApiFailure as failure:
                return failure
            finally:
                await agent.close()

        failure = asyncio.run(run())
        return records[0], failure

    return play


def used(record):
    usage = record.usage["full_session"]
    return usage.input_tokens, usage.output_tokens


def counted(said, tokens, output=10, **more):
    return replace(said, change={"usage": {"input_tokens": tokens, "output_tokens": output}, **more})


def reading(size):
    return Say(calls=[("read", {"size": size})])


def test_reasoning_items_are_carried_from_turn_to_turn_and_nothing_is_stored(session, model):
    record, _ = session("openai-responses", CALL, CALL, ANSWER)
    body = model.requests[-1].body
    turn = ["reasoning", "function_call", "function_call_output"]
    assert [item["type"] for item in body["input"]] == ["message", *turn, *turn]
    assert [item["encrypted_content"] for item in body["input"][1::3]] == ["sealed-1", "sealed-2"]
    assert (body["store"], body["tools"][0]["strict"], record.answer) == (False, False, ANSWER.text)


def test_a_model_that_does_not_reason_is_not_asked_for_its_reasoning_again(session, model):
    refused = Fail(400, "Encrypted content is not supported with this model.")
    assert session("openai-responses", refused, CALL, ANSWER)[0].outcome == "answered"
    assert ["include" in request.body for request in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (None, "openai-responses"),
        ("https://eu.api.openai.com/v1/", "openai-responses"),
        ("https://api.openai.com.example/v1", "openai"),
    ],
)
def test_openai_means_the_responses_api_only_at_its_own_endpoint(monkeypatch, url, name):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    if url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
    info = agent_for("openai").info
    assert (info.name, info.credential) == (name, "the key in OPENAI_API_KEY")


def test_options_for_chat_completions_are_translated_or_refused(model):
    info = agent_for("openai-responses", request_options={"reasoning_effort": "low"}).info
    assert info.request_options == {"model": "m", "store": False, "reasoning": {"effort": "low"}}
    with pytest.raises(InputError, match="does not take seed"):
        agent_for("openai-responses", request_options={"seed": 1})


@pytest.mark.parametrize(("key", "variable"), [("a-key", "ANTHROPIC_API_KEY"), ("", "ANTHROPIC_AUTH_TOKEN")])
def test_the_credential_that_is_named_is_the_one_that_is_sent(session, model, monkeypatch, key, variable):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token")
    session("anthropic", ANSWER)
    assert model.requests[0].key == (key or "a-token")
    assert agent_for("anthropic").info.credential.endswith(variable)


def test_the_free_check_finds_a_model_that_is_listed_without_tools(model):
    model.models = [{"id": "m", "supported_parameters": ["temperature"]}]
    with pytest.raises(InputError, match="lists m as taking no tools"):
        asyncio.run(agent_for("openai").model.check())


REFUSING = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}


@pytest.mark.parametrize(
    ("api", "ending"),
    [
        ("openai", Say("In a", stop="content_filter")),
        ("openai", Say(change={"choices": [{"message": {"content": None, "refusal": "No."}}]})),
        ("openai", Say(change={"choices": [{"finish_reason": "content_filter"}]})),
        ("openai", Say(change={"choices": [{"message": REFUSING}]})),
        ("openai", Say(change={"choices": "?"})),
        ("openai-responses", Say("In a", stop="content_filter")),
        ("openai-responses", Say(change={"output": [REFUSING]})),
        ("openai-responses", Say(change={"status": "failed", "error": {"code": "bio_policy"}})),
        ("anthropic", Say("In a", stop="refusal")),
    ],
)
def test_a_refusal_or_broken_reply_is_an_api_failure_whose_usage_is_kept(session, model, api, ending):
    record, failure = session(api, CALL, ending)
    assert (record.outcome, type(failure)) == ("failed", ApiFailure)
    assert used(record) == model.billed("baseline")[:2]


def test_a_billed_try_counts_and_its_repeat_is_no_truncation(session, model):
    failed = Say(change={"error": {"code": "server_error"}})
    record, _ = session("openai-responses", CALL, failed, ANSWER)
    assert (record.outcome, used(record)) == ("answered", model.billed("baseline")[:2])


def test_a_request_that_stalls_late_in_a_session_is_no_time_out(session):
    record, failure = session("openai", replace(CALL, delay=0.6), Say(delay=30), session_timeout=1)
    assert record.outcome == "failed"
    assert "stalled" in str(failure)


def test_an_answer_that_comes_after_the_deadline_is_a_time_out_and_is_counted(session, model):
    record, _ = session("openai", replace(CALL, delay=1), replace(ANSWER, delay=1), session_timeout=1.9)
    assert (record.outcome, used(record)) == ("timed_out", model.billed("baseline")[:2])


@every_api
@pytest.mark.parametrize(
    ("size", "counts"),
    [(40_000, [900, 4000, 2050]), (4000, [4096, 4096]), (40, [900, 900]), (3000, [900, 1700, 2500, 1500])],
)
def test_a_count_that_does_not_grow_is_an_overflow(session, api, size, counts):
    record, _ = session(api, *(counted(reading(size), n) for n in counts[:-1]), counted(ANSWER, counts[-1]))
    assert (record.outcome, used(record)[0]) == ("context_overflow", sum(counts))


def test_reasoning_that_the_server_drops_is_no_truncation(session):
    replies = counted(CALL, 900, output=3000), counted(Say("Ready."), 3950), counted(ANSWER, 1000)
    record, _ = session("openai", *replies, orientation="Look.")
    assert (record.outcome, used(record)[0]) == ("answered", 5850)


@pytest.mark.parametrize(
    "shortened",
    [
        {"context_management": {"applied_edits": [{"type": "clear_tool_uses_20250919"}]}},
        {"content": [{"type": "compaction", "content": "So far"}, {"type": "text", "text": "In a.py."}]},
    ],
)
def test_a_context_that_is_shortened_openly_is_no_truncation(session, shortened):
    record, _ = session("anthropic", counted(CALL, 90_000), counted(ANSWER, 3000, **shortened))
    assert (record.outcome, used(record)[0]) == ("answered", 93_000)


def test_counts_that_leave_out_the_cache_are_no_truncation_and_no_measurement(session):
    record, _ = session("openai", counted(CALL, 900), counted(CALL, 35), counted(ANSWER, 35))
    assert (record.outcome, used(record)) == ("answered", (None, 30))


@every_api
@pytest.mark.parametrize("absurd", [2**32 - 1, 1e308, 10**400], ids=["overflowed", "float", "long"])
def test_an_absurd_count_is_not_available(session, api, absurd):
    record, _ = session(api, counted(CALL, absurd), ANSWER)
    assert (record.outcome, used(record)) == ("answered", (None, None))


def test_separate_choices_are_one_message_and_empty_reasoning_goes_back(session, model):
    call = {"id": "1", "function": {"name": "read", "arguments": '{"size": 5}'}}
    messages = [{"content": "Looking.", "reasoning_content": "", "tool_calls": []}, {"tool_calls": [call]}]
    record, _ = session("openai", Say(change={"choices": [{"message": m} for m in messages]}), ANSWER)
    assert record.answer == ANSWER.text
    assert model.requests[1].body["messages"][2] == {"role": "assistant", **messages[0], **messages[1]}


@every_api
def test_a_tool_call_left_as_text_is_an_empty_answer(session, api):
    assert session(api, Say('<tool_call>{"path": "a.py"}'))[0].outcome == "empty_answer"


def test_a_call_that_the_server_turns_down_is_a_refused_call_of_unknown_size(session, model):
    broken = Fail(400, "tool_use_failed: missing size")
    record, _ = session("openai", broken, CALL, ANSWER)
    assert (record.outcome, record.usage["full_session"].tool_calls) == ("answered", 2)
    assert used(record) == (None, None)
    assert "missing size" in model.requests[1].prompts[-1]
    assert session("openai", broken, broken, retries=1)[0].outcome == "budget_spent"


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"prompt_cache_hit_tokens": 90}, (100, 90, None)),
        ({"cached_tokens": 90, "prompt_tokens_details": {"cached_tokens": 0}}, (100, 90, None)),
        ({"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}, (100, 60, 30)),
        ({"cache_read_input_tokens": 90, "cache_creation_input_tokens": 500}, (600, 90, 500)),
        ({"cache_read_input_tokens": 900, "cache_creation_input_tokens": 50}, (1050, 900, 50)),
        ({"cache_read_input_tokens": 60, "total_tokens": 170}, (160, 60, None)),
    ],
)
def test_the_cache_fields_of_gateways_are_read(fields, counts):
    usage = openai_usage({"prompt_tokens": 100, "completion_tokens": 10, **fields})
    assert (usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens) == counts
    assert usage.output_tokens == 10


def test_a_compaction_is_added_to_its_request():
    own = {"input_tokens": 10, "output_tokens": 1}
    summary = {"type": "compaction", "input_tokens": 600, "cache_read_input_tokens": 50, "output_tokens": 9}
    usage = anthropic_usage(own | {"iterations": [summary, own | {"type": "message"}]})
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (660, 50, 10)


def test_no_mixture_of_fields_gives_usage_that_contradicts_itself():
    names = ["prompt_tokens", "input_tokens", "completion_tokens", "output_tokens", "total_tokens"]
    names += ["reasoning_tokens", "cached_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]
    for seed in range(2000):
        chance = random.Random(seed)
        fields = {name: chance.choice([None, -1, 0, 3, 5, 8, 20]) for name in chance.sample(names, 6)}
        assert not contradiction_in(openai_usage(fields)), fields
        assert not contradiction_in(anthropic_usage(fields)), fields
