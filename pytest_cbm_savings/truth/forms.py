"""The forms of question: which definitions each is worth asking about, and in what words."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..records.targets import HOPS, Kind, Target
from .answers import ProvenAnswer
from .calls import calls_of
from .index import SourceIndex
from .syntax import Definition

MAX_LISTED = 15
QUOTED_LINES = range(4, 41)
_MAX_FILES_IN_A_DIRECTORY = 30
_SCOPE = "Leave out tests, examples, scripts and vendored code."
_CALLS = (
    "Count only calls by name: passing a function as a value is not one. A call in a nested or anonymous "
    f"function counts for the outermost function or method around it. {_SCOPE}"
)


@dataclass(frozen=True)
class Form:
    """`text` may hold {subject}, {file}, {directory} and {class_noun}."""

    name: str
    kind: Kind
    dimension: str
    text: str
    # Whether to try a definition, and then whether its answer makes a good question.
    suits: Callable[[SourceIndex, Definition], bool]
    accepts: Callable[[ProvenAnswer], bool] = lambda _: True
    may_need_navigation: bool = False
    # It is drawn for navigation only when the other forms have run out.
    is_reserve: bool = False

    def target(self, index: SourceIndex, subject: Definition) -> Target:
        if self.kind == "functions":
            return {"kind": self.kind, "file": subject.path}
        if self.kind == "classes":
            return {"kind": self.kind, "directory": posixpath.dirname(subject.path) or "."}
        if self.kind == "definition":
            # The owner's name would often give away the file.
            return {"kind": self.kind, "symbol": subject.name}
        if _namesakes(index, subject):
            return {"kind": self.kind, "symbol": subject.symbol, "file": subject.path}
        return {"kind": self.kind, "symbol": subject.symbol}

    def question(self, index: SourceIndex, subject: Definition, target: Target) -> str:
        """It names the subject's file only where the target does, so that it outlives a move."""
        language, directory = index.syntax(subject.path).language, posixpath.dirname(subject.path)
        if subject.kind == "function":
            noun = "method" if subject.owner else "function"
        else:
            noun = language.interface_noun if subject.is_interface else language.class_noun
        symbol = target.get("symbol")
        home = f" of `{subject.path}`" if "file" in target else ""
        return self.text.format(
            subject=f"the {noun} `{symbol}`{home}",
            file=f"`{subject.path}`",
            directory=f"`{directory}/`" if directory else "the repository's root",
            class_noun=language.class_noun,
        )


def _namesakes(index: SourceIndex, subject: Definition) -> list[Definition]:
    return [each for each in index.definitions(subject.name) if each != subject]


def _is_function(_: SourceIndex, subject: Definition) -> bool:
    return subject.kind == "function"


def _is_alone(index: SourceIndex, subject: Definition) -> bool:
    return not _namesakes(index, subject) and not index.aside_defining(subject.name)


def _must_be_sought(index: SourceIndex, subject: Definition) -> bool:
    """Not as `HttpClient` gives away http_client.py."""
    stem = re.sub(r"[\W_]", "", PurePosixPath(subject.path).stem).lower()
    names_its_file = stem == subject.name.replace("_", "").lower()
    return subject.kind != "type" and not names_its_file and _is_alone(index, subject)


def _is_quotable(index: SourceIndex, subject: Definition) -> bool:
    first, last = subject.lines
    if subject.kind != "function" or last - first + 1 not in QUOTED_LINES:
        return False
    return "```" not in index.syntax(subject.path).text(subject.span) and _is_alone(index, subject)


def _shares_its_name(index: SourceIndex, subject: Definition) -> bool:
    """With a function of another module that is called too, so that a search for the name misleads."""
    if subject.kind != "function" or subject.owner or not calls_of(index, subject):
        return False
    rivals = (each for each in _namesakes(index, subject) if each.kind == "function" and not each.owner)
    return any(calls_of(index, rival) for rival in rivals)


def _is_extended(_: SourceIndex, subject: Definition) -> bool:
    is_type = subject.kind == "class" or subject.is_interface
    return is_type and not subject.path.endswith((".go", ".rs", ".c", ".h"))


def _is_interface_in(suffix: str) -> Callable[[SourceIndex, Definition], bool]:
    return lambda _, subject: subject.is_interface and subject.path.endswith(suffix)


