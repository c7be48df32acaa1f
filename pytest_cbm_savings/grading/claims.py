"""What an answer claims, and how its block is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..source import suffix_of
from ..spec.items import Item
from .answer_block import says_none
from .paths import plain
from .references import LooseName, ReferenceFinder, References

_BULLET = re.compile(r"^(?:(?:[-*+>\u2022]|\d{1,4}[.)]|\[[ x]\])\s+)+")
_COMMENT = re.compile(r"\s(?:#|//)\s")
_REMARK = re.compile(r"(?<!::)(?<!func )\(|\s(?:-{1,2}|[\u2013\u2014]|->|\u2192)\s|:\s")
_NO_CLAIM = re.compile(r"[\W_]*$|(?:#+|//) |[\w ]{1,60}:$")
_ALTERNATIVE = re.compile(r"\W*(?:or|and|also|maybe|perhaps|possibly)\b", re.IGNORECASE)
_LISTED = re.compile(r"(?:[,;/]|\band|\bor) [`*]*([^\W\d][\w$.#]*+)(?:\(\))?[`*]*(?=[,;)]| and | or |\s*$)")
# How many of the files before it a name is looked for in.
_MOST_FILES = 20


@dataclass
class Claims:
    """`unplaced` is what stands for no one file of the source, as written. `invented` is part of it."""

    items: dict[Item, None] = field(default_factory=dict)
    unplaced: dict[str, None] = field(default_factory=dict)
    invented: dict[str, None] = field(default_factory=dict)
    says_none: bool = False

    @property
    def files(self) -> set[str]:
        return {item.path for item in self.items}

    def add_invented(self, written: str) -> None:
        self.unplaced[written] = self.invented[written] = None


def read_block(lines: Sequence[str], question: str, finder: ReferenceFinder) -> Claims:
    claims = Claims()
    directories = finder.paths.directories_in(question)
    # A name alone belongs to the file on a line above it, or to one that the question names.
    asked = heading = list(finder.find(question).files)[:_MOST_FILES]
    for written in dict.fromkeys(lines):
        line = _BULLET.sub("", plain(written))
        if line in finder.source.files:
            found = References(files={line: None})
        elif says_none(line):
            claims.says_none = True
            continue
        else:
            found = _without_remarks(line, directories, finder)
        items = _items(found, heading, finder)
        claims.items |= dict.fromkeys(items)
        claims.unplaced |= dict.fromkeys(found.ambiguous)
        for unknown in found.unknown:
            claims.add_invented(unknown)
        if not (items or found.ambiguous or found.unknown or _is_layout(line, written)):
            claims.unplaced[line.strip("`* ") or written] = None
        if found.files:
            heading = [*list(found.files)[:_MOST_FILES], *asked]
    # A file beside a symbol of its own says nothing more.
    for path in {item.path for item in claims.items if item.names}:
        claims.items.pop(Item(path), None)
    return claims


def _is_layout(line: str, written: str) -> bool:
    return bool(_NO_CLAIM.match(line)) and "://" not in written


def _without_remarks(line: str, directories: list[str], finder: ReferenceFinder) -> References:
    """What follows a whole item is a remark on it, unless it offers another item."""
    line = _COMMENT.split(line, maxsplit=1)[0]
    whole = finder.find(line, directories)
    remark = _REMARK.search(line)
    head = line[: remark.start()] if remark else line
    in_head = finder.find(head, directories) if remark else whole
    if not in_head.symbols:
        return whole
    if not remark or _ALTERNATIVE.match(line, remark.end()):
        head = line
    else:
        whole.files = in_head.files
        whole.unknown = in_head.unknown | {written: True for written in whole.unknown if "::" in written}
        whole.ambiguous = in_head.ambiguous + [written for written in whole.ambiguous if "::" in written]
    # As in "a.py::first, second".
    listed = {tuple(name.split(".")) for name in _LISTED.findall(head)}
    whole.symbols += [
        Item(whole.symbols[-1].path, name.names) for name in whole.loose if name.names in listed
    ]
    whole.loose = []
    return whole


def _items(found: References, heading: list[str], finder: ReferenceFinder) -> list[Item]:
    symbols = list(found.symbols)
    if not (found.qualified or found.unknown or found.ambiguous):
        files = list(found.files)[:_MOST_FILES]
        placed = [_placed(name, files or heading, bool(files), finder) for name in found.loose]
        symbols += filter(None, placed)
    return [*map(Item, found.files), *found.qualified, *(_with_receiver(each, finder) for each in symbols)]


def _placed(name: LooseName, files: list[str], on_its_line: bool, finder: ReferenceFinder) -> Item | None:
    for path in files:
        if finder.outlines.of(path).find(name.names):
            return Item(path, name.names)
    return Item(files[0], name.names) if on_its_line and name.is_code else None


def _with_receiver(item: Item, finder: ReferenceFinder) -> Item:
    """CBM does not show the receiver of a Go method, so it may be left out where the file leaves no doubt."""
    return finder.outlines.with_owners(item) if suffix_of(item.path) == ".go" else item
