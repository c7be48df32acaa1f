"""The built-in agent loop. Both conditions run this same code under the same budget."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from ..errors import BudgetSpent, ContextOverflow
from ..records import ToolResult, Usage, Window, added_up
from .instructions import OWN_FILE_TOOLS
from .protocol import Model, Reply
from .session import Session

# Adds the cost to one request's usage, given the model that answered.
Pricing = Callable[[Usage, str | None], Usage]


class LoopAgent:
    baseline = OWN_FILE_TOOLS

    def __init__(self, model: Model, priced: Pricing = lambda usage, _: usage) -> None:
        self.info = model.info
        self.model = model
        self._priced = priced

    async def run(self, session: Session) -> str:
        return await _Loop(session, self.model, self._priced).run()

    async def close(self) -> None:
        await self.model.close()


class _Loop:
    def __init__(self, session: Session, model: Model, priced: Pricing) -> None:
        self._session = session
        self._priced = priced
        self._conversation = model.converse(session)
        self._replies: list[Reply] = []
        self._tokens = 0

    async def run(self) -> str:
        # Each window is the replies from its marker on.
        markers: dict[Window, tuple[int, float]] = {"full_session": (0, time.perf_counter())}
        try:
            if self._session.orientation:
                await self._answer(self._session.orientation)
                markers["answering"] = (len(self._replies), time.perf_counter())
            return await self._answer(self._session.question)
        finally:
            for window, (first, started) in markers.items():
                self._record(window, self._replies[first:], time.perf_counter() - started)

    async def _answer(self, prompt: str) -> str:
        self._session.log("user", text=prompt)
        self._conversation.ask(prompt)
        while (reply := await self._next_reply()).calls:
            calls = [self._session.call_tool(call.name, call.arguments) for call in reply.calls]
            results: list[ToolResult] = []
            for result in await asyncio.gather(*calls, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result
                results.append(result)
            self._conversation.give(reply.calls, results)
        return reply.text

    async def _next_reply(self) -> Reply:
        budget = self._session.budget
        if len(self._replies) >= budget.max_turns:
            raise BudgetSpent(f"no answer within max-turns = {budget.max_turns}")
        reply = await self._conversation.reply()
        reply = replace(reply, usage=self._priced(reply.usage, reply.model))
        self._replies.append(reply)
        self._tokens += reply.usage.total_tokens or 0
        calls = [vars(call) for call in reply.calls]
        self._session.add_step(
            reply.usage, len(reply.text) + len(str(calls)), text=reply.text, calls=calls, model=reply.model
        )
        if reply.model:
            self._session.record_model(reply.model)
        if reply.context_full:
            raise ContextOverflow("the model's context filled up during a reply")
        if budget.context_limit and (reply.usage.input_tokens or 0) > budget.context_limit:
            raise ContextOverflow(f"a request passed context-limit = {budget.context_limit}")
        if self._tokens > budget.max_tokens:
            raise BudgetSpent(f"the session passed max-tokens = {budget.max_tokens}")
        if reply.cut_off:
            raise BudgetSpent("a reply was cut off at the limit on output tokens")
        return reply

    def _record(self, window: Window, replies: list[Reply], seconds: float) -> None:
        counts = dict(vars(added_up([reply.usage for reply in replies])))
        counts["tool_calls"] = sum(len(reply.calls) for reply in replies)
        counts["wall_time_ms"] = round(1000 * seconds)
        self._session.record_usage(window, **counts)
