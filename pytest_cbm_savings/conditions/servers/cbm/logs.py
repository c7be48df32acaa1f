"""CBM's logs: `key=value` lines or JSON, mixed with plain text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

Record = dict[str, str]
_FIELD = re.compile(r"(?:^| )(\w+)=(\S*)")


def records_in(text: str) -> Iterator[Record]:
    """Each record, with its name under `event`."""
    for line in text.split("\n"):
        if line.startswith("level="):
            found = dict(_FIELD.findall(line))
            yield found | {"event": found.get("msg", "")}
        elif line.startswith('{"level"'):
            with suppress(ValueError, RecursionError):
                yield {"event": ""} | {key: str(value) for key, value in json.loads(line).items()}


def named(event: str, records: list[Record]) -> list[Record]:
    return [record for record in records if record["event"] == event]


class DaemonLog:
    """Reads what the daemon has logged since the last look. The stand-in logs nothing."""

    def __init__(self, cache: Path) -> None:
        self.path = cache / "logs" / "cbm-daemon.log"
        self._offset = self._size()

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def news(self) -> list[Record]:
        if (size := self._size()) < self._offset:  # a new daemon has rotated it
            self._offset = 0
        if size == self._offset:
            return []
        with self.path.open("rb") as file:
            file.seek(self._offset)
            whole, end, _ = file.read().rpartition(b"\n")
        self._offset += len(whole + end)
        return list(records_in(whole.decode(errors="replace")))
