"""What the two strategies share: their form, the scope of a question, and the wording of their answers."""

import re
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from ...grading.answer_block import block_text
from ...records import Target, ToolResult
from ...records.targets import HOPS
from ...truth.scope import is_aside

T = TypeVar("T")
Call = tuple[str, dict[str, Any]]
# A strategy yields the calls of one turn, is sent their results, and returns what it found.
Steps = Generator[list[Call], list[ToolResult], T]
_LEAVES_OUT_TESTS = re.compile(
    r"(?i)\b(leave out|without|exclud\w+|ignor\w+|outside|except|non)\b[^.?]*\btest"
)


@dataclass(frozen=True)
class ProbeSymbol:
    """`Session.send` has the owner `Session` and the name `send`. Top-level code has no name.

    `file` is empty in a symbol that is sought anywhere.
    """

    file: str
    name: str = ""
    owner: str = ""

    @property
    def dotted(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


class Excerpt(NamedTuple):
    file: str
    line: int
    code: str = ""


class Strategy(Protocol):
    def orient(self) -> Steps[None]: ...

    def definitions(self, sought: ProbeSymbol) -> Steps[list[Excerpt]]: ...

    def sources(self, sought: ProbeSymbol) -> Steps[list[Excerpt]]: ...

    def callers(
        self, sought: ProbeSymbol, hops: int | None, with_tests: bool
    ) -> Steps[list[ProbeSymbol]]: ...

    def calling_files(self, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]: ...

    def subtypes(self, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]: ...

    def functions(self, file: str) -> Steps[list[ProbeSymbol]]: ...

    def classes(self, directory: str) -> Steps[list[ProbeSymbol]]:
        """`directory` ends in a slash, or is empty for the root."""


def is_in_scope(file: str) -> bool:
    return not is_aside(file)


def answer(strategy: Strategy, question: str, target: Target) -> Steps[str]:
    kind = target["kind"]
    if kind == "functions":
        return _block((yield from strategy.functions(target["file"])))
    if kind == "classes":
        parts = [part for part in target["directory"].split("/") if part not in ("", ".")]
        return _block(_own((yield from strategy.classes("".join(f"{part}/" for part in parts)))))
    owner, _, name = target["symbol"].rpartition(".")
    sought = ProbeSymbol(target.get("file", ""), name, owner)
    if kind == "definition":
        return _definition_answer(sought, _best((yield from strategy.definitions(sought))))
    if kind == "source":
        return _source_answer(sought, _best((yield from strategy.sources(sought))))
    if kind == "calling-files":
        return _block(_own((yield from strategy.calling_files(sought))))
    if kind in HOPS:
        # A chain is followed through the project's own code, but a test is a direct caller like any other.
        with_tests = kind == "callers" and not _LEAVES_OUT_TESTS.search(question)
        callers = yield from strategy.callers(sought, HOPS[kind], with_tests)
        if not with_tests:
            callers = _own(callers)
        # Functions are asked for, so top-level code is named only when none calls it.
        return _block([each for each in callers if each.name] or callers)
    return _block(_own((yield from strategy.subtypes(sought))))


def _own(symbols: Iterable[ProbeSymbol]) -> list[ProbeSymbol]:
    return [each for each in symbols if is_in_scope(each.file)]


def _best(excerpts: list[Excerpt]) -> list[Excerpt]:
    """A test's definition is the answer only when there is no other."""
    return sorted({each for each in excerpts if is_in_scope(each.file)} or set(excerpts))


def _block(symbols: Iterable[ProbeSymbol]) -> str:
    return block_text(sorted({f"{each.file}::{each.dotted}" if each.name else each.file for each in symbols}))


def _definition_answer(sought: ProbeSymbol, places: list[Excerpt]) -> str:
    listed = ", ".join(f"{each.file}:{each.line}" for each in places)
    text = f"{sought.dotted} is defined in {listed}." if listed else "No definition was found."
    return f"{text}\n\n{_block_of(sought, places)}"


def _source_answer(sought: ProbeSymbol, sources: list[Excerpt]) -> str:
    quoted = [f"{each.file}:{each.line}\n```\n{each.code.rstrip()}\n```" for each in sources]
    return "\n\n".join([*(quoted or ["No source was found."]), _block_of(sought, sources)])


def _block_of(sought: ProbeSymbol, excerpts: list[Excerpt]) -> str:
    return _block(ProbeSymbol(each.file, sought.name, sought.owner) for each in excerpts)
