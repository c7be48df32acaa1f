"""The built-in loop against a scripted model on loopback."""

import json

import pytest

from pytest_cbm_savings.agents.session import CUT_NOTICE
from pytest_cbm_savings.agents.usage import anthropic_usage, openai_usage

from support.model_server import Fail, Say, competent
from support.project import BAR
from support.repository import RIGHT

OPENAI, ANTHROPIC = "--cbm-agent=openai:scripted", "--cbm-agent=anthropic:scripted"
RESPONSES = "--cbm-agent=openai-responses:scripted"
every_api = pytest.mark.parametrize(
    "agent", [OPENAI, RESPONSES, ANTHROPIC], ids=["openai", "responses", "anthropic"]
)


def graph_then(ending):
    """The graph session's second request gets `ending`."""
    return lambda request: ending if request.condition == "graph" and request.step else competent(request)


@every_api
def test_usage_equals_the_servers_ledger(project, model, agent):
    project.configure("request-options = { temperature = 0 }")
    run = project.run(agent, "--cbm-replicates=3")
    run.counts(passed=6)
    for condition in ("graph", "baseline"):
        assert run.used(condition) == model.billed(condition)
        assert run.tokens[condition] == sum(model.billed(condition)[:2])
    assert (
        run.pairs["where-r1-standin"]["sessions"]["graph"]["usage"]["full_session"]["cache_read_tokens"] > 0
    )
    assert {request.body["temperature"] for request in model.requests} == {0}
    longest = max(model.requests, key=lambda request: len(request.results))
    assert [result.split("\n")[0] for result in longest.results[1:]] == [
        "1\tfrom shop.prices import add_tax",
        "1\tRATE = 1.2",
    ]


def test_anthropic_requests_mark_the_fixed_prefix_and_the_last_block_for_caching(project, model):
    project.run(ANTHROPIC)
    for request in model.requests:
        assert json.dumps(request.body).count("cache_control") == 2
        assert "cache_control" in request.body["system"][0]
        assert "cache_control" in request.body["messages"][-1]["content"][-1]


