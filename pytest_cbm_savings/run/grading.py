"""Grades a pair. A grade comes from the hook, else from the judge if there is one, else from `expect`."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Protocol

from ..analysis.rubric import grade_from
from ..concurrency import call_user_code
from ..errors import Denied, Halted, InfrastructureError, describe
from ..grading.blinding import Blinder
from ..grading.grader import Grader, as_grade
from ..records import Condition, Grade, GradedBy, Judgement, Manifest, Pair, Question
from ..redaction import Redactor
from ..source import Source
from .judge import Judge
from .collected import GradeHook


def grader_text(hooks: Collection[str], judge: Judge | None) -> str:
    fallback = f"the judge {judge.info.agent.spec}" if judge else "`expect`"
    return f"pytest_cbm_grade in {', '.join(hooks)}, else {fallback}" if hooks else fallback


class Writer(Protocol):
    """The part of a clerk that grading needs."""

    @property
    def write_pair(self) -> Callable[[Pair], None]: ...

    @property
    def write_line(self) -> Callable[[str, str, str], None]: ...

    def permit(self) -> None: ...

    def halt(self, reason: str) -> None: ...


class Marker:
    """It grades questions and answers as they are stored, so a grade is the same whenever it is given."""

    def __init__(
        self, manifest: Manifest, source: Source, judge: Judge | None, writer: Writer, redactor: Redactor
    ) -> None:
        self._seed = manifest.seed
        self._source = source
        self._judge = judge
        self._writer = writer
        self._grader = Grader(source, manifest.repository.name)
        self._blinder = Blinder.of(manifest, source)
        self._redactor = redactor

    async def by_rule(
        self, pair: Pair, question: Question, conditions: Iterable[Condition], hook: GradeHook | None = None
    ) -> Pair:
        """Grades these answers without spending. Those that are left to the judge stay ungraded."""
        pair, question = self._redactor.record((pair, question))
        for condition in conditions:
            session = pair.sessions[condition]
            answer = session.answer
            if session.outcome != "answered":
                grade = Grade("FAIL", session.detail or session.outcome.replace("_", " "))
                pair = self._graded(pair, condition, grade, "expect")
                continue
            grade, chosen = await asyncio.to_thread(self._grader.grade, question, answer), None
            if hook:
                try:
                    result = await call_user_code(partial(hook, question, answer, self._source, grade))
                    chosen = None if result is None else as_grade(result)
                except Exception as error:
                    chosen = Grade("ungraded", f"pytest_cbm_grade failed: {describe(error)}")
                    pair = replace(pair, grader_error=chosen.reason)
            if chosen:
                pair = self._graded(pair, condition, chosen, "hook")
            elif self._judge:
                pair = self._graded(pair, condition, grade_from(Judgement(""), condition), "judge")
            else:
                pair = self._graded(pair, condition, grade, "expect")
        return pair

    def _graded(self, pair: Pair, condition: Condition, grade: Grade, by: GradedBy) -> Pair:
        session = replace(pair.sessions[condition], grade=grade, graded_by=by)
        return replace(pair, sessions=pair.sessions | {condition: session})

    async def by_judge(self, pair: Pair, question: Question, earlier: Iterable[Judgement] = ()) -> Pair:
        """Stores the pair first, and after each pass. `earlier` passes on the same case are not repeated."""
        left = [condition for condition, session in pair.sessions.items() if session.graded_by == "judge"]
        if not (self._judge and left and pair.counted):
            self._writer.write_pair(pair)
            return pair
        pair, question = self._redactor.record((pair, question))
        case = await asyncio.to_thread(self._judge.case, question, pair, self._blinder)
        case.judgement = next((found for found in earlier if found.key == case.judgement.key), case.judgement)

        def store() -> None:
            nonlocal pair
            for condition in left:
                pair = self._graded(pair, condition, grade_from(case.judgement, condition), "judge")
            pair = replace(pair, judgement=case.judgement)
            self._writer.write_pair(pair)

        def begin_pass(number: int) -> Callable[[str], None]:
            self._writer.permit()
            return partial(self._writer.write_line, pair.run_id, f"judge-{number}")

        store()
        try:
            await case.complete(self._seed, begin_pass, store)
        except Halted:
            raise
        except Exception as error:
            if isinstance(error, Denied):
                self._writer.halt(f"the judge cannot go on: {error.stop_reason}")
            cause = f"{error.kind}: {error}" if isinstance(error, InfrastructureError) else describe(error)
            advice = "The answers are kept, and `cbm-savings grade` can judge them."
            pair = replace(pair, grader_error=f"The judge failed. {self._redactor.excerpt(cause)} {advice}")
            store()
        return pair
