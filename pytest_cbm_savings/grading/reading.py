"""One answer to one question, as every grader reads it."""

from functools import cached_property

from ..records import Expect, Question
from .answer_block import find_block
from .claims import Claims, read_block
from .references import ReferenceFinder


class AnswerReading:
    def __init__(self, question: Question, answer: str, finder: ReferenceFinder) -> None:
        self.question = question
        self.expect: Expect = question.expect or {}
        self.answer = answer
        self.finder = finder
        self.source = finder.source
        self.block = find_block(answer)

    @cached_property
    def block_claims(self) -> Claims | None:
        return read_block(self.block.lines, self.question.question, self.finder) if self.block else None
