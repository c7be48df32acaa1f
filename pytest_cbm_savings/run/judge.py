"""Has the judge grade the answers of one pair, in passes that know nothing of each other."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Self

from ..agents.protocol import Agent
from ..agents.selection import ClientHook, instruction_files, select_agent
from ..analysis.rubric import PASSES, unsupported
from ..conditions.workspace import Workspaces
from ..errors import InfrastructureError, InputError
from ..grading import judge_prompt
from ..grading.blinding import Blinder
from ..grading.judge_reply import Unreadable, read_verdict
from ..records import JudgeInfo, Judgement, JudgePass, Pair, Question, SessionRecord, Side
from ..redaction import Redactor
from ..settings import Budget, Settings
from ..store.transcript import Transcript
from ..worktrees.frozen import BASELINE_ROLE, FrozenWorktrees
from .session import SessionSpec, run_session

# Further sessions that one pair may have, in place of those that gave no verdict.
SPARE_SESSIONS = 2


class Judge:
    def __init__(self, agent: Agent, budget: Budget, frozen: FrozenWorktrees, redactor: Redactor) -> None:
        self.agent = agent
        self.info = JudgeInfo(agent.info, f"{judge_prompt.SYSTEM_PROMPT}\n\n{agent.baseline.instructions}")
        self.stored_agent = redactor.record(agent.info)
        self._condition = replace(agent.baseline, name="judge")
        self._budget = budget
        self._source = frozen.source
        self._workspaces = Workspaces(frozen, {})
        self._redactor = redactor

    @classmethod
    async def create(
        cls, settings: Settings, hook: ClientHook, frozen: FrozenWorktrees, redactor: Redactor
    ) -> Self | None:
        """It gets its own worktree, so that it can neither disturb a session nor change what one sees."""
        if settings.judge in (None, "none"):
            return None
        # The agent's limits are a control of the experiment. They need not suit the judge.
        budget = Budget(request_timeout=settings.budget.request_timeout, retries=settings.budget.retries)
        own = replace(
            settings,
            agent=settings.judge,
            profile="method",
            gates={},
            budget=budget,
            request_options=settings.judge_request_options,
            places={**settings.places, "request-options": settings.places.get("judge-request-options", "")},
        )
        apart = frozen.apart("judge", instruction_files(own))
        await apart.checked(BASELINE_ROLE)
        try:
            agent = select_agent(own, hook, apart)
        except InputError as error:
            raise InputError(f"The judge cannot run. {error}") from error
        return cls(agent, budget, apart, redactor)

    async def run_pass(
        self,
        question: Question,
        answers: Mapping[Side, str],
        write: Callable[[str], None],
        keep: Callable[[JudgePass], None],
    ) -> None:
        """`keep` gets the pass however it ends, so that what it used is on record."""
        texts = list(answers.values())
        message = Question(judge_prompt.message(question, texts), id=question.id)
        spec = SessionSpec(self._condition, message, judge_prompt.SYSTEM_PROMPT, self._budget, judging=True)
        found: JudgePass | None = None

        def ended(record: SessionRecord) -> None:
            nonlocal found
            found = JudgePass(tuple(answers), record.full_session, record.models, void="it was interrupted")
            if record.outcome == "answered":
                found = replace(found, unread=record.answer)
            elif record.outcome != "failed":
                found = replace(found, void=record.detail or "its reply is empty")

        try:
            await run_session(self.agent, spec, self._workspaces, Transcript(write, self._redactor), ended)
            assert found
            found = await asyncio.to_thread(self.read, question, found, texts)
        except InfrastructureError as error:
            if found:
                found = replace(found, void=self._redactor.excerpt(f"{error.kind}: {error}"), unread=None)
            raise
        finally:
            if found:
                keep(found)

    def read(self, question: Question, found: JudgePass, answers: list[str]) -> JudgePass:
        if found.unread is None:
            return found
        blank = replace(found, unread=None)
        try:
            marks, better = read_verdict(found.unread, answers, self._source, judge_prompt.facts_of(question))
        except Unreadable as error:
            return replace(blank, void=str(error))
        lacking = (label for label, given in zip("AB", marks, strict=False) if unsupported(given))
        return replace(
            blank,
            marks=dict(zip(blank.shown, marks, strict=True)),
            better=None if better is None else blank.shown[better],
            void=next(
                (f"none of its evidence on answer {label} is in the source" for label in lacking), None
            ),
        )


class PairJudging:
    """One pair before the judge. `judgement` has the passes so far."""

    def __init__(self, judge: Judge, question: Question, pair: Pair, blinder: Blinder) -> None:
        answered = {side: s.answer for side, s in sorted(pair.sessions.items()) if s.outcome == "answered"}
        answers = {side: blinder.blind(question, text) for side, text in answered.items()}
        self._judge = judge
        self._question = question
        self._pair = pair
        self._answers = answers
        agent = judge.stored_agent
        seen = judge_prompt.message(question, list(answers.values()))
        who = [agent.name, agent.model, agent.request_options, judge.info.system_prompt]
        self.judgement = Judgement(hashlib.sha256(ascii([who, seen]).encode()).hexdigest())

    def _order(self, seed: int, number: int) -> list[Side]:
        """The first and third are drawn. The second swaps the first, which is the check of position bias."""
        draw = hashlib.sha256(
            f"judge:{seed}:{self._pair.question_id}:{self._pair.replicate}".encode()
        ).digest()
        swapped = (draw[0], draw[0] + 1, draw[1])[number] % 2
        return sorted(self._answers, reverse=bool(swapped))

    async def complete(
        self, seed: int, begin: Callable[[int], Callable[[str], None]], on_pass: Callable[[], None]
    ) -> None:
        """`begin` gives what writes the transcript of the pass with that number."""

        def keep(attempt: JudgePass) -> None:
            self.judgement = replace(self.judgement, passes=(*self.judgement.passes, attempt))
            on_pass()

        def void() -> int:
            return len(self.judgement.passes) - len(self.judgement.valid)

        if (passes := self.judgement.passes) and passes[-1].unread is not None:
            order = self._order(seed, len(self.judgement.valid))
            self.judgement = replace(self.judgement, passes=passes[:-1])
            unread = replace(passes[-1], shown=tuple(order))
            keep(self._judge.read(self._question, unread, [self._answers[side] for side in order]))
        most_void = void() + SPARE_SESSIONS
        while (done := len(self.judgement.valid)) < PASSES and void() <= most_void:
            answers = {side: self._answers[side] for side in self._order(seed, done)}
            await self._judge.run_pass(self._question, answers, begin(len(self.judgement.passes) + 1), keep)
