"""What an answer with no block claims: all that it names, apart from what the question gave it."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..records import FILE_TOOLS, GRAPH_TOOLS, Question
from ..source import WORD
from ..spec.items import Item
from ..spec.outline import Names
from .claims import Claims
from .paths import plain
from .references import LooseName, ReferenceFinder, References

_FENCE = re.compile(r"\s*(?:```|~~~)")
_NEGATIVE = re.compile(r"\b(?:none|no|nothing|nobody|nowhere|never)\b", re.IGNORECASE)
_COMPOUND = re.compile(r"[a-z0-9][A-Z_]")
_CONSTRUCTORS = ("__init__", "constructor")
# A name that more of the answer's files define is sought only in the files on its own line.
_MOST_FILES = 20


def read_prose(answer: str, question: Question, expected: Sequence[Item], finder: ReferenceFinder) -> Claims:
    """Symbols are passed over if only files are `expected`. A plain word is a name only if it is expected."""
    text = plain(answer)
    directories = [*finder.paths.directories_in(question.question), *finder.paths.directories_in(text)]
    directories = list(dict.fromkeys(directories))
    lines = [_references(line, quoted, directories, finder) for line, quoted in dict.fromkeys(_lines(text))]
    claims = Claims(says_none=bool(_NEGATIVE.search(text)))
    for found in lines:
        symbols = map(finder.outlines.with_owners, found.symbols)
        claims.items |= dict.fromkeys([*map(Item, found.files), *found.qualified, *symbols])
        for written, with_lines in found.unknown.items():
            if finder.paths.is_invented(written.partition("::")[0], with_lines):
                claims.add_invented(written)
    asked = finder.find(question.question, directories)
    if not expected or any(item.names for item in expected):
        _NamePlacer(claims, asked, expected, set(WORD.findall(text)), finder).place(lines)
    return claims


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is quoted code."""
    quoted = False
    for line in text.split("\n"):
        if _FENCE.match(line):
            quoted = not quoted
        else:
            yield line, quoted


def _references(line: str, quoted: bool, directories: list[str], finder: ReferenceFinder) -> References:
    found = finder.find(line, directories)
    # Quoted code uses names, and claims none. A list may stand in a fence too.
    if quoted and re.search(r"[={};]|\(\S+\)|:\s*$", line):
        found.loose = []
    return found


class _NamePlacer:
    """Finds the file of each name that has none, among those that the answer or the question names."""

    def __init__(
        self,
        claims: Claims,
        asked: References,
        expected: Sequence[Item],
        words: set[str],
        finder: ReferenceFinder,
    ) -> None:
        self._claims = claims
        self._finder = finder
        self._words = words
        self._added: set[Item] = set()
        self._expected = {item.names[-1] for item in expected if item.names}
        self._given = {name for each in asked.loose for name in each.names} - self._expected
        self._given |= {*GRAPH_TOOLS, *FILE_TOOLS} - self._expected
        self._defining: dict[str, list[str]] = defaultdict(list)
        self._in_files: set[str] = set()
        for path in sorted({*claims.files, *asked.files}):
            outline, in_file = finder.outlines.of(path), set(WORD.findall(finder.source.text(path)))
            self._in_files |= in_file
            for name in outline.by_name if outline.by_name else in_file & self._expected:
                self._defining[name].append(path)

    def place(self, lines: list[References]) -> None:
        for found in lines:
            files = list(found.files)[:_MOST_FILES]
            for loose, name in ((each, name) for each in found.loose for name in self._spelled_out(each)):
                # A line with one file and one name, as in a list, pairs the two.
                if len(files) == len(found.loose) == 1 and name[-1] in self._expected:
                    self._add(files[0], name, found.files[files[0]])
                elif not self._place(name, found.files, files) and self._is_false(name, loose.is_marked):
                    self._claims.unplaced[".".join(name)] = None

    def _spelled_out(self, name: LooseName) -> list[Names]:
        if name.names == ("constructor",):
            return [(each,) for each in _CONSTRUCTORS if each in self._expected]
        is_name = name.is_code or name.names[-1] in self._expected
        return [name.names] if is_name and name.names[-1] not in self._given else []

    def _place(self, names: Names, numbers: dict[str, int | None], on_line: list[str]) -> bool:
        elsewhere = self._defining.get(names[-1], [])
        for files in (on_line, elsewhere[:_MOST_FILES]):
            if defining := [path for path in files if self._defines(path, names)]:
                for path in defining:
                    self._add(path, names, numbers.get(path))
                return True
        return False

    def _is_false(self, names: Names, is_marked: bool) -> bool:
        """Of a name that none of the files defines: whether it has a wrong owner, or is foreign to them."""
        name, symbols = names[-1], self._finder.source.symbols
        if len(names) > 1 and name in self._expected:
            return names[0] in symbols
        is_invented = is_marked and bool(_COMPOUND.search(name))
        return name not in self._in_files and (name in symbols or is_invented)

    def _defines(self, path: str, names: Names) -> bool:
        outline = self._finder.outlines.of(path)
        if not outline.by_name:
            return path in self._defining.get(names[-1], ())[:_MOST_FILES]
        found = outline.find(names)
        return bool(found) and (names[-1] in self._expected or not found[0].is_value)

    def _add(self, path: str, names: Names, line: int | None) -> None:
        """Of several owners, the one around the line that is given is meant, or else those that are named."""
        found = self._finder.outlines.of(path).find(names)
        before = bisect(found, line, key=lambda each: each.first_line) if line else 0
        if line and before and line <= found[before - 1].last_line:
            self._claims.items[Item(path, found[before - 1].names)] = None
        elif (written := Item(path, names)) not in self._added:
            self._added.add(written)
            named = [Item(path, each.names) for each in found if self._words.issuperset(each.names[:-1])]
            self._claims.items |= dict.fromkeys(named or [self._finder.outlines.with_owners(written)])
