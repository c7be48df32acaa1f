"""The values of the `cbm_worktrees` and `cbm_project` fixtures.

Both are about the primary condition, and follow a worktree's replacement.
"""

from pathlib import Path

import pytest

from ..concurrency import BackgroundLoop
from ..conditions.index import ReadyIndex
from ..records import GRAPH_TOOLS, ToolResult
from ..run.active import ActiveRun
from ..worktrees.frozen import BASELINE_ROLE

_READING_TOOLS = (*GRAPH_TOOLS, "list_projects", "index_status", "get_graph_schema", "check_index_coverage")


class Worktrees:
    def __init__(self, active: ActiveRun, loop: BackgroundLoop) -> None:
        self.sha = active.manifest.repository.sha
        self.withheld = active.manifest.withheld
        self._frozen = active.environment.frozen
        self._role = active.environment.indexes[active.manifest.names[0]].role
        self._loop = loop

    @property
    def graph(self) -> Path:
        return self._loop.run(self._frozen.current(self._role)).path

    @property
    def baseline(self) -> Path:
        return self._loop.run(self._frozen.current(BASELINE_ROLE)).path


class Project:
    def __init__(self, active: ActiveRun, loop: BackgroundLoop) -> None:
        primary = active.manifest.conditions[0]
        assert primary.server
        self.name = primary.server.project
        self.version = primary.server.version
        self.stand_in = primary.is_stand_in
        self._index = active.environment.indexes[primary.name]
        self._active = active
        self._loop = loop
        self._ready = self._preflighted()

    @property
    def root(self) -> Path:
        return self._current().slot.path

    def call(self, tool: str, **arguments: object) -> ToolResult:
        """Query the graph, outside any session's count. `project` is filled in."""
        if tool not in _READING_TOOLS:
            raise ValueError(f"cbm_project calls only {', '.join(_READING_TOOLS)}: pairs share this index")
        return self._loop.run(self._call(self._current(), tool, {"project": self.name, **arguments}))

    async def _call(self, ready: ReadyIndex, tool: str, arguments: dict[str, object]) -> ToolResult:
        async with ready.pool.connection() as connection:
            return await connection.call(
                tool, arguments, self._active.manifest.settings.budget.request_timeout
            )

    def _current(self) -> ReadyIndex:
        if self._ready.slot.condemned.exists():
            self._ready = self._preflighted()
        return self._ready

    def _preflighted(self) -> ReadyIndex:
        ready = self._loop.run(self._index.fresh())
        if ready.failure:
            pytest.fail(f"{ready.failure.kind}: {ready.failure}", pytrace=False)
        return ready
