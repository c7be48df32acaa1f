"""Grades a finished run again, into a grading of its own. No agent runs, and earlier grades stay."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..agents.selection import NO_CLIENT
from ..errors import InputError
from ..grading.grader import reference_problems
from ..records import Grade, Grading, Judgement, Manifest, Question, SessionRecord, Trial, TrialKey, now
from ..spec.ground_truth import expectation_problems
from ..spec.questions import Declared, duplicate_ids
from ..store.directory import RunDirectory
from ..store.gradings import Gradings, basis_of
from ..truth.derivation import needs_deriving
from .derived import derive_answers
from .environment import RunEnvironment
from .grading import TrialGrader


@dataclass(frozen=True)
class Regrading:
    """`afresh` repeats even the passes of finished gradings whose judge and case are the same."""

    corrected: Sequence[Declared]
    afresh: bool
    keep_hook: bool


class _Writer:
    def __init__(self, target: RunDirectory, earlier: dict[tuple[TrialKey, str], list[Judgement]]) -> None:
        self.write_trial = target.write_trial
        self.write_line = target.write_line
        self._earlier = earlier

    def judgements(self, key: TrialKey, name: str) -> list[Judgement]:
        return self._earlier.get((key, name), [])


def _corrected(
    manifest: Manifest, corrected: Sequence[Declared], environment: RunEnvironment
) -> dict[str, Question]:
    frozen, questions = environment.frozen, {question.id: question for question in manifest.questions}
    known = [entry for entry in corrected if entry.question.id in questions]
    if corrected and not known:
        raise InputError(f"{corrected[0].location.file}: none of these questions has an id of this run.")
    written = [entry for entry in known if not needs_deriving(entry.question)]
    problems = [*duplicate_ids(corrected), *expectation_problems(written, frozen)]
    for entry in known:
        text, asked = environment.redactor.record(
            (entry.question.question, questions[entry.question.id].question)
        )
        if text.split() != asked.split():
            problems.append(
                f"{entry.location.of('question')}: {entry.question.id} is not the question that the agent "
                "was asked. Only what is expected can be corrected."
            )
    if problems := problems or list(reference_problems(written, frozen.source, frozen.name)):
        raise InputError.listing(problems)
    return questions | {
        entry.question.id: entry.question for entry in derive_answers(known, frozen.source)[0]
    }


async def regrade(
    environment: RunEnvironment,
    directory: RunDirectory,
    wanted: Regrading,
    progress: Callable[[int, int], None],
) -> None:
    gradings, first = Gradings(directory), directory.read()
    latest = gradings.read().plan
    environment.spare_words_of([*latest.questions, *(entry.question for entry in wanted.corrected)])
    directory.redactor = environment.redactor
    questions = _corrected(latest, wanted.corrected, environment)
    hooks = first.plan.grade_hooks if wanted.keep_hook else ()
    sessions = (s for trial in first.trials if trial.grader_error for s in trial.sessions.values())
    if hooks and any(s.graded_by == "hook" and s.grade.verdict == "ungraded" for s in sessions):
        raise InputError(
            "pytest_cbm_grade failed in this run, and only pytest can call it. Mend it and resume the run, "
            "or replace all of its grades with --no-hook."
        )
    judge = await environment.judge(NO_CLIENT)
    earlier = gradings.judgements(after=gradings.last_finished if wanted.afresh else -1)
    grading = Grading(now(), hooks, judge.info if judge else None, tuple(questions.values()), basis_of(first))
    target = gradings.begin()
    grader = TrialGrader(environment, first.plan, judge, _Writer(target, earlier))
    trials = [trial for trial in first.trials if trial.sound]
    waiting, done, failures = iter(trials), list[str](), list[str]()

    async def work() -> None:
        for trial in waiting:
            question = questions[trial.question_id]
            trial = await grader.by_judge(await _by_rule(grader, trial, question, bool(hooks)), question)
            failures.extend(filter(None, [trial.grader_error]))
            if failures:
                return
            done.append(trial.run_id)
            progress(len(done), len(trials))

    await asyncio.gather(*(work() for _ in range(environment.settings.jobs)))
    if failures:
        raise InputError(f"{failures[0]}\nNo grade has changed. Run this again to go on from here.")
    gradings.finish(target, grading)


async def _by_rule(grader: TrialGrader, trial: Trial, question: Question, hooked: bool) -> Trial:
    def from_hook(session: SessionRecord) -> bool:
        return hooked and session.graded_by in ("hook", None) and session.grade.verdict != "ungraded"

    trial = replace(trial, grader_error=None, judgements={})
    if not question.applies:
        grade = Grade("not_applicable", "it is declared so")
        return replace(trial, sessions={name: replace(s, grade=grade) for name, s in trial.sessions.items()})
    names = [name for name in trial.sound if not from_hook(trial.sessions[name])]
    return await grader.by_rule(trial, question, names)
