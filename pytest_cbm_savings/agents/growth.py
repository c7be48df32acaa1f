"""Checks each reply's input count against the conversation, to which the loop only ever adds."""

from dataclasses import replace

from ..errors import ContextOverflow
from ..records import Usage
from .protocol import Reply

# Bounds on the characters in a token, wide enough for prose, code and JSON.
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 2, 8
# In tokens: the template around new messages, and the end of the old ones that fills no block of the cache.
_SLACK = 300


class GrowthCheck:
    """A count that does not grow means that the server dropped part of the conversation, unless

    - the reply says that the server compacted or edited it, as the request asked;
    - earlier reasoning accounts for the fall, since servers drop that by design; or
    - the count is about the size of what is new. Such a server leaves out what it had cached, so its counts
      are not the input, which is then N/A.
    """

    def __init__(self) -> None:
        self._first: int | None = None
        self._previous: Reply | None = None
        self._new_characters = 0
        self._earlier_reasoning = 0
        self._has_counted_old_messages = False
        self._omits_cache = False

    def add(self, text: str) -> None:
        self._new_characters += len(text)

    def checked(self, reply: Reply) -> Reply:
        if reply.failure is None and reply.usage.input_tokens and not self._omits_cache:
            reply = replace(reply, failure=self._truncation(reply, reply.usage.input_tokens))
            self._first = self._first or reply.usage.input_tokens
            self._earlier_reasoning += _reasoning_in(self._previous) if self._previous else 0
            self._previous, self._new_characters = reply, 0
        if self._omits_cache:
            return replace(reply, usage=Usage(output_tokens=reply.usage.output_tokens))
        return reply

    def _truncation(self, reply: Reply, count: int) -> ContextOverflow | None:
        previous = self._previous
        if not previous or previous.compacted or reply.compacted or previous.model != reply.model:
            return None
        before = previous.usage.input_tokens or 0
        least_new = self._new_characters // _MOST_CHARACTERS
        most_new = self._new_characters // _FEWEST_CHARACTERS + (previous.usage.output_tokens or 0) + _SLACK
        if count > before:
            self._has_counted_old_messages |= count > most_new
            return None
        if count < before:
            if count > before + least_new - self._earlier_reasoning:
                return None
            # A server that truncates keeps the system prompt and the tools, which fill the first request.
            may_omit = count < (self._first or 0) or not self._has_counted_old_messages
            if may_omit and least_new <= count <= most_new and not reply.usage.cache_read_tokens:
                self._omits_cache = True
                return None
        return ContextOverflow(
            f"the server silently truncated the conversation: it counted {before:,} input tokens, "
            f"and {count:,} after {self._new_characters:,} more characters"
        )


def _reasoning_in(reply: Reply) -> int:
    """Where the server does not itemise it, it is at most the output that the reply does not show."""
    unshown = (reply.usage.output_tokens or 0) - reply.shown // _MOST_CHARACTERS
    return reply.usage.reasoning_tokens or max(0, unshown)
