"""What a client's logs show of one agent session, in the same terms for every client."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ....errors import BudgetSpent, InfrastructureError
from ....records import Usage, Window, added_up

NOTHING = Usage(0, 0, 0, cache_read_tokens=0, cache_write_tokens=0, reasoning_tokens=0)


@dataclass
class Call:
    """A call that `failed` reached its tool, a `refused` one did not, and an `open` one has no result."""

    name: str
    arguments: Any
    status: Literal["open", "ran", "failed", "refused"] = "open"
    output: str = ""
    # The calls that this one made in turn, if it is a script.
    inner: list["Call"] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    model: str | None
    usage: Usage
    # What its reply asked for.
    calls: list[Call] = field(default_factory=list)
    # What hooks added since the request before it.
    hook_texts: list[str] = field(default_factory=list)
    # The subagent that made it, if one did.
    thread: str = ""


@dataclass
class Turn:
    """One prompt and all that followed it.

    `totals` is by model, and `None` if the logs cannot show it. `requests` need not add up to it.
    """

    calls: list[Call] = field(default_factory=list)
    every_call: bool = True
    requests: list[Request] = field(default_factory=list)
    totals: dict[str | None, Usage] | None = None
    answered_by: set[str] = field(default_factory=set)
    # The provider put another model in the place of the one asked for.
    rerouted: bool = False
    answer: str = ""
    ended: bool = False
    error: BudgetSpent | InfrastructureError | None = None

    @property
    def metered(self) -> bool:
        """A reply without usage makes the client's total too small."""
        return all(request.usage.total_tokens is not None for request in self.requests)

    def absorb(self, later: "Turn") -> None:
        """Take in work that went on without a new prompt."""
        self.calls += later.calls
        self.requests += later.requests
        self.answered_by |= later.answered_by
        self.every_call &= later.every_call
        self.answer, self.error = later.answer, later.error
        if self.totals is None or later.totals is None:
            self.totals = None
            return
        for model, usage in later.totals.items():
            self.totals[model] = added_up([self.totals[model], usage]) if model in self.totals else usage

    def total_the_requests(self) -> None:
        by_model: dict[str | None, list[Usage]] = {}
        for request in self.requests:
            by_model.setdefault(request.model, []).append(request.usage)
        self.totals = {model: added_up(parts) for model, parts in by_model.items()}


def tokens(
    sent: int, written: int, read: int | None, stored: int | None, reasoning: int | None = None
) -> Usage:
    """`sent` includes the cache's part, and `written` the reasoning.

    Clients print zeros when a server sends no usage. No prompt is empty, so that is N/A.
    """
    if not sent:
        return Usage()
    return Usage(sent, written, sent + written, None, None, read, stored, reasoning)


# Gives the usages that a turn adds up to.
Parts = Callable[[Turn], list[Usage]]


def unpriced(turn: Turn) -> list[Usage]:
    return [Usage()] if turn.totals is None or not turn.metered else list(turn.totals.values())


def windows(turns: Sequence[Turn], parts: Parts) -> dict[Window, Usage]:
    """The last of several prompts is the question, and those before it are the orientation."""
    spans: dict[Window, Sequence[Turn]] = {"full_session": turns}
    if len(turns) > 1:
        spans["answering"] = turns[-1:]
    return {
        window: replace(
            added_up([part for turn in span for part in parts(turn)] or [NOTHING]),
            tool_calls=sum(len(t.calls) for t in span) if all(t.every_call for t in span) else None,
        )
        for window, span in spans.items()
    }
