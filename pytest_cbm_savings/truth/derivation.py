"""Gives questions that have a target, and no expectation, their answers at one commit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ..records import Question
from ..records.questions import Expect
from ..source import Source, says
from .answers import ProvenAnswer, answer_to
from .index import SourceIndex, Unprovable
from .names import Gone, find


@dataclass(frozen=True)
class Lapsed:
    """A question whose subject is gone, or whose answer the source no longer proves."""

    question: Question
    reason: str


def needs_deriving(question: Question) -> bool:
    return bool(question.target) and not question.expect


def derive(questions: Iterable[Question], source: Source) -> list[Question | Lapsed]:
    """One result for each question, in order. One that needs no deriving is returned as it is."""
    questions = list(questions)
    if not any(map(needs_deriving, questions)):
        return list(questions)
    index = SourceIndex(source)
    return [_derived(index, each) if needs_deriving(each) else each for each in questions]


def _derived(index: SourceIndex, question: Question) -> Question | Lapsed:
    try:
        moved = _following_a_move(index, question)
        assert moved.target
        answer = answer_to(index, moved.target)
    except Unprovable as error:
        return Lapsed(question, str(error))
    return replace(moved, expect=_expect(answer), answer=question.answer or _reference(index.source, answer))


def _following_a_move(index: SourceIndex, question: Question) -> Question:
    """If the subject has left its file, and the text names the subject and no part of that path."""
    target = question.target
    if not target or "file" not in target or "symbol" not in target:
        return question
    try:
        find(index, target["symbol"], target["file"])
    except Gone:
        path, name = PurePosixPath(target["file"]), target["symbol"].rpartition(".")[2]
        parts = [part for part in (*path.parent.parts, path.stem, path.name) if part.strip() and part != name]
        if not says(question.question, name) or any(says(question.question, part) for part in parts):
            raise
        moved = target.copy()
        moved["file"] = find(index, target["symbol"], None).path
        return replace(question, target=moved)
    return question


def _expect(answer: ProvenAnswer) -> Expect:
    if answer.quoted:
        return {"source": answer.quoted.item}
    return {"items": answer.items, "allowed": answer.allowed} if answer.allowed else {"items": answer.items}


def _reference(source: Source, answer: ProvenAnswer) -> str:
    """A right reply, for a judge and for people."""
    block = "\n".join(["```answer", *answer.items, "```"])
    if not answer.quoted:
        return block
    first, last = answer.quoted.lines
    return "\n".join(["````", *source.lines(answer.quoted.path)[first - 1 : last], "````", block])
