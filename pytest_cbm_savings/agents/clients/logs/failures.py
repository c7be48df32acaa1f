"""What a client's error message means: for the session, for its pair, or for the whole run."""

import re
from datetime import UTC, datetime

from ....errors import ApiFailure, ContextOverflow, Denied

_STATUS = re.compile(r'(?:status(?: code)?|HTTP|API Error|"code")\W{1,3}(4\d\d)\b|^(4\d\d)\b', re.IGNORECASE)
_TOO_LARGE = re.compile(r"(?:request|payload|entity|body)[ _](?:is )?too[ _]large", re.IGNORECASE)
_MODERATION = re.compile(
    r"flagged|moderation|content[ _-]?(?:filter|policy|management)|usage polic|cyber_policy|safety",
    re.IGNORECASE,
)
_USAGE_LIMIT = re.compile(
    r"(?:hit|reached) your [\w -]{0,40}(?:limit|cap|budget)|(?:usage|hour|session|weekly|spend\w*) limit "
    r"(?:has been )?(?:reached|exceeded)|usage_limit_|exhausted your (?:daily quota|capacity)"
    r"|insufficient[_ ](?:quota|credits|balance)|quota exceeded|exceeded your current quota"
    r"|out of (?:credits|extra usage)|credit balance is too low|billing_error",
    re.IGNORECASE,
)
# Google words a limit that lasts a minute like one that lasts a day.
_BRIEF_LIMIT = re.compile(r"per[ _]?minute|(?:retry in|reset after) [\d.]+m?s\b|rate limit", re.IGNORECASE)
_LONG_LIMIT = re.compile(r"per[ _]?day|daily|usage_limit_", re.IGNORECASE)
_BAD_LOGIN = re.compile(
    r"\b(?:invalid|incorrect|missing|expired) (?:x-)?(?:api[ _-]?key|credentials|bearer token)"
    r"|api[ _]key (?:is )?(?:not valid|invalid|missing|expired)|authentication[ _](?:error|failed)"
    r"|failed to authenticate|\bunauthorized\b|unauthenticated|ProviderAuthError|invalid_grant"
    r"|not logged in|run /login|(?:log|sign) in again|token (?:refresh failed|has expired|revoked)",
    re.IGNORECASE,
)
_RESET_IN_WORDS = re.compile(
    r"\b(?:resets?|try again|regain access(?= on)) (?!later)"
    r"((?:(?:at|on|in|after) )?(?:[A-Z][a-z]{2,8},? )?\d[^\n\]\"·∙]{0,50}?)(?:\.(?!\d)|[\n\]\"·∙]|$)"
)
_RESET_IN_SECONDS = re.compile(r"(?:resets_at\W{1,4}|limit reached\|)(\d{10})\b")


class BadLogin(Denied):
    pass


class UsageLimit(Denied):
    def __init__(self, problem: str) -> None:
        super().__init__(problem, f"the account reached a usage limit, {_reset_in(problem)}")


def api_error(message: str, status: int | None = None, code: object = None) -> ApiFailure | ContextOverflow:
    """`status` is the HTTP status, and `code` the client's own name for the error, where it gives them."""
    if status is None and (found := _STATUS.search(message)):
        status = int(found[1] or found[2])
    text = f"{message} {code or ''}"
    if status == 413 or _TOO_LARGE.search(text):
        return ContextOverflow(message)
    if _USAGE_LIMIT.search(text) and (_LONG_LIMIT.search(text) or not _BRIEF_LIMIT.search(text)):
        return UsageLimit(message)
    if status != 429 and ContextOverflow.WORDINGS.search(text):
        return ContextOverflow(message)
    # Some providers flag a prompt with status 403.
    if status == 429 or _MODERATION.search(text):
        return ApiFailure(message)
    if status in (401, 403) or _BAD_LOGIN.search(text):
        return BadLogin(message)
    return UsageLimit(message) if status == 402 else ApiFailure(message)


def _reset_in(message: str) -> str:
    if found := _RESET_IN_SECONDS.search(message):
        return f"which resets at {datetime.fromtimestamp(int(found[1]), UTC):%Y-%m-%d %H:%M} UTC"
    if found := _RESET_IN_WORDS.search(message):
        when = found[1].strip()
        return f"which resets {when}" if when[0].islower() else f"which resets at {when}"
    return "for which the client gave no reset time"
