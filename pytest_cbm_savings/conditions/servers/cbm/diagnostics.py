"""The daemon's counters. It writes them every few seconds, and deletes them when it ends."""

import asyncio
import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .logs import Record, named

Snapshot = dict[str, Any]
_POLL = 0.05


class Diagnostics:
    def __init__(self) -> None:
        self._start: Record = {}

    def note(self, news: list[Record]) -> None:
        """Each daemon announces a new directory."""
        self._start = next(reversed(named("diagnostics.start", news)), self._start)

    def latest(self) -> Snapshot | None:
        with suppress(KeyError, OSError, ValueError):
            found = json.loads(Path(self._start["snapshot"]).read_bytes())
            return found if isinstance(found, dict) and type(found.get("query_count")) is int else None
        return None

    async def flushed(self, calls: int) -> Snapshot | None:
        """A snapshot that has counted this many calls of its daemon, or else was begun after now."""
        interval = self._start.get("interval_s", "")
        deadline = time.monotonic() + 3 * (int(interval) if interval.isdecimal() else 5)
        # The next one to appear may have been under way already.
        seen = [self.latest()]
        while self._start and time.monotonic() < deadline:
            if (found := self.latest()) and found != seen[-1]:
                seen.append(found)
            if found and (found["query_count"] >= calls or len(seen) > 2):
                return found
            await asyncio.sleep(_POLL)
        return None

    def keep(self, folder: Path, prefix: str = "") -> None:
        for key in ("snapshot", "trajectory"):
            with suppress(KeyError, OSError):
                shutil.copy(self._start[key], folder / f"{prefix}{Path(self._start[key]).name}")
