"""Keeps parallel sessions from refreshing one login at once. A refresh token serves only once."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .... import posix
from ...session import AgentSession

# Clients refresh a token this many seconds before it expires.
_EARLY = 300
_POLL = 0.2


@dataclass(frozen=True)
class Renewal:
    """`expiry` finds the time at which the token expires, in seconds, in the JSON of the login file."""

    path: Path
    expiry: Callable[[Any], float]

    def due_within(self, seconds: float) -> bool:
        try:
            return self.expiry(json.loads(self.path.read_bytes())) < time.time() + seconds + _EARLY
        except (OSError, ValueError, LookupError, TypeError):
            # A client may be writing the file just now.
            return True

    @asynccontextmanager
    async def one_at_a_time(self, session: AgentSession) -> AsyncIterator[None]:
        """Sessions that could see the token expire take turns, until one of them has refreshed it."""
        longest = session.budget.session_timeout + session.budget.request_timeout
        # The lock is on the login file itself, so it holds across workers and runs, and leaves nothing.
        descriptor = os.open(self.path, os.O_RDWR if os.access(self.path, os.W_OK) else os.O_RDONLY)
        try:
            while self.due_within(longest) and not posix.try_lock(descriptor):
                began = time.monotonic()
                await asyncio.sleep(_POLL)
                session.extend_deadline(time.monotonic() - began)
            yield
        finally:
            os.close(descriptor)
