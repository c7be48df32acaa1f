"""The built-in agent loop. Both conditions run this same code under the same budget."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from ..conditions.instructions import OWN_FILE_TOOLS
from ..errors import BudgetSpent, ContextOverflow
from ..records import ToolResult, Usage, Window, added_up
from .failures import BrokenCall
from .growth import GrowthCheck
from .protocol import Model, Reply, ToolCall
from .retries import reply_with_retries
from .session import AgentSession
from .usage import believable

# Adds the cost to one request's usage, given the model that answered.
Pricing = Callable[[Usage, str | None], Usage]


class LoopAgent:
    baseline = OWN_FILE_TOOLS

    def __init__(self, model: Model, priced: Pricing = lambda usage, _: usage) -> None:
        self.info = model.info
        self.model = model
        self._priced = priced

    async def run(self, session: AgentSession) -> str:
        return await _Loop(session, self.model, self._priced).run()

    async def close(self) -> None:
        await self.model.close()


class _Loop:
    def __init__(self, session: AgentSession, model: Model, priced: Pricing) -> None:
        self._session = session
        self._priced = priced
        self._conversation = model.converse(session)
        self._replies: list[Reply] = []
        self._growth = GrowthCheck()
        self._turns = 0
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

    def _ask(self, prompt: str) -> None:
        self._session.log("user", text=prompt)
        self._conversation.ask(prompt)
        self._growth.add(prompt)

    async def _answer(self, prompt: str) -> str:
        self._ask(prompt)
        while (reply := await self._usable_reply()).calls:
            calls = [self._session.call_tool(call.name, call.arguments) for call in reply.calls]
            results: list[ToolResult] = []
            for result in await asyncio.gather(*calls, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result
                results.append(result)
                self._growth.add(result.text)
            self._conversation.give(reply.calls, results)
        return reply.text

    async def _usable_reply(self) -> Reply:
        """A call that the server turns down is a refused call like any other, so the model may try again."""
        for _ in range(self._session.budget.retries + 1):
            recorded = len(self._replies)
            try:
                return await self._next_reply()
            except BrokenCall as broken:
                # The model did write a reply. If its usage is withheld, the window's tokens are unknown.
                if len(self._replies) == recorded:
                    self._add(Reply(calls=(ToolCall("", "unreadable", None),)))
                    self._session.count_call("unreadable", None, refused=True, graph=False)
                self._ask(
                    f"Your tool call was refused: {broken}"[: self._session.budget.max_tool_output_chars]
                )
        raise BudgetSpent("the server turned down the model's tool call at every try")

    async def _next_reply(self) -> Reply:
        budget = self._session.budget
        if self._turns >= budget.max_turns:
            raise BudgetSpent(f"no answer within max-turns = {budget.max_turns}")
        self._turns += 1
        reply = await reply_with_retries(self._conversation, self._session, self._add)
        if budget.context_limit and (reply.usage.input_tokens or 0) > budget.context_limit:
            raise ContextOverflow(f"a request passed context-limit = {budget.context_limit}")
        if self._tokens > budget.max_tokens:
            raise BudgetSpent(f"the session passed max-tokens = {budget.max_tokens}")
        # A deadline that passed during the request takes effect here, now that the reply is counted.
        await asyncio.sleep(0)
        return reply

    def _add(self, reply: Reply) -> Reply:
        usage = believable(reply.usage)
        self._tokens += usage.total_tokens or 0
        reply = self._growth.checked(replace(reply, usage=usage))
        reply = replace(reply, usage=self._priced(reply.usage, reply.model))
        self._replies.append(reply)
        details = {"text": reply.text, "calls": [vars(call) for call in reply.calls], "model": reply.model}
        if reply.written not in ("", reply.text):
            details["written"] = reply.written
        self._session.add_step(reply.usage, reply.shown, **details)
        if reply.model:
            self._session.record_model(reply.model)
        return reply

    def _record(self, window: Window, replies: list[Reply], seconds: float) -> None:
        usage = replace(
            added_up([reply.usage for reply in replies]),
            tool_calls=sum(len(reply.calls) for reply in replies),
            wall_time_ms=round(1000 * seconds),
        )
        self._session.record_usage(window, usage)
