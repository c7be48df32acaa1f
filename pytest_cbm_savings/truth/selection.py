"""Draws questions evenly over the forms and the directories, in an order that the seed fixes.

Only the source decides. No agent and no graph is asked, so nothing is chosen by which side would win.
"""

import hashlib
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from ..records import Question
from ..records.targets import Difficulty, Target
from ..records.terms import DIMENSIONS
from ..source import Source
from .answers import answer_to
from .forms import FORMS, MAX_LISTED, Form
from .index import SourceIndex, Unprovable
from .scope import is_own, subject_files
from .syntax import Definition

T = TypeVar("T")
NAVIGATION_SHARE = 0.55
_SYMBOL = re.compile(r"(?:\w+\.)?(?!__\w+__$)\w{4,}", re.ASCII)
# Well under what can be proved, so that a name may spread before its question lapses.
_MAX_FILES_WITH_NAME = 20
# A form that fits nothing in this many files in a row is given up, so that its search stays short.
_PATIENCE: dict[Difficulty, int] = {"look-up": 150, "navigation": 600}
_TRIED_IN_A_FILE = 150


def draw(source: Source, count: int, seed: int = 0, kept: Sequence[Question] = ()) -> list[Question]:
    """Up to `count` questions, each with a target and no expectation.

    They add to `kept`, whose ids and subjects they avoid, and whose share of navigation they make up.
    """
    if not count or not (paths := subject_files(source)):
        return []
    drawing = _Drawing(SourceIndex(source), paths, seed, kept)
    navigation = chain(
        _in_turn(drawing.questions(form, "navigation") for form in FORMS if form.may_need_navigation),
        _in_turn(drawing.questions(form, "navigation") for form in FORMS if form.is_reserve),
    )
    look_ups = _in_turn(
        _in_turn([drawing.questions(form, "look-up") for form in FORMS if form.dimension == dimension])
        for dimension in DIMENSIONS
    )
    held = [each.difficulty for each in kept if each.difficulty]
    wanted = math.ceil(NAVIGATION_SHARE * (count + len(held))) - held.count("navigation")
    # Navigation is scarce, so it chooses first. Where either runs out, the other makes up for it.
    drawn = islice(chain(islice(navigation, max(wanted, 0)), look_ups, navigation), count)
    return sorted(drawn, key=lambda question: DIMENSIONS.index(question.dimension or ""))


def _in_turn(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each in turn, until all are spent."""
    waiting = list(map(iter, streams))
    while waiting:
        current, waiting = waiting, []
        for stream in current:
            for item in islice(stream, 1):
                waiting.append(stream)
                yield item


def _subject_of(target: Target) -> str:
    return target.get("symbol") or target.get("file") or target["directory"]


def _key(target: Target) -> str:
    """Without an owner, so that `send` and `Session.send` are one subject."""
    return target["symbol"].rpartition(".")[2] if "symbol" in target else _subject_of(target)


class _Drawing:
    def __init__(self, index: SourceIndex, paths: list[str], seed: int, kept: Sequence[Question]) -> None:
        self._index = index
        self._seed = seed
        self._subjects = {_key(each.target) for each in kept if each.target}
        self._ids = {each.id.casefold() for each in kept}
        self._answers: set[tuple[str, ...]] = set()
        self._asked_files: set[str] = set()
        directories = defaultdict(list)
        for path in sorted(paths, key=self._rank):
            directories[posixpath.dirname(path)].append(path)
        # Every form goes through the files in this order, so that few have to be parsed.
        self._paths = list(_in_turn(directories.values()))

    def _rank(self, *parts: str) -> bytes:
        """A shuffle that is the same in every version of Python."""
        return hashlib.sha256(ascii((self._seed, parts)).encode()).digest()

    def questions(self, form: Form, difficulty: Difficulty) -> Iterator[Question]:
        """One from each file that nothing was asked about, a directory at a time, before more from any."""
        later, misses = [], 0
        for path in self._paths:
            stream = self._about(path, form, difficulty)
            if path in self._asked_files:
                later.append(stream)
            elif question := next(stream, None):
                later.append(stream)
                misses = 0
                yield question
            elif (misses := misses + 1) == _PATIENCE[difficulty]:
                break
        yield from _in_turn(later)

    def _about(self, path: str, form: Form, difficulty: Difficulty) -> Iterator[Question]:
        syntax = self._index.parsed(path)
        subjects = filter(self._may_be_named, syntax.definitions if syntax else ())
        shuffled = sorted(subjects, key=lambda each: self._rank(form.name, path, each.symbol))
        # A private name is the likelier to be gone from a later commit.
        shuffled.sort(key=lambda each: each.private or each.name.startswith("_"))
        for subject in shuffled[:_TRIED_IN_A_FILE]:
            try:
                question = self._ask(subject, form, difficulty)
            except Unprovable:
                continue
            if question:
                yield question

    def _may_be_named(self, subject: Definition) -> bool:
        is_rare = len(self._index.files_with(subject.name)) <= _MAX_FILES_WITH_NAME
        return subject.plain and is_rare and bool(_SYMBOL.fullmatch(subject.symbol)) and is_own(subject)

    def _ask(self, subject: Definition, form: Form, difficulty: Difficulty) -> Question | None:
        if not form.suits(self._index, subject):
            return None
        target = form.target(self._index, subject)
        name = re.sub(r"[^\w.-]", "-", f"{form.name}-{_subject_of(target)}", flags=re.ASCII)[:60]
        if _key(target) in self._subjects or name.casefold() in self._ids:
            return None
        answer = answer_to(self._index, target)
        if answer.difficulty != difficulty or len(answer.items) > MAX_LISTED or not form.accepts(answer):
            return None
        text, items = form.question(self._index, subject, target), tuple(answer.items)
        # Two helpers with the same callers would be one question asked twice.
        if (len(items) > 1 and items in self._answers) or not "".join([text, *items]).isprintable():
            return None
        self._subjects.add(_key(target))
        self._ids.add(name.casefold())
        self._answers.add(items)
        self._asked_files.add(subject.path)
        return Question(
            text, id=name, dimension=form.dimension, target=target, generated=True, difficulty=difficulty
        )
