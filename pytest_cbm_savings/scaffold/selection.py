"""Draws questions evenly over the dimensions and the directories, in an order that the seed fixes."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from ..grading.grader import Grader
from ..records import Question
from ..source import Source, says
from .evidence import Evidence
from .scope import is_own, subject_files
from .syntax import Definition
from .templates import TEMPLATES, Template

T = TypeVar("T")
# An answer may well say "get" or "not" without meaning the function.
_SHORT_WORD = re.compile(r"[a-z]{1,4}")
_NAME = re.compile(r"(?!__\w+__$)\w{4,}", re.ASCII)
# A form that fits nothing in this many files in a row is given up, so that its search stays short.
_PATIENCE = 150
_TRIED_IN_A_FILE = 150


def draw(source: Source, count: int, seed: int) -> list[Question]:
    """Up to `count` questions. Where one dimension runs out, the others make up for it."""
    if not (paths := subject_files(source)):
        return []
    drawing = _Drawing(source, paths, seed)
    # The scarce dimensions, which come last, choose first.
    streams = [
        _in_turn([drawing.questions(dimension, template) for template in templates])
        for dimension, templates in reversed(TEMPLATES.items())
    ]
    order = {dimension: index for index, dimension in enumerate(TEMPLATES)}
    return sorted(islice(_in_turn(streams), count), key=lambda question: order[question.dimension or ""])


def _in_turn(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each in turn, until all are spent."""
    waiting = list(map(iter, streams))
    while waiting:
        current, waiting = waiting, []
        for stream in current:
            for item in islice(stream, 1):
                waiting.append(stream)
                yield item


class _Drawing:
    def __init__(self, source: Source, paths: list[str], seed: int) -> None:
        self._evidence = Evidence(source)
        self._grader = Grader(source, "")
        self._paths = paths
        self._seed = seed
        self._subjects: set[Definition] = set()
        self._ids: set[str] = set()

    def _rank(self, *parts: str) -> bytes:
        """A shuffle that is the same in every version of Python."""
        return hashlib.sha256(ascii((self._seed, parts)).encode()).digest()

    def questions(self, dimension: str, template: Template) -> Iterator[Question]:
        """One from each file that has any, a directory at a time, before a second from any."""
        directories = defaultdict(list)
        for path in sorted(self._paths, key=lambda path: self._rank(template.__name__, path)):
            directories[posixpath.dirname(path)].append(path)
        fruitful, misses = [], 0
        for path in _in_turn(directories.values()):
            stream = self._about(path, dimension, template)
            if question := next(stream, None):
                fruitful.append(stream)
                misses = 0
                yield question
            elif (misses := misses + 1) == _PATIENCE:
                break
        yield from _in_turn(fruitful)

    def _about(self, path: str, dimension: str, template: Template) -> Iterator[Question]:
        syntax = self._evidence.syntax(path)
        named = (d for d in (syntax.definitions if syntax else ()) if d.plain and _NAME.fullmatch(d.name))
        shuffled = sorted(named, key=lambda each: self._rank(template.__name__, path, each.name))
        for subject in shuffled[:_TRIED_IN_A_FILE]:
            if subject in self._subjects or not is_own(subject):
                continue
            if not (question := template(self._evidence, subject)):
                continue
            name = re.sub(r"[^\w.-]", "-", question.id, flags=re.ASCII)[:60]
            question = replace(question, id=name, dimension=dimension, generated=True)
            if name.casefold() not in self._ids and self._is_fair(question):
                self._subjects.add(subject)
                self._ids.add(name.casefold())
                yield question

    def _is_fair(self, question: Question) -> bool:
        """Whether each expected item must be earned by itself, and the right answer earns them all."""
        expect = question.expect or {}
        items = [*expect.get("mentions", ()), *expect.get("cites", ())]
        for index, item in enumerate(items):
            if _SHORT_WORD.fullmatch(item) or says(
                "\n".join([question.question, *items[:index], *items[index + 1 :]]), item
            ):
                return False
        is_text = "".join([question.question, *items]).isprintable()
        return is_text and self._grader.grade(question, question.answer or "").verdict == "PASS"
