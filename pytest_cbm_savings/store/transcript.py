"""One agent session's events, a JSON object a line, written as they happen."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path

from ..redaction import Redactor


class Transcript:
    def __init__(self, path: Path, redactor: Redactor) -> None:
        self._file = path.open("w", encoding="ascii", buffering=1)
        self._redactor = redactor
        self._lock = threading.Lock()

    def add(self, event: str, details: Mapping[str, object]) -> None:
        line = json.dumps(self._redactor.value({"event": event, **details}))
        # A custom client that timed out may still be running on its thread.
        with self._lock:
            if not self._file.closed:
                self._file.write(line + "\n")

    def close(self) -> None:
        with self._lock:
            self._file.close()
