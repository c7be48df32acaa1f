"""Which of a Codex session file's turns are its own. Older forks begin with a copy of their parent's file."""

from contextlib import suppress
from datetime import datetime
from uuid import UUID

from ....errors import ClientFailure
from .log import Event


class Lineage:
    def __init__(self) -> None:
        # Set when a turn may be either the fork's or its parent's.
        self.uncertain = False
        # Whether the records now coming are the parent's.
        self.in_copy = False
        self._parents: dict[str, str | None] = {}
        self._head: Event | None = None
        self._has_copy = False

    @property
    def forked(self) -> bool:
        return any(self._parents.values())

    def note_thread(self, thread: str) -> None:
        self._parents.setdefault(thread, None)

    def note_header(self, header: Event) -> None:
        if self._head and self._head.get("forked_from_id"):
            self._has_copy = True
            return
        if header["id"] in self._parents.values():
            raise ClientFailure("a fork comes before its parent. Give the files in order")
        self._head = header
        self._parents[header["id"]] = header.get("forked_from_id")
        self.in_copy = bool(header.get("forked_from_id"))

    def note_turn(self, start: Event, written_at: str | None, *, seen_before: bool) -> None:
        if not (self.in_copy and self._head) or seen_before:
            return
        # A copy has new timestamps, but keeps its ids, which hold the time at which they were made.
        began, forked = _time_in_id(start.get("turn_id")), _time_in_id(self._head["id"])
        if began and forked:
            self.in_copy = began < forked
            return
        parent_given = self._head["forked_from_id"] in self._parents
        began, forked = _seconds(written_at), _seconds(self._head.get("timestamp"))
        if began and forked and not parent_given and (began < forked or self._has_copy):
            self.in_copy = began < forked + 1
            self.uncertain |= forked <= began < forked + 1
        else:
            self.in_copy = False
            self.uncertain |= self._has_copy and not parent_given

    def end_of_file(self) -> None:
        self._head, self._has_copy, self.in_copy = None, False, False

    def require_one(self) -> None:
        roots = [thread for thread, parent in self._parents.items() if parent not in self._parents]
        if len(roots) > 1:
            raise ClientFailure(f"these are of different Codex sessions ({roots[0]} and {roots[1]})")


def _time_in_id(text: str | None) -> float | None:
    with suppress(ValueError):
        if (parsed := UUID(text or "")).version == 7:
            return (parsed.int >> 80) / 1000
    return None


def _seconds(timestamp: str | None) -> float | None:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else None
