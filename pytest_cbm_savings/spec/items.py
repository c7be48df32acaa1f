"""Items, which are `PATH`, `PATH::SYMBOL` or `PATH::OWNER.SYMBOL`, and what they name in the source."""

from dataclasses import dataclass
from functools import cache
from typing import Self

from ..source import Source
from .outline import Names, Outline, names_in


@dataclass(frozen=True, order=True)
class Item:
    path: str
    names: Names = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        path, _, symbol = text.partition("::")
        return cls(path.strip(), names_in(symbol))

    def __str__(self) -> str:
        return f"{self.path}::{'.'.join(self.names)}" if self.names else self.path


class Outlines:
    """Parses each file once, when it is first needed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.of = cache(lambda path: Outline(path, source.text(path)))

    def with_owners(self, item: Item) -> Item:
        """The item with every owner, if only one symbol of its file can be meant."""
        return Item(item.path, self.of(item.path).full_names(item.names)) if item.names else item

    def spans(self, item: Item) -> list[range]:
        """The indexes of the lines that a quotation must have, for each definition of the item.

        Decorators, annotations and Python's overload stubs may be left out.
        """
        lines = self._source.lines(item.path)
        if not item.names:
            return [range(len(lines))]
        spans, stubs = list[range](), list[range]()
        for definition in self.of(item.path).find(item.names):
            start, stop = definition.first_line - 1, definition.last_line
            while start < stop - 1 and lines[start].lstrip().startswith("@"):
                start += 1
            is_stub = start > 0 and lines[start - 1].rstrip().endswith(("@overload", ".overload"))
            (stubs if is_stub else spans).append(range(start, stop))
        return spans or stubs
