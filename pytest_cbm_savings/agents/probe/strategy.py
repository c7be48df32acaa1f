"""What the two strategies share: their form, and the wording of their answers."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from ...records import Target, ToolResult

T = TypeVar("T")
Call = tuple[str, dict[str, Any]]
# A strategy yields the calls of one turn, is sent their results, and returns what it found.
Steps = Generator[list[Call], list[ToolResult], T]


@dataclass(frozen=True)
class Sought:
    """`AgentSession.send` has the owner `AgentSession` and the name `send`."""

    owner: str
    name: str
    file: str | None

    @classmethod
    def of(cls, target: Target) -> Self:
        owner, _, name = target["symbol"].rpartition(".")
        return cls(owner, name, target.get("file"))


def definition_answer(target: Target, places: Iterable[tuple[str, int]]) -> str:
    listed = ", ".join(f"{file}:{line}" for file, line in sorted(set(places)))
    return f"{target['symbol']} is defined in {listed}." if listed else "No definition was found."


def callers_answer(target: Target, callers: Iterable[tuple[str, str]]) -> str:
    listed = "".join(f"\n- {name} in {file}" for name, file in sorted(set(callers)))
    return f"{target['symbol']} is called by:{listed}" if listed else "No caller was found."


def source_answer(sources: Iterable[tuple[str, int, str]]) -> str:
    blocks = [f"{file}:{line}\n```\n{code.rstrip()}\n```" for file, line, code in sorted(sources)]
    return "\n\n".join(blocks) or "No source was found."
