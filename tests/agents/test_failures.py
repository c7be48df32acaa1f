"""What each provider's error means."""

import pytest

from pytest_cbm_savings.agents.failures import BrokenCall, PassingFailure, failure_of
from pytest_cbm_savings.errors import ApiFailure, ContextOverflow, Denied


@pytest.mark.parametrize(
    ("status", "problem", "kind"),
    [
        (413, "", ContextOverflow),
        (413, "<html><h1>nginx</h1></html>", ContextOverflow),
        (502, "<html>413 Request Entity Too Large</html>", ContextOverflow),
        (429, "Request too large for m on tokens per min (TPM): Limit 30000", ContextOverflow),
        (400, "Invalid 'messages': array too long. Expected at most 2048", ContextOverflow),
        (400, "Invalid 'input[4].output': string too long.", ContextOverflow),
        (400, "Too many messages", ContextOverflow),
        (400, "Request payload size exceeds the limit: 20971520 bytes", ContextOverflow),
        (400, "This model's maximum prompt length is 131072", ContextOverflow),
        (500, "Context size has been exceeded.", ContextOverflow),
        (429, "This would exceed 30,000 input tokens per minute. Reduce the prompt length", PassingFailure),
        (429, "You exceeded your current quota: InputTokensPerModelPerMinute", PassingFailure),
        (503, "Request limit exceeded", PassingFailure),
        (429, "Too many messages, slow down", PassingFailure),
        (504, "context deadline exceeded", PassingFailure),
        (504, "The request exceeded the time limit", PassingFailure),
        (400, "Invalid 'tools': array too long.", ApiFailure),
        (400, "content_filter: the prompt triggered the content management policy", ApiFailure),
        (403, "Your input was flagged: 'the context window of the api key'", ApiFailure),
        (400, "tool_use_failed: grep 'context_length'", BrokenCall),
        (401, "", Denied),
    ],
)
def test_an_error_has_its_kind(status, problem, kind):
    assert type(failure_of(status, problem)) is kind


@pytest.mark.parametrize(
    ("status", "problem", "reason"),
    [
        (400, "To use function tools, use /v1/responses or set reasoning_effort", "openai-responses:MODEL"),
        (400, "gemma3:1b does not support tools", "refuses tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "refuses tools"),
        (500, "tools param requires --jinja flag", "refuses tools"),
        (404, "No endpoints found that support tool use.", "refuses tools"),
        (400, "Unsupported parameter: 'tools'", "refuses tools"),
        (400, "Function calling is not enabled for models/m", "refuses tools"),
        (429, "insufficient_quota", "usage limit"),
        (429, "You exceeded your current quota, please check your plan", "usage limit"),
        (429, "Rate limit reached on tokens per day (TPD)", "usage limit"),
        (400, "You have reached your specified API usage limits.", "usage limit"),
        (400, "Your credit balance is too low", "usage limit"),
        (402, "", "usage limit"),
    ],
)
def test_what_every_session_would_meet_stops_the_run_with_its_own_reason(status, problem, reason):
    assert reason in failure_of(status, problem).stop_reason


def test_a_long_wait_is_a_usage_limit_with_its_reset_time():
    assert "resets in 120 minutes" in failure_of(429, "Slow down", "7200").stop_reason
    assert failure_of(429, "Slow down", "60").retry_after == 60
