"""Grades a finished run again, into a grading of its own. No agent runs, and earlier grades stay."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from ..agents.selection import ClientHook
from ..errors import InputError
from ..records import Grade, Grading, Pair, Question, Run, SessionRecord, now
from ..redaction import Redactor
from ..spec.ground_truth import expectation_problems
from ..spec.questions import Declared, duplicate_ids
from ..spec.settings import Settings
from ..store.directory import RunDirectory
from ..store.gradings import Gradings, basis_of
from ..worktrees.frozen import FrozenWorktrees
from .judge import Judge
from .grading import Marker, grader_text

_HOOK = "pytest_cbm_grade in "


@dataclass(frozen=True)
class Regrading:
    """`afresh` repeats even the passes of finished gradings whose judge and case are the same."""

    settings: Settings
    corrected: Sequence[Declared]
    afresh: bool
    keep_hook: bool


class _Writer:
    def __init__(self, target: RunDirectory) -> None:
        self.write_pair = target.write_pair
        self.write_line = target.write_line

    def permit(self) -> None:
        """No cap applies."""

    def halt(self, reason: str) -> None:
        """Any failure ends a grading."""


def _corrected(
    run: Run, corrected: Sequence[Declared], frozen: FrozenWorktrees, redactor: Redactor
) -> dict[str, Question]:
    questions = {question.id: question for question in run.manifest.questions}
    known = [entry for entry in corrected if entry.question.id in questions]
    if corrected and not known:
        raise InputError(f"{corrected[0].location.file}: none of these questions has an id of this run.")
    problems = [*duplicate_ids(corrected), *expectation_problems(known, frozen)]
    for entry in known:
        text, asked = redactor.record((entry.question.question, questions[entry.question.id].question))
        if text.split() != asked.split():
            problems.append(
                f"{entry.location.of('question')}: {entry.question.id} is not the question that the agent "
                "was asked. Only what is expected can be corrected."
            )
    if problems:
        raise InputError.listing(problems)
    return questions | {entry.question.id: entry.question for entry in known}


async def regrade(
    directory: RunDirectory, wanted: Regrading, frozen: FrozenWorktrees, progress: Callable[[int, int], None]
) -> None:
    gradings, first = Gradings(directory), directory.read()
    questions = _corrected(gradings.read(), wanted.corrected, frozen, directory.redactor)
    hooked = wanted.keep_hook and first.manifest.grader.startswith(_HOOK)
    hooks = [first.manifest.grader.removeprefix(_HOOK).rpartition(", else ")[0]] * hooked
    sessions = (s for pair in first.pairs if pair.grader_error for s in pair.sessions.values())
    if hooked and any(s.graded_by == "hook" and s.grade.verdict == "ungraded" for s in sessions):
        raise InputError(
            "pytest_cbm_grade failed in this run, and only pytest can call it. Mend it and resume the run, "
            "or replace all of its grades with --no-hook."
        )
    async with AsyncExitStack() as cleanup:
        judge = await Judge.hire(
            wanted.settings, ClientHook(lambda _: None, ()), frozen, directory.redactor, cleanup
        )
        earlier = gradings.judgements(after=gradings.last_finished if wanted.afresh else -1)
        grading = Grading(
            now(),
            grader_text(hooks, judge),
            judge.info if judge else None,
            tuple(questions.values()),
            basis_of(first),
        )
        target = gradings.begin()
        marker = Marker(first.manifest, frozen.source, judge, _Writer(target), directory.redactor)
        pairs = [pair for pair in first.pairs if not pair.excluded]
        waiting, done, failures = iter(pairs), list[str](), list[str]()

        async def work() -> None:
            for pair in waiting:
                question = questions[pair.question_id]
                pair = await _by_rule(marker, pair, question, hooked)
                pair = await marker.by_judge(pair, question, earlier.get(pair.run_id, ()))
                failures.extend(filter(None, [pair.grader_error]))
                if failures:
                    return
                done.append(pair.run_id)
                progress(len(done), len(pairs))

        await asyncio.gather(*(work() for _ in range(wanted.settings.jobs)))
        if failures:
            raise InputError(f"{failures[0]}\nNo grade has changed. Run this again to go on from here.")
        gradings.finish(target, grading)


async def _by_rule(marker: Marker, pair: Pair, question: Question, hooked: bool) -> Pair:
    def from_hook(session: SessionRecord) -> bool:
        return hooked and session.graded_by in ("hook", None) and session.grade.verdict != "ungraded"

    pair = replace(pair, grader_error=None, judgement=None)
    if not question.applies:
        grade = Grade("not_applicable", "it is declared so")
        return replace(pair, sessions={c: replace(s, grade=grade) for c, s in pair.sessions.items()})
    conditions = [condition for condition, session in pair.sessions.items() if not from_hook(session)]
    return await marker.by_rule(pair, question, conditions)
