"""The session that `pytest_cbm_run_session` receives. docs/hooks.md describes all of it."""

import asyncio

from ..records import BASELINE, ToolResult, Usage, Window, contradiction_in
from .session import AgentSession


class Session:
    """One agent session. It holds nothing of the expected answer, or of any other session."""

    def __init__(self, session: AgentSession) -> None:
        self._session = session
        self._loop = asyncio.get_running_loop()
        # A client that knows only the two usual names gives the judge the right tools.
        self.condition = BASELINE if session.judging else session.condition.name
        self.question = session.question
        self.question_id = session.question_id
        self.target = session.target
        self.system_prompt = session.system_prompt
        self.orientation = session.orientation
        self.judging = session.judging
        self.model = session.model
        self.budget = session.budget
        self.worktree = session.worktree
        self.tools = session.tools
        self.graph_tools = session.graph_tools
        self.has_file_tools = session.has_file_tools
        self.project = session.project
        self.mcp_server = session.mcp_server

    @property
    def timed_out(self) -> bool:
        return self._session.timed_out

    async def call_tool(self, name: str, arguments: object) -> ToolResult:
        """Run one of the condition's tools within the output budget. Any other is refused and counted."""
        return await self._session.call_tool(name, arguments)

    def call_tool_sync(self, name: str, arguments: object) -> ToolResult:
        """`call_tool` for a hook that is not async."""
        try:
            on_our_loop = asyncio.get_running_loop() is self._loop
        except RuntimeError:
            on_our_loop = False
        if on_our_loop:
            raise self._session.reject("an async hook must use `await session.call_tool(...)`")
        return asyncio.run_coroutine_threadsafe(self.call_tool(name, arguments), self._loop).result()

    def record_tool_call(self, name: str, arguments: object = None, *, refused: bool = False) -> None:
        """Report a call that the client ran itself. Using another condition's tool excludes the pair."""
        self._session.record_tool_call(name, arguments, refused=refused)

    def record_request(
        self, *, input_tokens: int | None, output_tokens: int | None, reasoning_tokens: int | None = None
    ) -> None:
        """Report one request, before its tool calls. Reports then show where the tokens went."""
        usage = Usage(input_tokens, output_tokens, reasoning_tokens=reasoning_tokens)
        if problem := contradiction_in(usage):
            raise self._session.reject(f"a request: {problem}")
        self._session.add_step(usage.totalled())

    def record_result(self, name: str, text: str) -> None:
        """Report what a tool that the client ran itself gave back, after the latest request."""
        self._session.record_result(name, text)

    def record_model(self, name: str) -> None:
        """Report the model that really answered. A pair whose two sides differ is excluded."""
        self._session.record_model(name)

    def record_usage(
        self,
        window: Window = "full_session",
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        total_tokens: int | None = None,
        tool_calls: int | None = None,
        wall_time_ms: int | None = None,
        cache_read_tokens: int | None = None,
        cache_write_tokens: int | None = None,
        reasoning_tokens: int | None = None,
        cost_usd: float | None = None,
        uncached_cost_usd: float | None = None,
    ) -> None:
        """Report one window that the client measured itself, once. What is left out is N/A.

        `input_tokens` includes cache reads and writes, and `output_tokens` includes reasoning.
        """
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            total_tokens=total_tokens,
            tool_calls=tool_calls,
            wall_time_ms=wall_time_ms,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
            reasoning_tokens=reasoning_tokens,
            cost_usd=cost_usd,
            uncached_cost_usd=uncached_cost_usd,
        )
        self._session.record_usage(window, usage)

    def log(self, event: str, **details: object) -> None:
        """Add a line to the session's transcript."""
        self._session.log(event, **details)