def _is_in_small_directory(index: SourceIndex, subject: Definition) -> bool:
    beside = index.directories[posixpath.dirname(subject.path)]
    return subject.kind == "class" and len(beside) <= _MAX_FILES_IN_A_DIRECTORY


def _spans_files(answer: ProvenAnswer) -> bool:
    return len(answer.files) > 1


def _goes_as_far_as(kind: Kind) -> Callable[[ProvenAnswer], bool]:
    return lambda answer: answer.leaves_its_file and answer.depth >= (HOPS[kind] or 2)


_DIRECT = "Which functions or methods call {subject} directly? "
_TWO_HOPS = (
    "Which functions or methods reach {subject} in one or two calls? List its direct callers, and theirs. "
)
_NOT_NAMESAKES = "Calls of another function with that name do not count. "
FORMS = (
    Form(
        "where",
        "definition",
        "definition",
        "In which file of this repository is {subject} defined?",
        _must_be_sought,
    ),
    Form(
        "source",
        "source",
        "retrieval",
        "Quote the whole source of {subject} exactly, and name its file.",
        _is_quotable,
    ),
    Form("callers", "callers", "relationship", _DIRECT + _CALLS, _is_function, is_reserve=True),
    Form(
        "chain",
        "two-hop-callers",
        "relationship",
        _TWO_HOPS + _CALLS,
        _is_function,
        lambda answer: answer.depth == 2 and answer.difficulty == "navigation",
        is_reserve=True,
    ),
    Form(
        "namesake",
        "callers",
        "relationship",
        _DIRECT + _NOT_NAMESAKES + _CALLS,
        _shares_its_name,
        may_need_navigation=True,
    ),
    Form(
        "namesake-two-hops",
        "two-hop-callers",
        "relationship",
        _TWO_HOPS + _NOT_NAMESAKES + _CALLS,
        _shares_its_name,
        _goes_as_far_as("two-hop-callers"),
        may_need_navigation=True,
    ),
    Form(
        "two-hops",
        "two-hop-callers",
        "relationship",
        _TWO_HOPS + _CALLS,
        _is_function,
        _goes_as_far_as("two-hop-callers"),
        may_need_navigation=True,
    ),
    Form(
        "three-hops",
        "three-hop-callers",
        "relationship",
        "Which functions or methods reach {subject} in one, two or three calls? List its direct callers, "
        "their callers, and the callers of those. " + _CALLS,
        _is_function,
        _goes_as_far_as("three-hop-callers"),
        may_need_navigation=True,
    ),
    Form(
        "reach",
        "reach",
        "cross-cutting",
        "Suppose that {subject} changes its behaviour. List every function or method that calls it, "
        "directly or through any number of others. " + _CALLS,
        _is_function,
        _goes_as_far_as("reach"),
        may_need_navigation=True,
    ),
    Form(
        "impact",
        "calling-files",
        "cross-cutting",
        "Suppose that {subject} gets a new required parameter. Which files hold calls to it? " + _SCOPE,
        _is_function,
        _spans_files,
    ),
    Form(
        "subtypes",
        "subtypes",
        "architecture",
        "Which types are declared to extend or implement {subject}, directly or through any number of "
        "others? " + _SCOPE,
        _is_extended,
        _spans_files,
        may_need_navigation=True,
    ),
    Form(
        "implementers",
        "implementers",
        "architecture",
        "Which types declare every method of {subject} themselves, on a value or a pointer receiver? "
        "A method that comes from an embedded type does not count. " + _SCOPE,
        _is_interface_in(".go"),
        _spans_files,
    ),
    Form(
        "impls",
        "implementers",
        "architecture",
        "Which types have an `impl` of {subject}? " + _SCOPE,
        _is_interface_in(".rs"),
        _spans_files,
    ),
    Form(
        "outline",
        "functions",
        "architecture",
        "Which functions does {file} define at its top level, private ones included? "
        "Leave out methods and tests.",
        _is_function,
        lambda answer: len(answer.items) >= 3,
    ),
    Form(
        "layout",
        "classes",
        "architecture",
        "List each {class_noun} that is defined at the top level of a file directly in {directory}. "
        "Leave out tests.",
        _is_in_small_directory,
        lambda answer: len(answer.items) >= 3 and _spans_files(answer),
    ),
)
