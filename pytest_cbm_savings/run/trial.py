"""Runs one pair: each condition between two worktree checks, then the grading."""

from collections.abc import Awaitable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from ..conditions.file_tools.tools import run_file_tool
from ..conditions.file_tools.view import View
from ..conditions.servers.external import rooted
from ..errors import Denied, Halted, InfrastructureError, IsolationBreach, describe
from ..records import Condition, Exclusion, Judgement, Pair, PairKey, Question, SessionRecord, ToolResult
from ..store.transcript import Transcript
from ..worktrees.frozen import Slot
from .active import Bench
from .session import Brief, Equipment, RunTool, conduct
from .grading import Marker
from .collected import GradeHook


class PairRunner:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.marker = Marker(bench.manifest, bench.frozen.source, bench.judge, bench.clerk, bench.redactor)
        self._questions = {question.id: question for question in bench.manifest.questions}
        # Only the current worktrees' views are kept, since each holds a cache.
        self.view = lru_cache(maxsize=2)(partial(View, files=bench.frozen.source.files))

    async def run(self, key: PairKey, grade_hook: GradeHook | None) -> Pair:
        """Only what the pair lacks is run, so asking again, as rerun plugins do, repeats nothing."""
        pair = self.bench.clerk.open_pair(key)
        if not pair.settled:
            pair = await _Attempt(self, pair, self._questions[key[0]], grade_hook).run()
        return self.bench.redactor.record(pair)


class _Attempt:
    def __init__(
        self, runner: PairRunner, pair: Pair, question: Question, grade_hook: GradeHook | None
    ) -> None:
        self._runner = runner
        self._bench = runner.bench
        self._clerk = runner.bench.clerk
        self._redactor = runner.bench.redactor
        self._pair = pair
        self._question = question
        self._grade_hook = grade_hook

    async def run(self) -> Pair:
        running: Condition | None = None
        excluded, marker = None, self._runner.marker
        try:
            # After a failure the other side is not run: it could not be counted.
            for running in [side for side in self._pair.order if side not in self._pair.sessions]:
                await (self._graph() if running == "graph" else self._baseline())
            running = None
            self._require_one_model()
            pair = replace(self._pair, grader_error=None)
            ungraded = [side for side, found in pair.sessions.items() if found.grade.verdict == "ungraded"]
            self._pair = await marker.by_rule(pair, self._question, ungraded, self._grade_hook)
        except Halted:
            raise
        except InfrastructureError as error:
            if isinstance(error, Denied):
                self._clerk.halt(error.stop_reason)
            excluded = Exclusion(error.kind, self._redactor.excerpt(str(error)), running)
        except Exception as error:
            excluded = Exclusion(InfrastructureError.kind, self._redactor.excerpt(describe(error)), running)
        return await marker.by_judge(replace(self._pair, excluded=excluded), self._question, self._judged())

    def _judged(self) -> list[Judgement]:
        """The passes that are paid for, the fullest set first."""
        if not (own := self._pair.judgement):
            return []
        return sorted([own, *self._clerk.judgements(self._pair.run_id)], key=lambda found: -len(found.valid))

    async def _baseline(self) -> None:
        if reused := self._clerk.earlier_baseline(self._pair):
            self._keep("baseline", reused)
            return
        self._clerk.permit()
        slot = await self._bench.frozen.checked("baseline")
        await self._session(slot, Equipment("baseline", slot.path, self._file_tools(slot)))

    def _file_tools(self, slot: Slot) -> RunTool:
        return partial(run_file_tool, self._runner.view(slot.path))

    async def _graph(self) -> None:
        self._clerk.permit()
        graph = await self._bench.graphs.fresh()
        self._clerk.write_preflight(self._pair.run_id, graph.preflight.calls)
        if graph.failure:
            raise graph.failure
        if not graph.cold:
            self._pair = replace(
                self._pair,
                refresh_seconds=graph.preflight.index_seconds,
                refresh_class=graph.preflight.route.kind,
            )
        async with graph.server.connection() as connection:
            manifest = self._bench.manifest

            def call(name: str, arguments: dict[str, Any]) -> Awaitable[ToolResult]:
                if name in manifest.conditions["graph"].file_tools:
                    return self._file_tools(graph.slot)(name, arguments)
                return connection.call(name, arguments, manifest.budget.request_timeout)

            await self._session(
                graph.slot, Equipment("graph", graph.slot.path, call, graph.server.for_agents)
            )
            # A client with a connection of its own may answer without saying that the daemon died.
            if self._bench.manifest.agent.name == "custom" and connection.usable:
                await connection.ping()

    async def _session(self, slot: Slot, equipment: Equipment) -> None:
        write = partial(self._clerk.write_line, self._pair.run_id, slot.condition)
        transcript = Transcript(write, self._redactor)
        manifest = self._bench.manifest
        own = manifest.conditions[slot.condition]
        brief = Brief(
            self._question,
            f"{manifest.system_prompt}\n\n{rooted(own.instructions, slot.path)}",
            own.tools,
            manifest.budget,
            manifest.orientation,
            manifest.cbm.project if equipment.mcp_server else None,
            graph_tools=manifest.graph_tools,
        )
        await conduct(self._bench.agent, brief, equipment, transcript, partial(self._keep, slot.condition))
        if fault := await self._bench.frozen.fault(slot):
            raise IsolationBreach(f"the worktree failed its check after the session: {fault}")

    def _keep(self, condition: Condition, session: SessionRecord) -> None:
        session = replace(session, detail=self._redactor.excerpt(session.detail))
        self._pair = replace(self._pair, sessions=self._pair.sessions | {condition: session})
        self._clerk.write_pair(self._pair)

    def _require_one_model(self) -> None:
        graph, baseline = self._pair.graph.models, self._pair.baseline.models
        if not self._pair.graph.same_model_as(self._pair.baseline):
            raise IsolationBreach(
                f"graph was answered by {', '.join(graph)}, but baseline by {', '.join(baseline)}"
            )
        if problem := self._clerk.admit_models(self._pair.models):
            raise IsolationBreach(problem)
