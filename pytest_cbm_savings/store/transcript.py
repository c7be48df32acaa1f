"""One agent session's events, a JSON object a line, written as they happen."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..redaction import Redactor
from .files import damaged


class Transcript:
    def __init__(self, write: Callable[[str], None], redactor: Redactor) -> None:
        self._write = write
        self._redactor = redactor
        self._lock = threading.Lock()
        self._closed = False

    def add(self, event: str, details: Mapping[str, object], *, last: bool = False) -> None:
        line = self._redactor.json_line({"event": event, **details})
        # A custom client that timed out may still be running on its thread.
        with self._lock:
            if not self._closed:
                self._closed = last
                self._write(line)


def events_in(path: Path) -> Iterator[dict[str, Any]]:
    """A kill may have cut the last line short, and that one is left out."""
    try:
        with path.open("rb") as file:
            yield from (json.loads(line) for line in file if line.endswith(b"\n"))
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path, error) from error
