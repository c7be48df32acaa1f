"""The values of the `cbm_worktrees` and `cbm_project` fixtures. Both follow a worktree's replacement."""

from pathlib import Path

import pytest

from ..concurrency import BackgroundLoop
from ..run.active import Bench
from ..conditions.index import Graph
from ..records import GRAPH_TOOLS, ToolResult

_READING_TOOLS = (*GRAPH_TOOLS, "list_projects", "index_status", "get_graph_schema", "check_index_coverage")


class Worktrees:
    def __init__(self, bench: Bench, loop: BackgroundLoop) -> None:
        self.sha = bench.manifest.repository.sha
        self.withheld = bench.manifest.withheld
        self._frozen = bench.frozen
        self._loop = loop

    @property
    def graph(self) -> Path:
        return self._loop.run(self._frozen.current("graph")).path

    @property
    def baseline(self) -> Path:
        return self._loop.run(self._frozen.current("baseline")).path


class Project:
    def __init__(self, bench: Bench, loop: BackgroundLoop) -> None:
        self.name = bench.manifest.cbm.project
        self.version = bench.manifest.cbm.version
        self.stand_in = bench.manifest.cbm.stand_in
        self._bench = bench
        self._loop = loop
        self._graph = self._preflighted()

    @property
    def root(self) -> Path:
        return self._current().slot.path

    def call(self, tool: str, **arguments: object) -> ToolResult:
        """Query the graph, outside any session's count. `project` is filled in."""
        if tool not in _READING_TOOLS:
            raise ValueError(f"cbm_project calls only {', '.join(_READING_TOOLS)}: pairs share this index")
        return self._loop.run(self._call(self._current(), tool, {"project": self.name, **arguments}))

    async def _call(self, graph: Graph, tool: str, arguments: dict[str, object]) -> ToolResult:
        async with graph.server.connection() as connection:
            return await connection.call(tool, arguments, self._bench.manifest.budget.request_timeout)

    def _current(self) -> Graph:
        if self._graph.slot.condemned.exists():
            self._graph = self._preflighted()
        return self._graph

    def _preflighted(self) -> Graph:
        graph = self._loop.run(self._bench.graphs.fresh())
        if graph.failure:
            pytest.fail(f"{graph.failure.kind}: {graph.failure}", pytrace=False)
        return graph
