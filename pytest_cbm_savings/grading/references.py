"""Splits one line of an answer into what it refers to: files, symbols in files, and names without a file."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from ..source import WORD, Source
from ..spec.items import Item, Outlines
from ..spec.outline import Names, names_in
from .paths import UNSPACED, Paths
from .qualified_names import QualifiedNames

_PART = rf"#?(?:(?:[^\W{UNSPACED}]|\$)++|\w++)(?:<[^<>\n]{{0,80}}>|\[[^\[\]\n]{{0,80}}\](?!\())?"
# A qualified name has the hyphens of its path.
_SYMBOL = rf"{_PART}(?:(?:\.|::|(?=#)|-(?=[\w-]{{1,200}}\.[\w#])){_PART}){{0,40}}"
_LINES = r"(?:[:#]L?\d{1,9}(?:[-\u2013:]L?\d{1,9})?)"
_KEYWORD = r"(?:(?:async )?(?:def|class|func|fn|function|struct|type|interface) (?=\w))?"
_AFTER_PATH = re.compile(
    rf"[`*]{{0,3}}{_LINES}?(?: ?:: ?[`*]{{0,3}}{_KEYWORD}|[:#](?!L?\d))(?P<symbol>{_SYMBOL}|<\w+>)"
)
_LINE_NUMBER = re.compile(r"[`*]{0,3}[:#]L?(\d{1,9})")
_REST_OF_NAME = re.compile(rf"(?:\$[\w$]*+)?(?:(?:\.|::|(?=#)){_PART}){{0,40}}")
_GO_RECEIVER = re.compile(r"(?<![\w)])\((?:\w{1,20} )?\*?(\w{1,200})(?:\[[\w, ]{1,80}\])?\)\.(?=\w)")
_GO_METHOD = re.compile(r"(?:func |(?<=::))\((?:\w{1,20} )?\*?(\w{1,200})(?:\[[\w, ]{1,80}\])?\) (?=\w)")
_RUST_IMPL = re.compile(r"<(\w{1,200})(?:<[^<>]{0,80}>)? as [\w:]{1,200}(?:<[^<>]{0,80}>)?>(?=::|\.)")
_JAVA_CONSTRUCTOR = re.compile(r"\b(\w{1,200})\.<init>")
_LINE_LABEL = re.compile(r"L?\d[\d.L-]*")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]")


@dataclass(frozen=True)
class LooseName:
    """A name without a file. It is marked by backticks, emphasis or a call's parentheses."""

    names: Names
    is_marked: bool

    @property
    def is_code(self) -> bool:
        """Whether it can be told from a word of the sentence."""
        return self.is_marked or len(self.names) > 1 or bool(_CODE_LIKE.search(self.names[0]))


@dataclass
class References:
    """`files` has the line number given with each, if any. `unknown` says whether each had one.

    The owners of `qualified` symbols come from the source. Those of `symbols` are as written.
    """

    files: dict[str, int | None] = field(default_factory=dict)
    symbols: list[Item] = field(default_factory=list)
    qualified: list[Item] = field(default_factory=list)
    loose: list[LooseName] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)
    unknown: dict[str, bool] = field(default_factory=dict)


class ReferenceFinder:
    def __init__(self, source: Source, project: str) -> None:
        self.source = source
        self.paths = Paths(source, project)
        self.outlines = Outlines(source)
        self.qualified_names = QualifiedNames(source, project, self.paths, self.outlines)

    def find(self, line: str, directories: Collection[str] = ()) -> References:
        """`directories` complete a path that several files end with."""
        line = _GO_METHOD.sub(r"\1.", _GO_RECEIVER.sub(r"\1.", line))
        line = _JAVA_CONSTRUCTOR.sub(r"\1.\1", _RUST_IMPL.sub(r"\1", line))
        found, done = References(), 0
        dotted = []
        for start, end in self.paths.spans(line):
            if start < done:
                continue
            token = line[start:end]
            files = self._files(token, line, end, directories)
            is_qualified = not files and self.qualified_names.without_project(token) is not None
            if files or ((not is_qualified or "/" in token) and self._is_path(token, line, end)):
                done = self._add_file(found, token, files, line, end, directories)
            elif "/" not in token and not _LINE_LABEL.fullmatch(token):
                rest = _REST_OF_NAME.match(line, end)
                done = rest.end() if rest else end
                is_marked = line[start - 1 : start] in ("`", "*") or line.startswith(("(", "`"), done)
                dotted.append((line[start:done], is_marked, len(found.files)))
        named = list(found.files)
        for token, is_marked, files_before in dict.fromkeys(dotted):
            beside = named[files_before : files_before + 1] or named[-1:]
            self._add_name(found, token, is_marked, beside)
        return found

    def _files(self, token: str, line: str, end: int, directories: Collection[str]) -> list[str]:
        files = self.paths.resolve(token, directories)
        if "." in token or "/" in token:
            return files
        # A plain word, such as `test`, is a file only by its whole path, and not as a word of a sentence.
        stands_apart = not token.islower() or line.startswith((":", "`"), end) or not WORD.search(line, end)
        return files if files == [token] and stands_apart else []

    def _is_path(self, token: str, line: str, end: int) -> bool:
        return self.paths.looks_like_a_file(token) and not line.startswith("(", end)

    def _add_file(
        self,
        found: References,
        token: str,
        files: list[str],
        line: str,
        end: int,
        directories: Collection[str],
    ) -> int:
        """Gives the place in the line where the reference ends."""
        after, number = _AFTER_PATH.match(line, end), _LINE_NUMBER.match(line, end)
        symbol = after["symbol"] if after else ""
        written = f"{token}::{symbol}" if symbol else token
        if not files:
            found.unknown[written] = bool(number or after)
        elif len(files) > 1:
            found.ambiguous.append(written)
        elif names := names_in(symbol):
            found.symbols.append(self._symbol(files[0], names, self.paths.completed(token, directories)))
        else:
            found.files.setdefault(files[0], int(number[1]) if number else None)
        return after.end() if after else end

    def _symbol(self, path: str, names: Names, namesakes: list[str]) -> Item:
        """A file at the root may share its name with one in the question's directory. The symbol decides."""
        for each in (path, *namesakes):
            if self.outlines.of(each).find(own := self._without_module(each, names)):
                return Item(each, own)
        return Item(path, self._without_module(path, names))

    def _without_module(self, path: str, names: Names) -> Names:
        """As in `shop/cart.py::shop.cart.Cart.total`, where the symbol repeats its file's name."""
        outline = self.outlines.of(path)
        if len(names) == 1 or outline.find(names):
            return names
        project = self.qualified_names.project_length(names)
        modules = {*WORD.findall(path), "crate", "self"}
        names = names[project:]
        while len(names) > 1 and names[0] in modules and not outline.find(names):
            if names[0] in outline.by_name and not project:
                break
            names = names[1:]
        return names

    def _add_name(self, found: References, token: str, is_marked: bool, beside: list[str]) -> None:
        item = self.qualified_names.resolve(token, beside)
        if item and item.names:
            found.qualified.append(item)
        elif item:
            found.files.setdefault(item.path, None)
        elif names := names_in(self.qualified_names.without_project(token) or token):
            found.loose.append(LooseName(names, is_marked))
