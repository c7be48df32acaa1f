"""Finds the files and lines that an answer with no block cites, and checks that they exist."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache

from ..source import CODE_SUFFIXES, suffix_of
from .paths import Paths, plain
from .references import ReferenceFinder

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
# The lines are not checked for a name that more files have.
_MOST_NAMESAKES = 20
_LINE_COLUMN = re.compile(r"\|[* ]*lines?\b", re.IGNORECASE)
_NEXT_CELL = re.compile(rf"[`* ]*\|[`* ]*{_RANGES}[`* ]*\|")


@dataclass
class Citations:
    """`files` are those cited unambiguously. `false` describes each citation of what does not exist."""

    files: set[str] = field(default_factory=set)
    false: list[str] = field(default_factory=list)


def read_citations(
    answer: str, question: str, expected: Collection[str], finder: ReferenceFinder
) -> Citations:
    source, paths, text = finder.source, finder.paths, plain(answer)
    directories = list(dict.fromkeys([*paths.directories_in(question), *paths.directories_in(text)]))
    length_of = cache(lambda path: len(source.lines(path)))
    found = Citations()
    unknown = []
    for token, lines, called in dict.fromkeys(_tokens(text, paths)):
        if not ("." in token or "/" in token or lines or token in expected):
            continue
        if files := paths.resolve(token, directories):
            found.files.update(files if len(files) == 1 else ())
            if (
                lines
                and len(files) <= _MOST_NAMESAKES
                and not any(_are_within(lines, length_of(path)) for path in files)
            ):
                found.false.append(f"{token}:{lines}")
        elif item := finder.qualified_names.resolve(token):
            found.files.add(item.path)
        elif not called and paths.is_invented(token, bool(lines)):
            unknown.append((token, lines))
    # A file name that the question or the cited code itself contains is a quotation, not a citation.
    texts = [question, *map(source.text, {*found.files, *expected})] if unknown else []
    quoted = {token.removeprefix("./") for each in texts for token in paths.tokens(each)}
    found.false += [token for token, lines in unknown if lines or token.removeprefix("./") not in quoted]
    return found


def _tokens(text: str, paths: Paths) -> Iterator[tuple[str, str, bool]]:
    """Each run of path characters, the lines given with it, and whether it is written as a call."""
    after = [*_LINES_AFTER, _NEXT_CELL] if _LINE_COLUMN.search(text) else _LINES_AFTER
    for start, end in paths.spans(text):
        token = text[start:end]
        is_glob = token.startswith(("_", ".", "/")) and text.endswith("*", 0, start)
        if is_glob and not paths.resolve(token):
            continue
        near = next(filter(None, (form.match(text, end) for form in after)), None)
        near = near or _LINES_BEFORE.search(text, max(0, start - 40), start)
        lines = re.sub("[Ll ]", "", near[1].replace(" to ", "-").replace(" and", ",")) if near else ""
        # As in "app.py/cli.py", which names two files.
        parts = token.split("/")
        if len(parts) > 1 and all(suffix_of(part) in CODE_SUFFIXES for part in parts):
            yield from ((part, "", False) for part in ([token] if paths.resolve(token) else parts))
        else:
            yield token, lines, not lines and text.startswith("(", end)


def _are_within(lines: str, count: int) -> bool:
    for span in lines.split(","):
        first, *last = map(int, re.findall(r"\d+", span))
        # Some tools end a file's range on the empty line after its last newline.
        if not 1 <= first <= count or any(number > count + 1 for number in last):
            return False
    return True
