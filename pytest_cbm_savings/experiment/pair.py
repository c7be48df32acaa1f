"""Runs one pair: each condition between two worktree checks, then the grading."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

from ..agents.files.tools import run_file_tool
from ..agents.files.view import View
from ..errors import InfrastructureError, IsolationBreach, describe
from ..records import UNFINISHED, Condition, Exclusion, Pair, Question, SessionRecord
from ..redaction import Redactor
from ..store.directory import run_id
from ..store.transcript import Transcript
from ..worktrees.frozen import Slot
from .bench import Bench
from .conduct import Brief, Equipment, conduct
from .marking import Marker
from .plan import GradeHook, PairKey


class PairRunner:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.redactor = Redactor()
        self.marker = Marker(bench.manifest, bench.frozen.source, bench.judge, bench.directory)
        self._questions = {question.id: question for question in bench.manifest.questions}
        self._orders = {(pair.question_id, pair.replicate): pair.order for pair in bench.manifest.pairs}
        # Only the current worktree's view is kept, since each holds a cache.
        self.view = lru_cache(maxsize=1)(partial(View, files=bench.frozen.source.files))

    async def run(self, key: PairKey, grade_hook: GradeHook | None) -> Pair:
        """The first valid attempt is the result. Asking again, as rerun plugins do, changes nothing."""
        manifest = self.bench.manifest
        earlier = list(self.bench.directory.attempts(manifest, *key))
        if earlier and not earlier[-1].excluded:
            return earlier[-1]
        attempt = len(earlier) + 1
        pair = Pair(run_id(manifest, *key, attempt), *key, attempt, self._orders[key], excluded=UNFINISHED)
        return await _Attempt(self, pair, self._questions[key[0]], grade_hook).run()


class _Attempt:
    def __init__(
        self, runner: PairRunner, pair: Pair, question: Question, grade_hook: GradeHook | None
    ) -> None:
        self._runner = runner
        self._bench = runner.bench
        self._redact: Callable[[str], str] = runner.redactor.text
        self._pair = pair
        self._question = question
        self._grade_hook = grade_hook
        # As they were given. What is stored has keys taken out.
        self._answers: dict[Condition, str] = {}

    async def run(self) -> Pair:
        self._bench.directory.write_pair(self._pair)
        running: Condition | None = None
        excluded, marker = None, self._runner.marker
        try:
            # After a failure the other side is not run: it could not be counted.
            for running in self._pair.order:
                await (self._graph() if running == "graph" else self._baseline())
            running = None
            self._require_one_model()
            self._pair = await marker.by_rule(self._pair, self._question, self._answers, self._grade_hook)
        except InfrastructureError as error:
            excluded = Exclusion(error.kind, self._redact(str(error))[:2000], running)
        except Exception as error:
            excluded = Exclusion(InfrastructureError.kind, self._redact(describe(error))[:2000], running)
        return await marker.by_judge(replace(self._pair, excluded=excluded), self._question)

    async def _baseline(self) -> None:
        slot = await self._bench.frozen.checked("baseline")
        await self._session(
            slot, Equipment("baseline", slot.path, partial(run_file_tool, self._runner.view(slot.path)))
        )

    async def _graph(self) -> None:
        graph = await self._bench.graphs.fresh()
        self._bench.directory.write_preflight(self._pair.run_id, graph.preflight.calls)
        if graph.failure:
            raise graph.failure
        if not graph.cold:
            self._pair = replace(
                self._pair,
                refresh_seconds=graph.preflight.index_seconds,
                refresh_class=graph.preflight.route.kind,
            )
        async with graph.server.connection() as connection:
            call = partial(connection.call, timeout=self._bench.manifest.budget.request_timeout)
            await self._session(
                graph.slot, Equipment("graph", graph.slot.path, call, graph.server.for_agents)
            )
            # A client with a connection of its own may answer without saying that the daemon died.
            if self._bench.manifest.agent.name == "custom" and connection.usable:
                await connection.ping()

    async def _session(self, slot: Slot, equipment: Equipment) -> None:
        path = self._bench.directory.transcript_path(self._pair.run_id, slot.condition)
        transcript = Transcript(path, self._runner.redactor)
        manifest = self._bench.manifest
        own = manifest.conditions[slot.condition]
        brief = Brief(
            self._question,
            f"{manifest.system_prompt}\n\n{own.instructions}",
            own.tools,
            manifest.budget,
            manifest.orientation,
            manifest.cbm.project if equipment.mcp_server else None,
        )
        await conduct(self._bench.agent, brief, equipment, transcript, partial(self._keep, slot.condition))
        if fault := await self._bench.frozen.fault(slot):
            raise IsolationBreach(f"the worktree failed its check after the session: {fault}")

    def _keep(self, condition: Condition, session: SessionRecord) -> None:
        self._answers[condition] = session.answer
        session = replace(
            session, answer=self._redact(session.answer), detail=self._redact(session.detail)[:2000]
        )
        self._pair = replace(self._pair, sessions=self._pair.sessions | {condition: session})
        self._bench.directory.write_pair(self._pair)
        self._bench.directory.write_answer(self._pair.run_id, condition, session.answer)

    def _require_one_model(self) -> None:
        graph, baseline = self._pair.graph.models, self._pair.baseline.models
        if graph and baseline and graph != baseline:
            raise IsolationBreach(
                f"graph was answered by {', '.join(graph)}, but baseline by {', '.join(baseline)}"
            )
