"""One agent session, as an agent sees it. It holds nothing of the expected answer or the other side."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import BudgetSpent, ClientFailure, InfrastructureError, IsolationBreach
from ..records import (
    FILE_TOOLS,
    GRAPH_TOOLS,
    WINDOWS,
    Condition,
    Step,
    Target,
    ToolResult,
    ToolSpec,
    Usage,
    Window,
    contradiction_in,
)
from ..redaction import encodable
from ..settings import Budget
from ..store.transcript import Transcript

if TYPE_CHECKING:
    from ..conditions.servers.cbm.installation import Installation
    from ..conditions.servers.connection import McpServer

CUT_NOTICE = "\n[Output cut at the limit. Ask for less.]"
# In a breakdown, it stands for any tool that a model asked for in vain.
REFUSED = "refused calls"


@dataclass
class Tally:
    """What has been recorded so far. `failure` stays set even if the client swallows the exception."""

    usage: dict[Window, Usage] = field(default_factory=dict)
    models: set[str] = field(default_factory=set)
    steps: list[Step] = field(default_factory=list)
    tool_calls: int = 0
    graph_calls: int = 0
    graph_errors: int = 0
    graph_tools_called: Counter[str] = field(default_factory=Counter)
    failure: InfrastructureError | None = None
    ended: bool = False


@dataclass(kw_only=True)
class AgentSession:
    """`mcp_server` is `None` for a condition without a server."""

    condition: Condition
    question_id: str
    question: str
    target: Target | None
    orientation: str | None
    system_prompt: str
    model: str | None
    budget: Budget
    worktree: Path
    mcp_server: "McpServer | None"
    # What CBM's installer set up, for a graph session of the profile `installed`.
    installation: "Installation | None" = None
    judging: bool = False
    # The names of its server's tools or, if it has no server, those of the other conditions'.
    graph_tools: tuple[str, ...] = GRAPH_TOOLS
    _run_tool: Callable[[str, dict[str, Any]], Awaitable[ToolResult]] = field(repr=False)
    _transcript: Transcript = field(repr=False)
    _tally: Tally = field(repr=False)
    _deadline: asyncio.Timeout = field(repr=False)
    _started: float = field(default_factory=time.perf_counter, repr=False)

    @property
    def timed_out(self) -> bool:
        return self._deadline.expired()

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        return self.condition.tools

    @property
    def project(self) -> str | None:
        return self.condition.server.project if self.condition.server else None

    @property
    def has_graph(self) -> bool:
        return self.condition.server is not None

    @property
    def has_file_tools(self) -> bool:
        return bool(self.condition.file_tools)

    async def call_tool(self, name: str, arguments: object) -> ToolResult:
        """Run one of the condition's tools within the output budget. Any other is refused and counted."""
        if self._tally.ended or self.timed_out:
            raise BudgetSpent("the session is over")
        accepted = self._accepts(name, arguments)
        self.record_tool_call(name, arguments, refused=not accepted)
        result = await self.serve_tool(name, arguments)
        self.record_result(name if accepted else REFUSED, result.text)
        return result

    def _accepts(self, name: str, arguments: object) -> bool:
        return any(name == tool.name for tool in self.tools) and _sendable(arguments)

    async def serve_tool(self, name: str, arguments: Any) -> ToolResult:
        """`call_tool` for a client whose own log is the record of its calls."""
        if not self._accepts(name, arguments):
            offered = [tool.name for tool in self.tools]
            unknown = f"There is no tool {name!r}. Available: {', '.join(offered)}."
            result = ToolResult(
                "The arguments must be a valid JSON object." if name in offered else unknown, True
            )
        else:
            try:
                result = await self._run_tool(name, dict(arguments))
            except InfrastructureError as error:
                self._tally.failure = error
                raise
            if result.is_error and name in self.condition.graph_tools:
                self._tally.graph_errors += 1
        text, limit = encodable(result.text), self.budget.max_tool_output_chars
        if len(text) > limit:
            text = text[: limit - len(CUT_NOTICE)] + CUT_NOTICE
        self.log("tool_result", name=name, arguments=arguments, text=text, is_error=result.is_error)
        return replace(result, text=text)

    def record_tool_call(self, name: str, arguments: object = None, *, refused: bool = False) -> None:
        """Report a call that the client ran itself. Using the other condition's tool excludes the pair."""
        own = any(name == tool.name for tool in self.tools)
        # Clients prefix an MCP tool's name with its server's, as in mcp__cbm__search_graph.
        graph = name in self.condition.graph_tools if own else name.endswith(self.graph_tools)
        self.count_call(name, arguments, refused=refused, graph=graph)
        if not (refused or own or graph) and (name in FILE_TOOLS or name.endswith(GRAPH_TOOLS)):
            self._breach(name)

    def count_call(self, name: str, arguments: object, *, refused: bool, graph: bool) -> None:
        self.log("tool_call", name=name, arguments=arguments, refused=refused)
        self._tally.tool_calls += 1
        if graph and not refused:
            self._tally.graph_calls += 1
            self._tally.graph_tools_called[
                max(filter(name.endswith, self.graph_tools), key=len, default=name)
            ] += 1
            if not self.has_graph:
                self._breach(name)

    def _breach(self, tool: str) -> None:
        self._tally.failure = IsolationBreach(f"the {self.condition.name} session used {tool}")

    def add_step(self, usage: Usage, shown: int | None = None, **details: object) -> None:
        self.log("reply", **details, usage=vars(usage))
        self._tally.steps.append(Step(usage, shown))

    def record_result(self, name: str, text: str, step: int = -1) -> None:
        """Report what a tool that the client ran itself gave back, after the latest request."""
        if -len(self._tally.steps) <= step < len(self._tally.steps):
            results = self._tally.steps[step].results
            results[name] = results.get(name, 0) + len(text)

    def place_step(self, step: int, *, thread: str, hooks: int) -> None:
        """Say which subagent made a request, and how many characters hooks added before it."""
        self._tally.steps[step] = replace(self._tally.steps[step], thread=thread, hooks=hooks)

    def count_graph_error(self) -> None:
        """For a call that did not pass through `serve_tool`."""
        self._tally.graph_errors += 1

    def record_model(self, name: str) -> None:
        """Report the model that really answered. A pair whose two sides differ is excluded."""
        self._tally.models.add(str(name))

    def record_usage(self, window: Window, usage: Usage) -> None:
        """Once for each window that the agent measured."""
        if window not in WINDOWS:
            raise self.reject(f"a window is {' or '.join(WINDOWS)}, not {window!r}")
        if window in self._tally.usage:
            raise self.reject(f"{window} was recorded twice. Add its requests up and record it once")
        if problem := contradiction_in(usage):
            raise self.reject(f"{window}: {problem}")
        usage = usage.totalled()
        if usage.wall_time_ms is None and window == "full_session":
            usage = replace(usage, wall_time_ms=round(1000 * (time.perf_counter() - self._started)))
        self._tally.usage[window] = usage

    def log(self, event: str, **details: object) -> None:
        """Add a line to the session's transcript."""
        self._transcript.add(event, details)

    def extend_deadline(self, seconds: float) -> None:
        """Give back time that was lost to the provider, so that an outage is not scored as a time-out."""
        if (when := self._deadline.when()) is not None and not self.timed_out:
            self._deadline.reschedule(when + seconds)

    @contextmanager
    def deadline_held(self) -> Iterator[None]:
        """The clock runs on, but a deadline that passes meanwhile takes effect only afterwards."""
        when = self._deadline.when()
        self._deadline.reschedule(None)
        try:
            yield
        finally:
            self._deadline.reschedule(when)

    def fail(self, failure: InfrastructureError) -> None:
        """Exclude the pair, however the session itself ends."""
        self._tally.failure = failure

    def reject(self, problem: str) -> ClientFailure:
        self._tally.failure = failure = ClientFailure(problem)
        return failure


def _sendable(arguments: object) -> bool:
    """Half of a surrogate pair is valid JSON, but cannot be sent as UTF-8."""
    text = json.dumps(arguments, ensure_ascii=False, default=str)
    return isinstance(arguments, Mapping) and text == encodable(text)
