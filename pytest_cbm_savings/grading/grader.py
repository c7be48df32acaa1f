"""Grades one answer by its question's `expect`. It is told nothing of the condition or the usage."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..records import SCORES, VERDICTS, Grade, Question
from ..source import Source
from ..spec.questions import Declared
from .items import grade_items
from .keywords import grade_keywords
from .reading import AnswerReading
from .references import ReferenceFinder
from .source import grade_source

# Each gives `None` if the question has none of its keys. The strongest evidence comes first.
GRADERS: tuple[Callable[[AnswerReading], Grade | None], ...] = (grade_source, grade_items, grade_keywords)
_NEEDS_A_JUDGE = "only a judge can check its facts"


class Grader:
    def __init__(self, source: Source, project: str) -> None:
        self._finder = ReferenceFinder(source, project)

    def grade(self, question: Question, answer: str) -> Grade:
        """Every expectation must hold, so the lowest verdict stands."""
        reading = AnswerReading(question, answer, self._finder)
        grades = [grade for grader in GRADERS if (grade := grader(reading))]
        if scored := [grade for grade in grades if grade.score is not None]:
            grade = _lowest(scored)
            if "facts" in reading.expect:
                grade = replace(grade, reason=f"{grade.reason} ({_NEEDS_A_JUDGE})")
        elif "facts" in reading.expect:
            grade = Grade("ungraded", f"{_NEEDS_A_JUDGE}: pass --cbm-judge")
        else:
            nothing = Grade("ungraded", "the question expects no items, source, mentions or cites")
            grade = grades[0] if grades else nothing
        return replace(grade, has_block=reading.block is not None)


def _lowest(grades: list[Grade]) -> Grade:
    lowest = min(grades, key=lambda grade: grade.score or 0)
    faults = [grade.reason for grade in grades if grade.verdict != "PASS"]
    by_items = next((grade for grade in grades if grade.method == "items"), lowest)
    reason = "; ".join(faults) or lowest.reason
    return replace(lowest, reason=reason, precision=by_items.precision, recall=by_items.recall)


def reference_problems(declared: Iterable[Declared], source: Source, project: str) -> Iterator[str]:
    """Each question whose own `answer` would not pass. Its `expect` must have passed its checks."""
    grader = Grader(source, project)
    for entry in declared:
        question = entry.question
        if not (question.answer and question.expect and question.applies):
            continue
        grade = grader.grade(question, question.answer)
        if grade.verdict in ("PARTIAL", "FAIL"):
            advice = "" if grade.has_block else ", or end the answer with an answer block"
            yield (
                f"{entry.location.of('answer')}: the reference answer of {question.id} gets {grade.verdict} "
                f"by its own `expect` ({grade.reason}). Correct one of the two{advice}."
            )


def as_grade(result: object) -> Grade:
    """What `pytest_cbm_grade` may return: a `Grade`, a verdict or a score."""
    if isinstance(result, Grade):
        return result
    for verdict in VERDICTS:
        if result == verdict or (verdict in SCORES and result == SCORES[verdict]):
            return Grade(verdict, "from pytest_cbm_grade")
    raise ValueError(f"expected a Grade, a verdict, 1, 0.5, 0 or None, not {result!r}")
