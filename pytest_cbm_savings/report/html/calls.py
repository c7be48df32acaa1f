"""The tool calls of one session, from its transcript."""

import json
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .limits import LONGEST_LINE, MOST_CALLS, shortened

# A transcript writes the event's name first, so that the long lines of results need no parsing.
_START = b'{"event": "tool_call",'
_BUFFER_BYTES = 2**16
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Call(NamedTuple):
    name: str
    arguments: str
    refused: bool


def calls_in(path: Path, counted: int | None) -> tuple[list[Call], str]:
    """With a remark, if they are not all the calls that were `counted`."""
    try:
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            lines = (line for line in file if line.startswith(_START) and line.endswith(b"\n"))
            calls = [_call(line) for line in islice(lines, MOST_CALLS)]
            more = any(lines)
    except (OSError, ValueError, RecursionError):
        return [], "N/A: the transcript is missing or cannot be read."
    if more:
        return calls, f"The calls after the first {MOST_CALLS} are in the transcript."
    if counted == len(calls):
        return calls, "" if calls else "None."
    return calls, f"The transcript lists {len(calls) or 'none'}."


def _call(line: bytes) -> Call:
    event = json.loads(line)
    arguments = event.get("arguments")
    return Call(
        shortened(str(event.get("name")), LONGEST_LINE),
        "" if arguments is None else shortened(_as_json(arguments), LONGEST_LINE),
        bool(event.get("refused")),
    )