@pytest.mark.parametrize(
    ("provider", "usage", "counts"),
    [
        (
            openai_usage,
            {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None},
            (9, 2, 11),
        ),
        (openai_usage, {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 20}, (9, 11, 20)),
        (
            openai_usage,
            {
                "prompt_tokens": 9,
                "completion_tokens": 2,
                "completion_tokens_details": {"reasoning_tokens": 5},
            },
            (9, 7, 16),
        ),
        (openai_usage, {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, (None, None, None)),
        (openai_usage, {"prompt_tokens": 0, "completion_tokens": 4, "total_tokens": 4}, (None, 4, None)),
        (
            openai_usage,
            {
                "prompt_tokens": 1,
                "completion_tokens": 2,
                "total_tokens": 93,
                "prompt_tokens_details": {"cached_tokens": 90},
            },
            (91, 2, 93),
        ),
        (
            openai_usage,
            {
                "prompt_tokens": 9,
                "completion_tokens": 2,
                "prompt_tokens_details": {"cached_tokens": 8, "cache_write_tokens": 8},
            },
            (9, 2, 11),
        ),
        (openai_usage, {"prompt_tokens": 9}, (9, None, None)),
        (openai_usage, {"total_tokens": 9}, (None, None, 9)),
        (openai_usage, {"prompt_tokens": -1, "completion_tokens": True}, (None, None, None)),
        (
            anthropic_usage,
            {"input_tokens": 0, "cache_read_input_tokens": 8, "output_tokens": 2},
            (8, 2, 10),
        ),
        (anthropic_usage, {"input_tokens": 3, "cache_read_input_tokens": None}, (3, None, None)),
        (anthropic_usage, {"input_tokens": 0, "output_tokens": 0}, (None, None, None)),
        (anthropic_usage, None, (None, None, None)),
    ],
)
def test_usage_is_normalised_and_what_is_absent_is_not_zero(provider, usage, counts):
    found = provider(usage)
    assert (found.input_tokens, found.output_tokens, found.total_tokens) == counts


@every_api
def test_one_reply_without_usage_makes_its_window_not_available(project, model, agent):
    model.script = graph_then(Say(RIGHT, change={"usage": None}))
    run = project.run(agent, BAR, "--cbm-gate=min-token-reduction=0", "-k", "where")
    row = run.rows()[0]
    assert (row["input_tokens"], row["total_tokens"], row["tool_calls"]) == ("N/A", "N/A", "1")
    assert run.gates == {"min-graph-quality": True, "min-token-reduction": False}
    assert "No result: no pair has token counts to compare." in run.text


@pytest.mark.parametrize(
    ("agent", "setting", "ending", "outcome"),
    [
        (OPENAI, "max-turns = 3", Say(calls=[("get_architecture", {})]), "budget_spent"),
        (OPENAI, "max-tokens = 9000", Say(RIGHT + " " * 9000), "budget_spent"),
        (OPENAI, "", Say(RIGHT, stop="length"), "budget_spent"),
        (ANTHROPIC, "", Say(RIGHT, stop="max_tokens"), "budget_spent"),
        (OPENAI, "", Fail(400, "This model's maximum context length is 8192 tokens."), "context_overflow"),
        (ANTHROPIC, "", Fail(400, "prompt is too long: 210000 tokens > 200000 maximum"), "context_overflow"),
        (ANTHROPIC, "", Say(RIGHT, stop="model_context_window_exceeded"), "context_overflow"),
        (OPENAI, "context-limit = 1500", Say(calls=[("get_architecture", {})]), "context_overflow"),
        (OPENAI, "session-timeout = 3", Say(calls=[("get_architecture", {})], delay=0.7), "timed_out"),
        (RESPONSES, "", Fail(413, ""), "context_overflow"),
        (ANTHROPIC, "", Say(""), "empty_answer"),
        (OPENAI, "", Say(f"<think>Is it {RIGHT}?</think>"), "empty_answer"),
    ],
)
def test_what_a_condition_causes_scores_zero_and_its_tokens_count(
    project, model, agent, setting, ending, outcome
):
    project.configure(setting)
    model.script = graph_then(ending)
    run = project.run(agent, "-k", "where")
    run.counts(passed=1, deselected=1)
    quality = run.summary["quality"]
    assert (quality["graph"]["mean"], quality["graph"]["unanswered"]) == (0, {outcome: 1})
    assert quality["baseline"]["mean"] == 1
    assert run.used("graph") == model.billed("graph")


@pytest.mark.parametrize(
    ("agent", "ending", "tries"),
    [
        (OPENAI, Fail(500), 3),
        (ANTHROPIC, Fail(529), 3),
        (OPENAI, Fail(401), 1),
        (OPENAI, Say(RIGHT, stop="abort"), 1),
        (OPENAI, Say(change={"error": {"code": 429, "message": "upstream"}}), 3),
        (ANTHROPIC, Say(stop="refusal"), 1),
        (OPENAI, Say(change={"choices": []}), 1),
        (ANTHROPIC, Say(change={"content": None}), 1),
    ],
)
def test_an_api_failure_is_an_error_and_in_neither_result(project, model, agent, ending, tries):
    project.configure("retries = 2")
    model.script = graph_then(ending)
    run = project.run(agent, "-k", "where")
    run.counts(errors=1, deselected=1)
    assert sum(request.condition == "graph" and request.step for request in model.requests) == tries
    assert (run.tokens["pairs"], run.summary["quality"]["baseline"]["graded"]) == (0, 0)
    assert run.summary["excluded"][0]["kind"] == "API failure"
    assert "by the condition at fault: baseline 0, graph 1." in run.text


def test_waiting_out_the_provider_is_not_charged_to_the_session(project, model):
    project.configure("session-timeout = 2\nrequest-timeout = 1")
    trouble = [Say(RIGHT, delay=30), Fail(429, retry_after="1.5")]
    model.script = lambda request: (
        trouble.pop() if request.condition == "graph" and trouble else competent(request)
    )
    run = project.run(OPENAI, "-k", "where")
    assert run.summary["quality"]["graph"]["mean"] == 1
    assert run.used("graph") == model.billed("graph")


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        (Fail(400, "Function tools are not supported here. Use /v1/responses."), "openai-responses:MODEL"),
        (Fail(429, "insufficient_quota"), "usage limit or quota"),
    ],
)
def test_refused_tools_or_a_spent_quota_stop_the_run_at_once_and_say_why(project, model, refusal, reason):
    model.script = lambda _: refusal
    run = project.run(OPENAI, "--cbm-replicates=5", "--cbm-jobs=1")
    assert len(model.requests) == 1
    assert reason in run.summary["incomplete"]


def test_tool_output_is_cut_at_the_same_limit_in_both_conditions(project, model):
    project.configure("max-tool-output-chars = 200")
    calls = {"graph": ("search_graph", {"project": "shop"}), "baseline": ("grep", {"pattern": "."})}
    model.script = lambda request: Say(RIGHT) if request.step else Say(calls=[calls[request.condition]])
    project.run(OPENAI)
    results = [result for request in model.requests for result in request.results]
    assert [(len(result), result.endswith(CUT_NOTICE)) for result in results] == [(200, True)] * 4


def test_a_key_that_the_server_echoes_reaches_no_file_and_no_output(project, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url.replace("//", "//me:url-password@") + "/v1")
    echo = f"{model.key} url-password \ud800\x1b[2J"
    model.script = lambda request: Fail(401, echo) if "call" in request.prompts[0] else Say(echo)
    run = project.run(OPENAI, f"--junitxml={project.outside}/junit.xml", "--showlocals")
    run.counts(passed=1, errors=1)
    files = [*run.directory.rglob("*.*"), project.outside / "junit.xml"]
    everything = run.text + "".join(path.read_text() for path in files if path.is_file())
    assert "[redacted]" in everything
    assert model.key not in everything
    assert "url-password" not in everything
