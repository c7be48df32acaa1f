"""What the readers share. A count is never guessed: an event that lacks one is an error."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from ....errors import ClientFailure
from ....records import Usage, Window
from ....redaction import Redactor
from .turns import Call, Parts, Request, Turn, unpriced, windows

Event = dict[str, Any]
MAX_LINE_BYTES = 256 * 2**20


class Log(ABC):
    """Takes the lines of one agent session, as they come."""

    title: ClassVar[str]
    # The version whose output this was checked against, and the flags that make the client print it.
    known_version: ClassVar[str]
    flags: ClassVar[str]

    def __init__(self, version: str | None = None) -> None:
        self.version = version
        self.session_id: str | None = None
        self.turns: list[Turn] = []
        self.open_calls: dict[str, Call] = {}
        self.requests: list[Request] = []
        # Clients print a reply's calls before its usage.
        self.asked_for: list[Call] = []
        # What hooks have added for the next request.
        self.hook_texts: list[str] = []
        # The file that the current line is from, if it is a side log.
        self.source = ""
        self.token_count = 0
        self.longest_request = 0
        # What the client says while it waits to try a request again.
        self.trouble: str | None = None
        # Set by a caller that ended the client itself, and so knows that its logs hold all there is.
        self.stopped = False

    @property
    def client(self) -> str:
        return f"{self.title} {self.version or f'(version not shown; this reads {self.known_version})'}"

    def feed(self, line: str, source: str = "") -> Event | None:
        """The line's event. Clients mix warnings into their output, and those are not events."""
        self.source = source
        if not line.lstrip().startswith("{"):
            return None
        try:
            event: Event = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ClientFailure(f"a line from {self.client} is cut short or is not JSON: {error}") from error
        try:
            self.take(event)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ClientFailure(
                f"an event from {self.client} has an unknown shape ({detail}): {excerpt(line.strip())}"
            ) from error
        return event

    @abstractmethod
    def take(self, event: Event) -> None: ...

    def take_stderr(self, line: str) -> None:  # noqa: B027
        """Some failures show only in what a client logs."""

    def exited(self, status: int | None) -> None:  # noqa: B027
        """The process that wrote the output has ended with this status."""

    def files_beside(self, path: Path) -> list[Path]:
        """Other files of the same session, which the client keeps beside this one."""
        return []

    def worth_keeping(self, event: Event) -> bool:
        """Whether the event belongs in the transcript."""
        return True

    def time_of(self, event: Event) -> str:
        """A text that sorts by time, or an empty one."""
        return str(event.get("timestamp") or event.get("written_at") or "")

    def end_of_output(self) -> None:  # noqa: B027
        """A process has ended, or a file has."""

    def finish(self) -> None:  # noqa: B027
        """Everything has been fed."""

    def windows(self, parts: Parts = unpriced) -> dict[Window, Usage]:
        return windows(self.turns, parts)

    def gaps(self) -> list[str]:
        """Why counts of a whole session are N/A, where the user could do something about it."""
        return []

    @property
    def turn(self) -> Turn:
        if not self.turns:
            raise ValueError("it comes before the session's start")
        return self.turns[-1]

    def belongs_to(self, session_id: str) -> None:
        if self.session_id not in (None, session_id):
            raise ClientFailure(
                f"it is of another {self.title} session ({session_id}, not {self.session_id})"
            )
        self.session_id = session_id

    def open_call(self, key: str, call: Call) -> None:
        """A key only finds the call's result. Some servers use the same ones in every reply."""
        self.turn.calls.append(call)
        self.asked_for.append(call)
        self.open_calls[key] = call

    def add_request(self, turn: Turn, model: str | None, usage: Usage) -> None:
        self.count_request(turn, Request(model, usage, self.asked_for, self.hook_texts))
        self.asked_for, self.hook_texts = [], []

    def count_request(self, turn: Turn, request: Request) -> None:
        self.requests.append(request)
        turn.requests.append(request)
        self.token_count += request.usage.total_tokens or 0
        self.longest_request = max(self.longest_request, request.usage.input_tokens or 0)
        self.trouble = None


def number(holder: Event, key: str, absent: int | None = None) -> int:
    """`absent` stands for a count that not every version or provider gives."""
    value = holder[key] if absent is None else holder.get(key) or absent
    if type(value) is not int or value < 0:
        raise ValueError(f"{key} is {value!r}")
    return value


def text_of(content: object) -> str:
    """A result that is either text or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return "" if content is None else str(content)


def excerpt(text: str, length: int = 200) -> str:
    """The start of a text, for a message. A key that was cut in two could not be redacted later."""
    return Redactor().text(text)[:length]
