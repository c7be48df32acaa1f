"""One session's tool calls with their results, read from its transcript."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..agents.clients import CLIENTS, log_class
from ..agents.clients.logs.turns import Turn
from ..errors import ClientFailure
from ..records import ToolResult
from ..store.transcript import events_in

Event = dict[str, Any]
# These print a summary of a result for a person, and not what the model read.
_CLIENTS_THAT_SUMMARISE = ("gemini",)


@dataclass(frozen=True)
class Call:
    """`arguments` is JSON, or empty. `result` is `None`, and `status` "unknown", if the transcript has none.

    A call that `failed` reached its tool, and a `refused` one did not.
    """

    name: str
    arguments: str
    status: Literal["ok", "failed", "refused", "unknown"]
    result: str | None

    @property
    def size(self) -> int | None:
        """Of the result, in characters."""
        return None if self.result is None else len(self.result)

    @property
    def is_error(self) -> bool:
        return self.status in ("failed", "refused")


@dataclass(frozen=True)
class _Result:
    name: str
    arguments: str
    given: ToolResult
    refused: bool


def calls_in(transcript: Path, agent: str | None = None) -> list[Call]:
    """In the order in which they were made. `agent` is the name of the run's agent.

    Raises `InputError` if the transcript is missing or damaged.
    """
    events = [event for event in events_in(transcript) if isinstance(event, dict)]
    asked = [event for event in events if event.get("event") == "tool_call"]
    served = _Results(_served(events))
    printed = _Results(_printed(events, agent) if agent and agent in CLIENTS else iter(()))
    calls = []
    for event in asked:
        name, arguments = str(event.get("name")), _as_json(event.get("arguments"))
        ours, theirs = served.take(name, arguments), printed.take(name, arguments)
        # A client marks its own tools' failures as refused too, and only its log tells the two apart.
        failed = theirs is not None and theirs.given.is_error and not theirs.refused
        refused = bool(event.get("refused")) and not failed
        found = ours or theirs
        calls.append(_call(name, arguments, found.given if found else None, refused))
    return calls


def _call(name: str, arguments: str, result: ToolResult | None, refused: bool) -> Call:
    if result is None:
        return Call(name, arguments, "refused" if refused else "unknown", None)
    if refused:
        return Call(name, arguments, "refused", result.text)
    return Call(name, arguments, "failed" if result.is_error else "ok", result.text)


class _Results:
    """Calls that ran at once end in any order, so a result is found by its call's name and arguments."""

    def __init__(self, results: Iterator[_Result]) -> None:
        self._waiting: dict[tuple[str, str], deque[_Result]] = defaultdict(deque)
        for result in results:
            self._waiting[result.name, _sorted(result.arguments)].append(result)
        self._names = sorted({name for name, _ in self._waiting}, key=len, reverse=True)

    def take(self, name: str, arguments: str) -> _Result | None:
        # Clients prefix an MCP tool's name with its server's.
        own = next((known for known in self._names if name == known or name.endswith(f"_{known}")), name)
        waiting = self._waiting[own, _sorted(arguments)]
        return waiting.popleft() if waiting else None


def _served(events: Sequence[Event]) -> Iterator[_Result]:
    """The results of the tools that the plugin ran."""
    for event in events:
        if event.get("event") == "tool_result":
            given = ToolResult(str(event.get("text", "")), bool(event.get("is_error")))
            yield _Result(str(event.get("name")), _as_json(event.get("arguments")), given, refused=False)


def _printed(events: Sequence[Event], client: str) -> Iterator[_Result]:
    """The results in a coding agent's own output."""
    log = log_class(client)()
    # A transcript need not keep the event that starts a turn.
    log.turns.append(Turn())
    for event in events:
        if event.get("event") == "client":
            with suppress(ClientFailure):
                log.feed(json.dumps(event.get("data")))
    for call in (call for turn in log.turns for call in turn.calls):
        if call.status == "open" or (call.status == "ran" and client in _CLIENTS_THAT_SUMMARISE):
            continue
        given = ToolResult(call.output, call.status != "ran")
        yield _Result(call.name, _as_json(call.arguments), given, call.status == "refused")


def _as_json(arguments: object) -> str:
    return "" if arguments is None else json.dumps(arguments, ensure_ascii=False)


def _sorted(arguments: str) -> str:
    return json.dumps(json.loads(arguments or "{}"), sort_keys=True)
