"""What a failed request means: an outcome of the session, trouble for its pair, or the end of the run."""

import re

from ..errors import ApiFailure, BudgetSpent, ContextOverflow, Denied

# In seconds. A server that asks for more has no passing trouble: a usage limit is reached.
_LONGEST_PAUSE = 900
TOOLS_REMEDY = "Choose a model that takes tools, or turn them on in the server"

_BROKEN_CALL = re.compile(r"tool_use_failed|(?:error parsing|failed to parse) tool call", re.I)
_FILTERED = re.compile(r"flagged|moderat|content[_ ](?:filter|policy|management)", re.I)
# A request that is larger than a whole minute's allowance can never pass.
_ABOVE_THE_RATE = re.compile(r"request[_ ]too[_ ]large", re.I)
# Only with a status that blames the request, since a usage limit can be worded the same.
_TOO_MANY = re.compile(
    r"too many (?:input |total )?(?:messages|text bytes)|(?:maximum|limit) of [\d,]+ messages"
    r"|number of messages|messages\W.{0,30}(?:at most|maximum number of items)",
    re.I,
)
_NEEDS_RESPONSES = re.compile(r"(?:use|only supported in) (?:the )?/?(?:v1/responses|responses api)", re.I)
_TOOLS = r"(?:tools|tool[_ ](?:use|calls|calling|choice)|functions|function[_ ]call(?:s|ing))\b"
_TOOLS_REFUSED = re.compile(
    rf"\b{_TOOLS}.{{0,60}}?(?:not (?:currently |yet )?(?:supported|enabled|available)|unsupported)"
    rf"|\b{_TOOLS}.{{0,20}}?requires --|\btools\W+(?:msg\W+)?extra inputs"
    rf"|(?:(?:not|n't|that) support|(?:unsupported|unrecognized|unknown) (?:request )?(?:param|arg|field))"
    rf".{{0,30}}?\b{_TOOLS}",
    re.I,
)
_LIMIT_REACHED = re.compile(
    r"insufficient[_ ](?:quota|balance|credits)|credit balance|billing_hard_limit|out of credits"
    r"|(?:usage|spend|spending|key)[_ ]limit|budget[_ ](?:has been )?exceeded"
    r"|per[-_ ]?(?:day|month)|(?:daily|weekly|monthly) (?:\w+ )?(?:limit|quota)",
    re.I,
)
# Google words its limit for one minute as others do a spent quota.
_QUOTA = re.compile(r"exceeded your current quota|quota (?:is |has been )?(?:exceeded|exhausted)", re.I)
_SHORT_PERIOD = re.compile(r"per[-_ ]?(?:min|sec)|retry in", re.I)


class PassingFailure(ApiFailure):
    """Another try may succeed. `retry_after` is the number of seconds that the server asked to wait."""

    def __init__(self, problem: str, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class BrokenCall(BudgetSpent):
    """The server turned down a tool call that the model wrote. That is the model's own mistake."""


def failure_of(status: int, problem: str, retry_after: str = "") -> Exception:
    """The first two kinds come first because their messages can quote the conversation."""
    wait = float(retry_after) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after) else None
    if _BROKEN_CALL.search(problem):
        return BrokenCall(problem)
    if status in (400, 403) and _FILTERED.search(problem):
        return ApiFailure(problem)
    if _is_too_large(status, problem):
        return ContextOverflow(problem)
    if _NEEDS_RESPONSES.search(problem):
        remedy = "Name it as openai-responses:MODEL"
        return Denied(problem, f"the server refuses tools for this model on chat completions. {remedy}")
    if _TOOLS_REFUSED.search(problem):
        return Denied(problem, f"the server refuses tools. {TOOLS_REMEDY}")
    if _is_usage_limit(status, problem, wait):
        reset = f", which resets in {wait / 60:,.0f} minutes" if wait and wait > _LONGEST_PAUSE else ""
        return Denied(problem, f"the account reached its usage limit or quota{reset}")
    if status in (408, 409, 429) or status >= 500:
        return PassingFailure(problem, wait)
    if status in (401, 403, 404) or re.search("api.key", problem, re.I):
        return Denied(problem)
    return ApiFailure(problem)


def _is_too_large(status: int, problem: str) -> bool:
    if status == 429:
        return bool(_ABOVE_THE_RATE.search(problem))
    if status == 413 or (status in (400, 422) and _TOO_MANY.search(problem)):
        return True
    return status not in (401, 402) and bool(ContextOverflow.WORDINGS.search(problem))


def _is_usage_limit(status: int, problem: str, wait: float | None) -> bool:
    if status == 402 or (status == 429 and (wait or 0) > _LONGEST_PAUSE):
        return True
    spent_quota = _QUOTA.search(problem) and not _SHORT_PERIOD.search(problem)
    return bool(spent_quota or _LIMIT_REACHED.search(problem))


def refusal(why: object) -> ApiFailure:
    return ApiFailure(f"the provider refused or filtered the reply: {why}")


def broken_off(why: object) -> ApiFailure:
    return ApiFailure(f"the server broke its reply off: {why}")


def cut_off() -> BudgetSpent:
    return BudgetSpent("a reply was cut off at the limit on output tokens")


def context_full() -> ContextOverflow:
    return ContextOverflow("the model's context filled up during a reply")
