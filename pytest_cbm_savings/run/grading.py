"""Grades a trial. A grade comes from the hook, else from the judge if there is one, else from `expect`."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Protocol

from ..analysis.rubric import grade_from
from ..concurrency import call_user_code
from ..errors import Denied, Halted, InfrastructureError, describe
from ..grading.blinding import Blinder
from ..grading.grader import Grader, as_grade
from ..records import BASELINE, Grade, GradedBy, Judgement, Manifest, Question, Side, Trial, TrialKey
from .collected import GradeHook
from .environment import RunEnvironment
from .judge import Judge, PairJudging


class GradeWriter(Protocol):
    """The part of a run's writer that grading needs."""

    @property
    def write_trial(self) -> Callable[[Trial], None]: ...

    @property
    def write_line(self) -> Callable[[str, str, str], None]: ...

    @property
    def judgements(self) -> Callable[[TrialKey, str], list[Judgement]]:
        """Those that are paid for already."""


class Permission(Protocol):
    def permit(self) -> None: ...

    def halt(self, reason: str) -> None: ...


class TrialGrader:
    """It grades questions and answers as they are stored, so a grade is the same whenever it is given."""

    def __init__(
        self,
        environment: RunEnvironment,
        manifest: Manifest,
        judge: Judge | None,
        writer: GradeWriter,
        policy: Permission | None = None,
    ) -> None:
        self._manifest = manifest
        self._source = environment.frozen.source
        self._redactor = environment.redactor
        self._judge = judge
        self._writer = writer
        self._policy = policy
        self._grader = Grader(self._source, manifest.repository.name)
        self._blinder = Blinder.of(manifest, self._source)

    async def by_rule(
        self, trial: Trial, question: Question, names: Iterable[str], hook: GradeHook | None = None
    ) -> Trial:
        """Grades these sessions without spending. Those that are left to the judge stay ungraded."""
        trial, question = self._redactor.record((trial, question))
        for name in names:
            session = trial.sessions[name]
            if session.outcome != "answered":
                grade = Grade("FAIL", session.detail or session.outcome.replace("_", " "))
                trial = _graded(trial, name, grade, "expect")
                continue
            grade, chosen = await asyncio.to_thread(self._grader.grade, question, session.answer), None
            trial = _graded(trial, name, grade, "expect")
            if hook:
                try:
                    result = await call_user_code(
                        partial(hook, question, session.answer, self._source, grade)
                    )
                    chosen = None if result is None else as_grade(result)
                except Exception as error:
                    chosen = Grade("ungraded", f"pytest_cbm_grade failed: {describe(error)}")
                    trial = replace(trial, grader_error=chosen.reason)
            if chosen:
                trial = _overruled(trial, name, chosen, "hook")
            elif self._judge:
                trial = _overruled(trial, name, grade_from(Judgement(""), "graph"), "judge")
        return trial

    async def by_judge(self, trial: Trial, question: Question) -> Trial:
        """Stores the trial first, and after each pass.

        Each condition is judged beside the baseline, whose one grade comes from the first pair that counts.
        """
        trial, question = self._redactor.record((trial, question))
        counted = [name for name in self._manifest.names if trial.pair(name).counted]
        stored = False
        for name in counted if self._judge else ():
            names: dict[Side, str] = (
                {"graph": name, "baseline": BASELINE} if name == counted[0] else {"graph": name}
            )
            if left := {side: own for side, own in names.items() if trial.sessions[own].graded_by == "judge"}:
                trial, failed = await self._judge_pair(trial, name, question, left)
                stored = True
                if failed:
                    break
        if not stored:
            self._writer.write_trial(trial)
        return trial

    async def _judge_pair(
        self, trial: Trial, name: str, question: Question, left: dict[Side, str]
    ) -> tuple[Trial, bool]:
        """With whether the judge failed. `left` has the sessions that get their grade from this pair."""
        assert self._judge
        judging = await asyncio.to_thread(PairJudging, self._judge, question, trial.pair(name), self._blinder)
        paid_for = [*filter(None, [trial.judgements.get(name)]), *self._writer.judgements(trial.key, name)]
        same = [found for found in paid_for if found.key == judging.judgement.key]
        judging.judgement = max(same, key=lambda found: len(found.valid), default=judging.judgement)

        def store() -> None:
            nonlocal trial
            for side, own in left.items():
                trial = _overruled(trial, own, grade_from(judging.judgement, side), "judge")
            trial = replace(trial, judgements=trial.judgements | {name: judging.judgement})
            self._writer.write_trial(trial)

        def begin_pass(number: int) -> Callable[[str], None]:
            if self._policy:
                self._policy.permit()
            return partial(
                self._writer.write_line, trial.run_id, f"{trial.file_stem('judge', name)}-{number}"
            )

        store()
        try:
            await judging.complete(self._manifest.settings.seed, begin_pass, store)
        except Halted:
            raise
        except Exception as error:
            if isinstance(error, Denied) and self._policy:
                self._policy.halt(self._redactor.text(f"the judge cannot go on: {error.stop_reason}"))
            cause = f"{error.kind}: {error}" if isinstance(error, InfrastructureError) else describe(error)
            advice = "The answers are kept, and `cbm-savings grade` can judge them."
            trial = replace(trial, grader_error=f"The judge failed. {self._redactor.excerpt(cause)} {advice}")
            store()
            return trial, True
        return trial, False


def _graded(trial: Trial, name: str, grade: Grade, by: GradedBy) -> Trial:
    session = replace(trial.sessions[name], grade=grade, graded_by=by)
    return replace(trial, sessions=trial.sessions | {name: session})


def _overruled(trial: Trial, name: str, grade: Grade, by: GradedBy) -> Trial:
    """Whether the answer had a block stays on record, whoever grades it."""
    return _graded(trial, name, replace(grade, has_block=trial.sessions[name].grade.has_block), by)
