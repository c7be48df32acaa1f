"""What the clients' error messages are taken to mean."""

import json

import pytest

from pytest_cbm_savings.agents.clients import log_class
from pytest_cbm_savings.agents.clients.logs.failures import BadLogin, UsageLimit, api_error
from pytest_cbm_savings.errors import ApiFailure, ContextOverflow

GEMINIS_ADVICE = "\nTo increase your limits, request a quota increase, or switch to another /auth method"


@pytest.mark.parametrize(
    ("message", "reset"),
    [
        ("You've hit your 5-hour limit · resets 8:50pm (UTC)", "resets at 8:50pm (UTC)"),
        ("Claude AI usage limit reached|4102444800", "resets at 2100-01-01 00:00 UTC"),
        ("You've hit your usage limit. Upgrade or try again at 8:50 PM.", "resets at 8:50 PM"),
        ("You've hit your usage limit. Or try again at Jan 9th, 2027 1:05 AM.", "Jan 9th, 2027 1:05 AM"),
        ("You've hit your usage limit. Or try again in 4 days 2 hours.", "resets in 4 days 2 hours"),
        (
            "[API Error: You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.]"
            + GEMINIS_ADVICE,
            "resets after 2h3m4s",
        ),
        ("[API Error: You have exhausted your daily quota on this model.]" + GEMINIS_ADVICE, "no reset time"),
        ("Credit balance is too low", "no reset time"),
        ("Your workspace is out of credits. Add credits to continue.", "no reset time"),
    ],
)
def test_a_usage_limit_gives_its_reset_time(message, reset):
    error = api_error(message)
    assert type(error) is UsageLimit
    assert error.stop_reason.endswith(reset)


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("This was flagged for possible cybersecurity risk. To get authorized for security work", ApiFailure),
        ("unexpected status 403 Forbidden: this model requires moderation", ApiFailure),
        ("API Error: Server is temporarily limiting requests (not your usage limit)", ApiFailure),
        ("You exceeded your current quota. Please retry in 20.5s." + GEMINIS_ADVICE, ApiFailure),
        ("unexpected status 500: duplicate key, url: http://127.0.0.1:401/v1", ApiFailure),
        ("unexpected status 413 Payload Too Large: <html>", ContextOverflow),
        ("Request too large (max 32MB).", ContextOverflow),
        ("Codex ran out of room in the model's context window.", ContextOverflow),
        ("unexpected status 401 Unauthorized: no", BadLogin),
        ("Not logged in · Please run /login", BadLogin),
        ("API key not valid. Please pass a valid API key.", BadLogin),
        ("Your refresh token was already used. Please log out and sign in again.", BadLogin),
    ],
)
def test_other_errors_are_told_apart(message, kind):
    assert type(api_error(message)) is kind


def fed(client, *events):
    log = log_class(client)()
    for event in events:
        log.feed(json.dumps(event))
    return log


@pytest.mark.parametrize(("status", "kind"), [(157, ContextOverflow), (145, BadLogin), (244, ApiFailure)])
def test_geminis_exit_status_gives_the_http_status(status, kind):
    stats = {"total_tokens": 0, "tool_calls": 0, "models": {}}
    result = {"type": "result", "status": "error", "error": {"message": "no"}, "stats": stats}
    log = fed("gemini", {"type": "init", "session_id": "s"}, result)
    log.exited(status)
    assert type(log.turn.error) is kind


@pytest.mark.parametrize("sign", [{"stop_reason": "refusal"}, {"safety_stops": 1}])
def test_claudes_refusal_is_no_answer_even_in_a_success(sign):
    result = {"type": "result", "session_id": "s", "is_error": False, "result": "No.", "modelUsage": {}}
    assert type(fed("claude-code", result | sign).turn.error) is ApiFailure


def test_a_reply_that_codex_dropped_is_no_empty_answer():
    turn = [{"type": "event_msg", "payload": {"type": kind}} for kind in ("task_started", "task_complete")]
    log = fed("codex", *turn)
    log.exited(0)
    assert log.turn.error is None
    log.take_stderr("DEBUG codex_api::sse::responses: failed to parse ResponseItem from output_item.done")
    log.exited(0)
    assert type(log.turn.error) is ApiFailure


def test_opencodes_retries_show_in_its_log():
    log = fed("opencode")
    log.take_stderr(
        'level=ERROR message="stream error" agent=a error.error="The usage limit has been reached"'
    )
    assert log.trouble == "The usage limit has been reached"
