"""One session's tool calls, cut down to what the page shows."""

from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..calls import Call, calls_in
from ..parts import plural
from .limits import LONGEST_LINE, LONGEST_RESULT, MOST_CALLS, MOST_RESULT_LINES, shortened


class CallLine(NamedTuple):
    """`failure` is "failed", "refused" or empty."""

    name: str
    arguments: str
    failure: str
    size: str
    result: str


class CallList(NamedTuple):
    """The `remark` says if these are not all."""

    lines: list[CallLine]
    remark: str


def call_list(transcript: Path, agent: str | None, counted: int | None) -> CallList:
    try:
        calls = calls_in(transcript, agent)
    except InputError:
        return CallList([], "N/A: the transcript is missing or cannot be read.")
    lines = [_line(call) for call in calls[:MOST_CALLS]]
    if rest := calls[MOST_CALLS:]:
        errors = sum(call.is_error for call in rest)
        return CallList(lines, f"The transcript has {len(rest):,} more, with {plural(errors, 'error')}.")
    if counted == len(calls):
        return CallList(lines, "" if calls else "None.")
    return CallList(lines, f"The transcript lists {len(calls) or 'none'}.")


def _line(call: Call) -> CallLine:
    result = (call.result or "").rstrip()
    first_lines = result[:LONGEST_RESULT].split("\n")[:MOST_RESULT_LINES]
    return CallLine(
        name=shortened(call.name, LONGEST_LINE),
        arguments=shortened(call.arguments, LONGEST_LINE),
        failure=call.status if call.is_error else "",
        size="result not recorded" if call.size is None else plural(call.size, "character"),
        result=shortened(result, len("\n".join(first_lines))),
    )
