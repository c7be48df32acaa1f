"""What serves a graph: CBM, its stand-in, or another MCP server."""

import time
from collections.abc import Callable, Collection, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ...errors import PreflightFailure
from ...records import Route, ServerInfo, ToolSpec
from ...worktrees.frozen import Slot
from .connection import Connection
from .pool import Pool

QUERY_TIMEOUT = 300


class Findings:
    """One pass. `calls` keeps every raw output, also when the pass fails."""

    def __init__(self) -> None:
        self.calls: list[dict[str, Any]] = []
        self.project = ""
        self.index_seconds: float | None = None
        self.route = Route()

    async def call(self, connection: Connection, tool: str, arguments: dict[str, Any], timeout: float) -> str:
        call: dict[str, Any] = {"tool": tool, "arguments": arguments, "output": None}
        self.calls.append(call)
        started = time.perf_counter()
        result = await connection.call(tool, arguments, timeout)
        call |= {"output": result.text, "is_error": result.is_error, "seconds": time.perf_counter() - started}
        if result.is_error:
            raise PreflightFailure(f"{tool} failed: {result.text[:300]}")
        return result.text


@dataclass(frozen=True)
class PreflightRun:
    """`run` is told whether the index is cold, and fills `findings` even if it fails."""

    pool: Pool
    findings: Findings
    run: Callable[[bool], Coroutine[Any, Any, None]]


class GraphServer(Protocol):
    """Each worktree has a server of its own, since a project that is reused keeps its old root."""

    # Advice for a worktree that the index has changed.
    on_litter: str

    @property
    def pools(self) -> Mapping[int, Pool]:
        """By the worktree's number."""

    def begin(self, slot: Slot) -> PreflightRun: ...

    def info(self, project: str, version: str) -> ServerInfo:
        """`version` is what the server said when it was connected."""

    async def offered(self, slot: Slot, wanted: Collection[str]) -> list[ToolSpec]:
        """The tools that an agent may be given. It may leave out some that are not `wanted`."""
