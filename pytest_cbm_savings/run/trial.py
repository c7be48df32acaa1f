"""Runs one trial: a session for each condition, in the planned order, and then the grading."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ..conditions.workspace import Workspaces
from ..errors import Denied, Halted, InfrastructureError, IsolationBreach, describe
from ..records import BASELINE, UNFINISHED, Exclusion, Question, SessionRecord, Trial, TrialKey
from ..store.transcript import Transcript
from .active import ActiveRun
from .collected import GradeHook
from .grading import TrialGrader
from .session import SessionSpec, run_session, shared_prompt


class TrialRunner:
    def __init__(self, run: ActiveRun) -> None:
        environment = run.environment
        self._run = run
        self._questions = {question.id: question for question in run.manifest.questions}
        self._workspaces = Workspaces(environment.frozen, environment.indexes)
        self._grader = TrialGrader(environment, run.manifest, run.judge, run.writer, run.policy)

    async def run(
        self, key: TrialKey, grade_hook: GradeHook | None, give_way: Callable[[], Awaitable[None]]
    ) -> Trial:
        """Only what the trial lacks is run, so asking again, as rerun plugins do, repeats nothing."""
        trial = self._run.writer.open_trial(key)
        if not trial.settled:
            question = self._questions[trial.question_id]
            trial = await _Sessions(self._run, self._workspaces, trial, question).run(give_way)
            ungraded = [name for name in trial.sound if trial.sessions[name].grade.verdict == "ungraded"]
            trial = await self._grader.by_rule(
                replace(trial, grader_error=None), question, ungraded, grade_hook
            )
            trial = await self._grader.by_judge(trial, question)
        return self._run.environment.redactor.record(trial)


class _Sessions:
    """The sessions that one attempt lacks."""

    def __init__(self, run: ActiveRun, workspaces: Workspaces, trial: Trial, question: Question) -> None:
        self._run = run
        self._redactor = run.environment.redactor
        self._workspaces = workspaces
        self._trial = trial
        self._question = question
        self._failures: list[Exclusion] = []

    async def run(self, give_way: Callable[[], Awaitable[None]]) -> Trial:
        for name in [name for name in self._trial.order if name not in self._trial.sessions]:
            if not self._outcome().sound:
                # No pair is left that could count.
                break
            if self._trial.sessions:
                await give_way()
            try:
                await self._session(name)
            except Halted:
                if not self._failures:
                    raise
                self._failures.append(replace(UNFINISHED, condition=name))
            except Exception as error:
                self._fail(name, error)
        if problem := self._mixed_models():
            self._failures.append(Exclusion(IsolationBreach.kind, problem))
        return self._outcome()

    def _outcome(self) -> Trial:
        return replace(self._trial, exclusions=tuple(self._failures))

    def _fail(self, name: str, error: Exception) -> None:
        if isinstance(error, Denied):
            self._run.policy.halt(self._redactor.text(error.stop_reason))
        if isinstance(error, InfrastructureError):
            kind, reason = error.kind, str(error)
        else:
            kind, reason = InfrastructureError.kind, describe(error)
        self._failures.append(Exclusion(kind, self._redactor.excerpt(reason), name))
        # On record at once, or after a kill a session that broke isolation would pass for a sound one.
        self._store(replace(self._trial, exclusions=(*self._failures, UNFINISHED)))

    async def _session(self, name: str) -> None:
        run, trial = self._run, self._trial
        if name == BASELINE and (reused := run.writer.earlier_baseline(trial)):
            self._keep(name, reused)
            return
        run.policy.permit()
        settings = run.manifest.settings
        spec = SessionSpec(
            condition=run.manifest.condition(name),
            question=self._question,
            shared_prompt=shared_prompt(settings, run.manifest.answer_request),
            budget=settings.budget,
            orientation=settings.orientation,
            graph_tools=run.manifest.graph_tools,
        )
        await run_session(
            run.agent,
            spec,
            self._workspaces,
            Transcript(partial(run.writer.write_line, trial.run_id, name), self._redactor),
            keep=partial(self._keep, name),
            keep_preflight=partial(
                run.writer.write_preflight, trial.run_id, trial.file_stem("preflight", name)
            ),
        )

    def _keep(self, name: str, session: SessionRecord) -> None:
        session = replace(session, detail=self._redactor.excerpt(session.detail))
        self._store(replace(self._trial, sessions=self._trial.sessions | {name: session}))

    def _store(self, trial: Trial) -> None:
        self._trial = trial
        self._run.writer.write_trial(trial)

    def _mixed_models(self) -> str | None:
        trial = self._outcome()
        for pair in trial.pairs:
            if not pair.excluded and not pair.graph.same_model_as(pair.baseline):
                graph, baseline = ", ".join(pair.graph.models), ", ".join(pair.baseline.models)
                return f"{pair.condition} was answered by {graph}, but baseline by {baseline}"
        return self._run.policy.admit_models(trial.models)
