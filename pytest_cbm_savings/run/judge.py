"""Has the judge grade the answers of one pair, in passes that know nothing of each other."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import lru_cache, partial
from typing import Self

from ..conditions.file_tools.tools import run_file_tool
from ..conditions.file_tools.view import View
from ..agents.protocol import Agent
from ..agents.selection import ClientHook, instruction_files, select_agent
from ..analysis.rubric import PASSES, unsupported
from ..errors import InfrastructureError, InputError, IsolationBreach
from ..grading import judge_prompt
from ..grading.blinding import Blinder
from ..grading.judge_reply import Unreadable, read_verdict
from ..records import Budget, Condition, JudgeInfo, Judgement, JudgePass, Pair, Question, SessionRecord, Usage
from ..redaction import Redactor
from ..spec.settings import Settings
from ..store.transcript import Transcript
from ..worktrees.frozen import FrozenWorktrees
from .session import Brief, Equipment, conduct

# Further sessions that one pair may have, in place of those that gave no verdict.
SPARE_SESSIONS = 2


class Judge:
    def __init__(self, agent: Agent, budget: Budget, frozen: FrozenWorktrees, redactor: Redactor) -> None:
        self.agent = agent
        self._budget = budget
        self._frozen = frozen
        self._redactor = redactor
        self._view = lru_cache(maxsize=1)(partial(View, files=frozen.source.files))
        self.info = JudgeInfo(agent.info, f"{judge_prompt.SYSTEM_PROMPT}\n\n{agent.baseline.instructions}")
        self.stored_agent = redactor.record(agent.info)

    @classmethod
    async def hire(
        cls,
        settings: Settings,
        hook: ClientHook,
        frozen: FrozenWorktrees,
        redactor: Redactor,
        cleanup: AsyncExitStack,
    ) -> Self | None:
        """It gets its own worktree, so that it can neither disturb a session nor change what one sees."""
        if settings.judge in (None, "none"):
            return None
        # The agent's limits are a control of the experiment. They need not suit the judge.
        budget = Budget(request_timeout=settings.budget.request_timeout, retries=settings.budget.retries)
        own = replace(
            settings,
            agent=settings.judge,
            gates={},
            budget=budget,
            request_options=settings.judge_request_options,
            places=settings.places | {"request-options": settings.places.get("judge-request-options", "")},
        )
        apart = frozen.apart("judge", instruction_files(own))
        try:
            agent = select_agent(own, hook, apart)
        except InputError as error:
            raise InputError(f"The judge cannot run. {error}") from error
        cleanup.push_async_callback(agent.close)
        await apart.checked("baseline")
        return cls(agent, budget, apart, redactor)

    def case(self, question: Question, pair: Pair, blinder: Blinder) -> "Case":
        answered = {c: s.answer for c, s in sorted(pair.sessions.items()) if s.outcome == "answered"}
        return Case(self, question, pair, {c: blinder.blind(question, text) for c, text in answered.items()})

    async def hear(
        self,
        question: Question,
        answers: Mapping[Condition, str],
        write: Callable[[str], None],
        keep: Callable[[JudgePass], None],
    ) -> None:
        """One pass. `keep` gets it however it ends, so that what it used is on record."""
        slot = await self._frozen.checked("baseline")
        texts, records = list(answers.values()), list[SessionRecord]()
        brief = Brief(
            Question(judge_prompt.message(question, texts), id=question.id),
            self.info.system_prompt,
            self.agent.baseline.tools,
            self._budget,
            judging=True,
        )
        equipment = Equipment("baseline", slot.path, partial(run_file_tool, self._view(slot.path)))
        found = JudgePass(tuple(answers), Usage(), (), void="it was interrupted")
        try:
            await conduct(self.agent, brief, equipment, Transcript(write, self._redactor), records.append)
            if records[0].outcome == "answered":
                found = replace(found, unread=records[0].answer)
            else:
                found = replace(found, void=records[0].detail or "its reply is empty")
            if fault := await self._frozen.fault(slot):
                raise IsolationBreach(f"the worktree failed its check after the session: {fault}")
            found = await asyncio.to_thread(self.read, found, texts)
        except InfrastructureError as error:
            found = replace(found, void=self._redactor.excerpt(f"{error.kind}: {error}"), unread=None)
            raise
        finally:
            for record in records:
                keep(replace(found, usage=record.full_session, models=record.models))

    def read(self, found: JudgePass, answers: list[str]) -> JudgePass:
        if found.unread is None:
            return found
        blank = replace(found, unread=None)
        try:
            marks, better = read_verdict(found.unread, answers, self._frozen.source)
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


class Case:
    """One pair before the judge. `judgement` has the passes so far."""

    def __init__(self, judge: Judge, question: Question, pair: Pair, answers: dict[Condition, str]) -> None:
        self._judge = judge
        self._question = question
        self._pair = pair
        self._answers = answers
        agent = judge.stored_agent
        seen = judge_prompt.message(question, list(answers.values()))
        who = [agent.name, agent.model, agent.request_options, judge.info.system_prompt]
        self.judgement = Judgement(hashlib.sha256(ascii([who, seen]).encode()).hexdigest())

    def _order(self, seed: int, number: int) -> list[Condition]:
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
            keep(self._judge.read(replace(passes[-1], shown=tuple(order)), [self._answers[c] for c in order]))
        most_void = void() + SPARE_SESSIONS
        while (done := len(self.judgement.valid)) < PASSES and void() <= most_void:
            answers = {condition: self._answers[condition] for condition in self._order(seed, done)}
            await self._judge.hear(self._question, answers, begin(len(self.judgement.passes) + 1), keep)
