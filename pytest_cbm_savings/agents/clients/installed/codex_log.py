"""A stock Codex's logs. Each subagent has a session file of its own, and standard output leaves it out."""

from dataclasses import replace

from ..logs.codex import Reader
from ..logs.log import Event
from ..logs.turns import Turn


class _ThreadReader(Reader):
    """Of one session file, whose subagents are read beside it."""

    delegating = ()


class StockReader(_ThreadReader):
    def __init__(self, version: str | None = None) -> None:
        super().__init__(version)
        # By file: the subagent's reader, or `None` for the session's own file and for the trace.
        self._readers: dict[str, _ThreadReader | None] = {"": None}
        # Each turn of a subagent, with the session's turn during which it ran.
        self._delegated_turns: list[tuple[Turn, Turn]] = []

    def take(self, event: Event) -> None:
        if self.source not in self._readers:
            self._readers[self.source] = self._reader_for(event)
        if not (subagent := self._readers[self.source]):
            super().take(event)
            return
        requests, turns = len(subagent.requests), len(subagent.turns)
        subagent.take(event)
        self._delegated_turns += [(turn, self.turn) for turn in subagent.turns[turns:]]
        for request in subagent.requests[requests:]:
            self.count_request(self.turn, replace(request, thread=self.source))

    def _reader_for(self, header: Event) -> _ThreadReader | None:
        if header.get("type") != "session_meta" or not _is_of_a_subagent(header["payload"]):
            return None
        reader = _ThreadReader(self.version)
        reader._trace = self._trace
        return reader

    def finish(self) -> None:
        for subagent in filter(None, self._readers.values()):
            subagent.finish()
        super().finish()
        for own, during in self._delegated_turns:
            during.calls += own.calls
            during.every_call &= own.every_call
        for call in (call for turn in self.turns for call in turn.calls):
            # One log spells a server's name with its hyphens, and the others as the model sees it.
            call.name = call.name.replace("-", "_")


def _is_of_a_subagent(header: Event) -> bool:
    source = header.get("source")
    return bool(header.get("parent_thread_id")) or (isinstance(source, dict) and "subagent" in source)
