"""What a session used."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Self, TypeVar

from .terms import Window

Number = TypeVar("Number", int, float)
# Far above any real count, and low enough that sums of them stay exact as floats.
MAX_COUNT = 10**15


def total_of(counts: Iterable[Number | None]) -> Number | None:
    """A sum that is N/A if there is nothing to add or any part is N/A."""
    parts = list(counts)
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None


@dataclass(frozen=True)
class Usage:
    """What a request or a window used. `None` is N/A. Input includes cache, output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    tool_calls: int | None = None
    wall_time_ms: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    # What it would cost if all input had the plain price, with no cache reads or writes.
    uncached_cost_usd: float | None = None

    def totalled(self) -> Self:
        """With the total of two given parts."""
        parts = total_of([self.input_tokens, self.output_tokens])
        return self if parts is None else replace(self, total_tokens=parts)

    @property
    def is_placeholder(self) -> bool:
        """No request is free, so a total of 0 tokens stands for a count that was never taken."""
        return self.total_tokens == 0


def contradiction_in(usage: Usage) -> str | None:
    for name, count in vars(usage).items():
        kinds, what = ((int, float), "number") if name.endswith("_usd") else ((int,), "whole number")
        if count is not None and not (type(count) in kinds and 0 <= count < MAX_COUNT):
            return f"{name} must be a {what} from 0 up, or None, not {reprlib.repr(count)}"
    parts = [count for count in (usage.input_tokens, usage.output_tokens) if count is not None]
    total = usage.total_tokens
    if total is not None and (sum(parts) > total or (len(parts) == 2 and sum(parts) != total)):
        return f"total_tokens is {total}, but input and output add up to {sum(parts)}"
    cached = (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)
    if usage.input_tokens is not None and cached > usage.input_tokens:
        return "input_tokens must include cache reads and writes"
    if usage.output_tokens is not None and (usage.reasoning_tokens or 0) > usage.output_tokens:
        return "output_tokens must include reasoning"
    return None


def excess_of(answering: Usage, whole: Usage) -> str | None:
    for name in ("input_tokens", "output_tokens", "total_tokens", "tool_calls"):
        part, total = getattr(answering, name), getattr(whole, name)
        if part is not None and total is not None and part > total:
            return f"answering has more {name} than full_session, of which it is a part"
    return None


def added_up(parts: Sequence[Usage]) -> Usage:
    return Usage(*(total_of(getattr(part, f.name) for part in parts) for f in fields(Usage)))


def known_part(parts: Sequence[Usage]) -> Usage:
    """The least that these can have used, where some lack their counts."""

    def least_tokens(part: Usage) -> int:
        return part.total_tokens or (part.input_tokens or 0) + (part.output_tokens or 0)

    return Usage(
        total_tokens=sum(map(least_tokens, parts)),
        cost_usd=sum(part.cost_usd or 0.0 for part in parts),
        uncached_cost_usd=sum(part.uncached_cost_usd or 0.0 for part in parts),
    )


@dataclass(frozen=True)
class UsageRow:
    """One line of `usage.csv`. The field order is the header."""

    run_id: str
    condition: str
    repo_sha: str
    question_id: str
    window: Window
    input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    tool_calls: int | None
    wall_time_ms: int | None
    answer_artifact: str
    quality_score: float | None


@dataclass(frozen=True)
class Step:
    """One request to the model. `results` has the characters that each tool gave back after its reply.

    `shown` is the length of the reply itself, without reasoning, where that is known. `hooks` has the
    characters that hooks added before the request. `thread` names a subagent, which has a context of its own.
    """

    usage: Usage
    shown: int | None = None
    results: dict[str, int] = field(default_factory=dict)
    hooks: int = 0
    thread: str = ""


# In a step's `results`, it stands for the calls that loaded CBM's tools or its skill. No tool has this name.
LOADING = " loading"


@dataclass(frozen=True)
class Split:
    """Where the tokens of `full_session` went. The parts add up to its total.

    `context` has the input of each request. Two shares of `other` are known: `loading` is the schemas and
    the skill of CBM that the agent loaded, and `hooks` the text that CBM's hooks added.
    """

    context: tuple[int, ...]
    fixed: int
    results: dict[str, int]
    output: int
    other: int
    loading: int = 0
    hooks: int = 0
