"""Where a session works: a worktree that is checked before and after it, with its condition's tools."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ..errors import IsolationBreach
from ..records import Condition, Refresh, ToolResult
from ..worktrees.frozen import BASELINE_ROLE, FrozenWorktrees, Slot
from .file_tools.tools import run_file_tool
from .file_tools.view import FileView
from .index import Index
from .servers.cbm.graph_server import CbmServer
from .servers.cbm.installation import Installation
from .servers.cbm.session_daemon import session_daemon
from .servers.connection import Connection, McpServer

RunTool = Callable[[str, dict[str, Any]], Awaitable[ToolResult]]
KeepPreflight = Callable[[list[dict[str, Any]]], None]


@dataclass(frozen=True)
class Workspace:
    """The last four are `None` for a condition without a server."""

    worktree: Path
    run_tool: RunTool
    connection: Connection | None = None
    mcp_server: McpServer | None = None
    refresh: Refresh | None = None
    installation: Installation | None = None


class Workspaces:
    def __init__(self, frozen: FrozenWorktrees, indexes: Mapping[str, Index]) -> None:
        self._frozen = frozen
        self._indexes = indexes
        # Only the current worktrees' views are kept, since each holds a cache.
        self._view = lru_cache(maxsize=len(indexes) + 1)(partial(FileView, files=frozen.source.files))

    @asynccontextmanager
    async def open(
        self, condition: Condition, timeout: float, keep_preflight: KeepPreflight
    ) -> AsyncIterator[Workspace]:
        """`timeout` is for each call to the server."""
        if not condition.server:
            slot = await self._frozen.checked(BASELINE_ROLE)
            yield Workspace(slot.path, self._file_tools(slot))
        else:
            ready = await self._indexes[condition.name].fresh()
            keep_preflight(ready.preflight.calls)
            if ready.failure:
                raise ready.failure
            slot, server = ready.slot, self._indexes[condition.name].server
            pool, for_agents, installation = ready.pool, ready.pool.for_agents, None
            async with AsyncExitStack() as held:
                if isinstance(server, CbmServer) and (installation := server.installation):
                    daemon = session_daemon(server.pools[slot.number], self._frozen.scratch)
                    pool = own = await held.enter_async_context(daemon)
                    for_agents = own.with_all_tools
                # This also keeps the daemon up, which CBM's hooks need and never start.
                connection = await held.enter_async_context(pool.connection())

                def run_tool(name: str, arguments: dict[str, Any]) -> Awaitable[ToolResult]:
                    if name in condition.file_tools:
                        return self._file_tools(slot)(name, arguments)
                    return connection.call(name, arguments, timeout)

                yield Workspace(slot.path, run_tool, connection, for_agents, ready.refresh, installation)
        if fault := await self._frozen.fault(slot):
            raise IsolationBreach(f"the worktree failed its check after the session: {fault}")

    def _file_tools(self, slot: Slot) -> RunTool:
        return partial(run_file_tool, self._view(slot.path))
