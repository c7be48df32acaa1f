"""Finds the files and lines that an answer cites, and checks that they exist."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..source import CODE_SUFFIXES, Source, says, suffix_of

_URL = re.compile(r"\b(?!file:)[a-z]{2,10}://\S+")
_PATH = r"[\w./@+-]+"
_RANGE = r"L?\d{1,9}(?:(?: ?[-\u2011-\u2014] ?| to )L?\d{1,9})?"
# After a comma and a space, a number that a word follows is a count.
_RANGES = rf"({_RANGE}(?:,{_RANGE}|(?:,| and) {_RANGE}(?! ?\w))*)(?!\w)"
_GAP = r"[`*)\]\"(\[ ,:;|\u2013\u2014\u2020-]{0,8}"
_LINES_AFTER = [
    re.compile(rf"[`*]*[:#]{_RANGES}"),
    re.compile(rf"[`*]*: (?>{_RANGES})(?! ?\w)"),
    re.compile(rf"{_GAP}(?=L\d){_RANGES}"),
    # "line 5 of b.py" belongs to b.py.
    re.compile(
        rf"{_GAP}(?:(?:starting|beginning|defined|at|on|around|from) ){{0,3}}\**lines?[:* ]{{1,4}}"
        rf"(?>{_RANGES})(?!\** (?:of|in) \S{{1,200}}\.\w)",
        re.IGNORECASE,
    ),
    re.compile(rf"{_GAP}\n[-* ]{{0,8}}lines?\**:[* ]{{0,4}}{_RANGES}", re.IGNORECASE),
]
_LINES_BEFORE = re.compile(rf"\blines? ({_RANGE})\** (?:of|in) [`*\[\"]*$", re.IGNORECASE)
_LINE_COLUMN = re.compile(r"\|[* ]*lines?\b", re.IGNORECASE)
_NEXT_CELL = re.compile(rf"[`* ]*\|[`* ]*{_RANGES}[`* ]*\|")
_NOT_A_FILE = re.compile(r"(?:self|this|cls)\.|[A-Z][a-z0-9]*\.js$")


@dataclass
class Citations:
    """`files` are those cited unambiguously. `false` describes each citation of what does not exist."""

    files: set[str] = field(default_factory=set)
    false: list[str] = field(default_factory=list)


class Citer:
    def __init__(self, source: Source, project: str) -> None:
        self._source = source
        self._project = project
        self._top = {path.partition("/")[0] for path in source.files}
        # Paths with spaces or brackets cannot be told from prose by their form, so they are sought by name.
        self._unusual = sorted((p for p in source.files if not re.fullmatch(_PATH, p)), key=len, reverse=True)

    def read(self, answer: str, question: str, expected: Collection[str]) -> Citations:
        found = Citations()
        unknown = []
        for token, lines, called in self._tokens(_URL.sub(" ", answer)):
            if not ("." in token or "/" in token or lines or token in expected):
                continue
            if paths := self._resolve(token):
                found.files.update(paths if len(paths) == 1 else ())
                if lines and not any(self._has_lines(path, lines) for path in paths):
                    found.false.append(f"{token}:{lines}")
            elif not called and self._claims_a_file(token, bool(lines)):
                unknown.append((token, lines))
        # A file name that the question or the cited code itself contains is a quotation, not a citation.
        quoted = [question, *map(self._source.text, {*found.files, *expected})] if unknown else []
        for token, lines in dict.fromkeys(unknown):
            if lines or not any(says(text, token) for text in quoted):
                found.false.append(token)
        return found

    def _tokens(self, text: str) -> Iterator[tuple[str, str, bool]]:
        """Each run of path characters, the lines given with it, and whether it is written as a call."""
        present = [re.escape(path) for path in self._unusual if path in text]
        pattern = rf"(?:[\w./-]*/)??(?:{'|'.join(present)})|{_PATH}" if present else _PATH
        after = [*_LINES_AFTER, _NEXT_CELL] if _LINE_COLUMN.search(text) else _LINES_AFTER
        for match in re.finditer(pattern, text):
            is_glob = match[0].startswith(("_", ".", "/")) and text.endswith("*", 0, match.start())
            if not (token := match[0].rstrip("./-")) or (is_glob and not self._resolve(token)):
                continue
            end = match.start() + len(token)
            near = next(filter(None, (form.match(text, end) for form in after)), None)
            near = near or _LINES_BEFORE.search(text, max(0, match.start() - 40), match.start())
            lines = re.sub("[Ll ]", "", near[1].replace(" to ", "-").replace(" and", ",")) if near else ""
            # As in "app.py/cli.py", which names two files.
            parts = token.split("/")
            if len(parts) > 1 and all(suffix_of(part) in CODE_SUFFIXES for part in parts):
                yield from ((part, "", False) for part in ([token] if self._resolve(token) else parts))
            else:
                yield token, lines, not lines and text.startswith("(", end)

    def _resolve(self, token: str) -> list[str]:
        """The files that it may mean: by its path, the end of it, or a path that leads through the root."""
        tail = re.sub(r"^(?:@|\.*/)+", "", token.rpartition(".../")[2])
        tails = [token, tail]
        if f"/{self._project}/" in f"/{tail}":
            tails.append(f"/{tail}".split(f"/{self._project}/", 1)[1])
        return next(filter(None, map(self._source.ending_in, tails)), [])

    def _has_lines(self, path: str, lines: str) -> bool:
        count = len(self._source.lines(path))
        for span in lines.split(","):
            first, *last = map(int, re.findall(r"\d+", span))
            # Some tools end a file's range on the empty line after its last newline.
            if not 1 <= first <= count or any(number > count + 1 for number in last):
                return False
        return True

    def _claims_a_file(self, token: str, with_lines: bool) -> bool:
        suffix = suffix_of(token)
        in_repository, is_code = suffix in self._source.suffixes, suffix in CODE_SUFFIXES
        if with_lines:
            return is_code or (in_repository and not suffix[1:].isdigit())
        if "/" in token:
            starts_here = token.removeprefix("./").partition("/")[0] in self._top
            return (is_code or (in_repository and starts_here)) and not _NOT_A_FILE.match(
                token.rpartition("/")[2]
            )
        return is_code and in_repository and not _NOT_A_FILE.match(token)
