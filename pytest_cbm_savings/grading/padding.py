"""Notices an answer that names everything in sight, and so hits what is expected by volume."""

import re
from collections.abc import Iterator

from ..records import Question
from ..source import WORD, Source, definitions_in

NARROW_DIMENSIONS = ("definition", "relationship", "retrieval")
NARROW_ALLOWANCE = 15
BROAD_ALLOWANCE = 30
# In a small repository no allowance is reached, so naming most of what exists counts too.
MOST = 0.8
_FEWEST_EXTRAS = 4
_FEWEST_IN_EXPECTED_FILES = 8

_CODE_LIKE = re.compile(r"`([^`\n]{1,200})`|(\b\w+)\(|(\b\w*(?:_|[a-z][A-Z]|\d)\w*)")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w.-]*/[\w./-]*")
_LINE_NUMBER = re.compile(r"^\s*\d+(?: ?[:|\u2192\u2502]|[\t ])")


def padding(answer: str, question: Question, cited: set[str], source: Source) -> str | None:
    """Why the answer counts as naming everything, or `None`."""
    expect = question.expect or {}
    mentions, cites = expect.get("mentions", []), set(expect.get("cites", []))
    uses = [
        (name, listed) for name, listed in _names(answer, cited, source, question) if name in source.symbols
    ]
    named = {name for name, _ in uses}
    given = set(WORD.findall(" ".join([question.question, question.answer or "", *mentions])))
    extras = len(named - given) + len(cited - cites)
    expected = len(mentions) + len(cites)
    allowance = NARROW_ALLOWANCE if question.dimension in NARROW_DIMENSIONS else BROAD_ALLOWANCE
    if extras > (limit := expect.get("max_extra", allowance + 2 * expected)):
        return f"names {extras} files and symbols that are not expected, over the limit of {limit}"
    if "max_extra" in expect:
        return None
    nearby = {name for path in cites for name in source.definitions.get(path, ())}
    for what, pool, hits, allowed, fewest in (
        ("symbols in the repository", source.symbols, named, given, 0),
        ("source files in the repository", source.definitions.keys(), cited, cites, 0),
        # Explaining a small file names most of it too, so here only bare lists count.
        (
            "symbols in the expected files",
            nearby,
            {name for name, listed in uses if listed},
            given,
            _FEWEST_IN_EXPECTED_FILES,
        ),
    ):
        covered = {hit for hit in hits if hit in pool}
        surplus = len(covered - allowed)
        covers_most = len(covered) >= max(MOST * len(pool), fewest)
        if covers_most and surplus >= max(_FEWEST_EXTRAS, len(covered) - surplus):
            return f"names {len(covered)} of the {len(pool)} {what}"
    return None


def _names(answer: str, cited: set[str], source: Source, question: Question) -> Iterator[tuple[str, bool]]:
    """Words that are used as names, and whether in a list. Prose may use symbols that are plain English."""
    quotable = {line.strip() for path in cited for line in source.lines(path)}
    kind = question.target["kind"] if question.target else None
    asks_for_source = question.dimension == "retrieval" or kind == "source"
    top_indent = None
    for line in answer.split("\n"):
        code = line if line.strip() in quotable else _LINE_NUMBER.sub("", line)
        if code.strip() in quotable and not re.fullmatch(r"\W*\w+\W*", code):
            # Quoted source names what it defines, not what it uses. A requested class brings its methods.
            indent = len(code) - len(code.lstrip())
            for name, _ in definitions_in(code):
                top_indent = indent if top_indent is None else min(top_indent, indent)
                if not asks_for_source or indent == top_indent:
                    yield name, True
            continue
        line = _FILE_NAME.sub(" ", line)
        words = [word for word in WORD.findall(line) if not word.isdigit()]
        if 2 * sum(word in source.symbols for word in words) > len(words):
            yield from ((word, True) for word in words)
        else:
            for match in _CODE_LIKE.finditer(line):
                yield from ((word, False) for word in WORD.findall(match[0]))
