"""The forms of question. Each takes one definition, and asks nothing unless the source proves the answer."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from ..grading.padding import BROAD_ALLOWANCE, NARROW_ALLOWANCE
from ..records import Question
from ..records.questions import Expect
from ..records.targets import Target
from ..source import CODE_SUFFIXES, WORD, suffix_of
from .evidence import Evidence
from .languages import language_of
from .scope import is_own
from .syntax import Definition

Template = Callable[[Evidence, Definition], Question | None]
MAX_CALLERS = 6
MAX_LISTED = 10
QUOTED_LINES = range(4, 41)


def _noun(subject: Definition) -> str:
    language = language_of(subject.path)
    if subject.kind == "class" and language:
        return language.class_noun
    return "method" if subject.owner else "function"


def _called(subject: Definition) -> str:
    return f"the {_noun(subject)} `{subject.name}`"


def _listing(definitions: Iterable[Definition]) -> str:
    return "\n".join(f"- `{each.name}` in {each.path}:{each.lines[0]}" for each in definitions)


def _paths(definitions: Iterable[Definition]) -> list[str]:
    return sorted({each.path for each in definitions})


def _names(definitions: Iterable[Definition]) -> list[str]:
    return [each.name for each in definitions]


def _names_its_file(subject: Definition) -> bool:
    """As `HttpClient` gives away http_client.py."""
    stem = PurePosixPath(subject.path).stem
    return re.sub(r"[\W_]", "", stem).lower() == subject.name.replace("_", "").lower()


def where(evidence: Evidence, subject: Definition) -> Question | None:
    if subject.kind == "type" or _names_its_file(subject) or not evidence.is_unique(subject):
        return None
    return Question(
        f"In which file of this repository is {_called(subject)} defined?",
        id=f"where-{subject.name}",
        expect={"cites": [subject.path]},
        answer=f"It is defined in {subject.path}:{subject.lines[0]}.",
        target={"kind": "definition", "symbol": subject.name},
    )


def _callers_of(subject: Definition) -> Target:
    return {"kind": "callers", "symbol": subject.name}


def callers(evidence: Evidence, subject: Definition) -> Question | None:
    found = evidence.callers(subject)
    if not 0 < len(found) <= MAX_CALLERS:
        return None
    return Question(
        f"Which functions or methods call {_called(subject)} directly, tests included? "
        "Name each one and its file.",
        id=f"callers-{subject.name}",
        expect={"mentions": _names(found), "cites": _paths(found)},
        answer=_listing(found),
        target=_callers_of(subject),
    )


def impact(evidence: Evidence, subject: Definition) -> Question | None:
    calls = evidence.calls(subject)
    if len(paths := sorted({call.path for call in calls})) < 2 or len(calls) > 2 * MAX_LISTED:
        return None
    return Question(
        f"Suppose that {_called(subject)} gets a new required parameter. "
        "Which files hold calls to it, tests included?",
        id=f"impact-{subject.name}",
        # A right answer may also name the function and the class around each call.
        expect={"cites": paths, "max_extra": NARROW_ALLOWANCE + 2 * len(calls)},
        answer="\n".join(dict.fromkeys(f"- {call.path}:{call.line}" for call in calls)),
        target=_callers_of(subject),
    )


def source(evidence: Evidence, subject: Definition) -> Question | None:
    first, last = subject.lines
    if subject.kind != "function" or last - first + 1 not in QUOTED_LINES or not evidence.is_unique(subject):
        return None
    quoted = "\n".join(evidence.source.lines(subject.path)[first - 1 : last])
    # A line that occurs twice would not show that the quotation is whole.
    lines = [line for line in _telling_lines(evidence, subject) if quoted.count(line) == 1]
    if len(lines) < 2 or "```" in quoted:
        return None
    return Question(
        f"Quote the whole source of {_called(subject)} exactly, and name its file.",
        id=f"source-{subject.name}",
        expect={
            "mentions": list(dict.fromkeys([lines[0], lines[len(lines) // 2], lines[-1]])),
            "cites": [subject.path],
        },
        answer=f"{subject.path}:{first}-{last}\n```\n{quoted}\n```",
        target={"kind": "source", "symbol": subject.name},
    )


def _telling_lines(evidence: Evidence, subject: Definition) -> Iterable[str]:
    """The lines of its body that have two words and no comment, since a quotation may drop comments."""
    syntax = evidence.syntax(subject.path)
    assert syntax
    for match in re.compile(rb"[^\r\n]+").finditer(syntax.code, *subject.body):
        line = match[0].decode().strip()
        is_plain = line.isascii() and line.isprintable() and not syntax.in_comment(match.span())
        if is_plain and len(line) <= 120 and len(WORD.findall(line)) >= 2:
            yield line


def chain(evidence: Evidence, subject: Definition) -> Question | None:
    """With one caller, the subject can be reached by no other function."""
    if len(found := evidence.callers(subject)) != 1:
        return None
    (middle,) = found
    own = filter(is_own, evidence.callers(middle) if is_own(middle) else ())
    starts = (each for each in own if len(_paths([each, middle, subject])) > 1)
    if not (start := next((each for each in starts if each != subject and evidence.is_unique(each)), None)):
        return None
    return Question(
        f"Through which one function or method does {_called(start)} reach {_called(subject)}? "
        "Name it and its file.",
        id=f"chain-{subject.name}",
        expect={"mentions": [middle.name], "cites": [middle.path]},
        answer=f"Through `{middle.name}`, in {middle.path}:{middle.lines[0]}.",
    )


def _top_level(evidence: Evidence, paths: Sequence[str], kind: str) -> tuple[list[Definition], Expect]:
    """All of a kind that the files define, or none if some are conditional, anonymous or unreadable."""
    everything = []
    for path in paths:
        if not (syntax := evidence.syntax(path)):
            return [], {}
        everything += syntax.definitions
    outermost = [each for each in everything if not each.nested and not each.owner]
    found = [each for each in outermost if each.kind == kind]
    is_sure = all(each.name and each.plain for each in outermost if each.kind in (kind, "type"))
    if not is_sure or not all(map(is_own, found)) or not 3 <= len(found) <= MAX_LISTED:
        return [], {}
    # A right answer may go on to describe what else the files hold.
    return found, {"mentions": _names(found), "max_extra": BROAD_ALLOWANCE + len(everything)}


def layout(evidence: Evidence, subject: Definition) -> Question | None:
    directory = posixpath.dirname(subject.path)
    beside = evidence.directories[directory]
    if subject.kind != "class" or len(beside) > 3 * MAX_LISTED:
        return None
    paths = [path for path in beside if language_of(path) or suffix_of(path) in CODE_SUFFIXES]
    found, expect = _top_level(evidence, paths, "class")
    if len(_paths(found)) < 2:
        return None
    place = f"`{directory}/`" if directory else "the repository's root"
    return Question(
        f"List each {_noun(subject)} that is defined at the top level of a file directly in {place}, "
        "with its file.",
        id=f"layout-{directory or 'root'}",
        expect=expect | {"cites": _paths(found)},
        answer=_listing(found),
    )


def outline(evidence: Evidence, subject: Definition) -> Question | None:
    found, expect = _top_level(evidence, [subject.path], "function")
    if subject not in found:
        return None
    return Question(
        f"Which functions does `{subject.path}` define at its top level, private ones included? "
        "Leave out methods.",
        id=f"outline-{subject.path}",
        expect=expect,
        answer=", ".join(f"`{name}`" for name in _names(found)),
    )


TEMPLATES: dict[str, tuple[Template, ...]] = {
    "definition": (where,),
    "relationship": (callers,),
    "retrieval": (source,),
    "architecture": (layout, chain, outline),
    "cross-cutting": (impact,),
}
