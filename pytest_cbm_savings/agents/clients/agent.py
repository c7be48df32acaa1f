"""A coding agent as the measured agent: one session in a directory of its own, counted and audited."""

import asyncio
import math
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ...conditions.instructions import for_files, listed
from ...errors import ClientFailure, DeadServer, InfrastructureError, InputError
from ...records import AgentInfo, Condition, ToolSpec
from ...records.usage import LOADING
from ...redaction import public_url
from ...settings import Settings
from ...worktrees.frozen import FrozenWorktrees
from ..prices import LIBRARY, Prices
from ..session import REFUSED, AgentSession
from .audit import Audit
from .bridge import Bridge
from .checkout import Checkout
from .costs import priced_parts
from .dialogue import Dialogue
from .installed.stock import StockClient, stock_client
from .launchers.client import Client
from .logs.log import excerpt
from .server_programs import server_programs
from .withheld import Withheld


class ClientAgent:
    def __init__(self, client: Client, settings: Settings, frozen: FrozenWorktrees) -> None:
        self._checkout = Checkout.find(Path(settings.repo), frozen.scratch)
        if settings.profile == "installed":
            client = stock_client(client, settings, frozen, self._checkout)
        self._stock = client if isinstance(client, StockClient) else None
        try:
            client.prepare(frozen.scratch, self._checkout)
        except (AttributeError, TypeError) as error:
            raise InputError(
                f"{client.reader.title}'s own settings have an unknown shape: {error}"
            ) from error
        self._client = client
        self._scratch = frozen.scratch
        self._withheld = Withheld(frozen)
        self._server_programs = server_programs(settings)
        model = (client.model or "").split("/", 1)[-1]
        self._prices = Prices(settings.prices, model, client.endpoint, chosen_as=client.model)
        self.info = AgentInfo(
            name=client.name,
            model=client.model,
            client=f"{client.reader.title} {client.version}",
            endpoint=client.endpoint and public_url(client.endpoint),
            request_options=client.options,
            price_source=f"the client's own figure where it has one, else the list prices in {LIBRARY}",
            prices=settings.prices,
            caveats=client.caveats,
            changes=client.changes,
            credential=client.credential,
        )
        files = client.tools.files
        named = listed(files) if files else "shell commands such as rg and sed"
        own = f"{client.reader.title}'s own tool"
        tools = tuple(ToolSpec(name, own, {}) for name in files or client.tools.shell)
        # A stock client is told nothing, and chooses its own tools.
        self.baseline = (
            Condition.baseline("", ()) if self._stock else Condition.baseline(for_files(named), tools)
        )

    async def run(self, session: AgentSession) -> str:
        renewal = self._client.login.renewal
        async with renewal.one_at_a_time(session) if renewal else nullcontext():
            return await self._run_in_own_directory(session)

    async def _run_in_own_directory(self, session: AgentSession) -> str:
        with _directory(self._scratch) as place, self._client.login.linked_into(place):
            # A stock client starts CBM by itself, as its installer has told it to.
            bridged = session.has_graph and not self._stock
            async with Bridge(session, place, self._checkout) if bridged else nullcontext() as bridge:
                return await self._converse(
                    Dialogue(self._client, session, place, bridge, self._prices), session, place, bridge
                )

    async def _converse(
        self, dialogue: Dialogue, session: AgentSession, place: Path, bridge: Bridge | None
    ) -> str:
        sound = True
        try:
            return await self._ask(dialogue, session)
        except InfrastructureError:
            sound = False
            raise
        finally:
            # A deadline that passed while the client stops would hide why it was stopped, and lose its usage.
            session.extend_deadline(math.inf)
            try:
                await dialogue.close()
                self._record(dialogue, session, place)
                if sound and self._stock:
                    self._stock.verify(dialogue.log, session)
                elif sound:
                    await self._audit(dialogue, session, place, bridge)
                if sound:
                    self._client.refuse_hidden_failure(dialogue.log, place)
            except InfrastructureError as error:
                # The first failure is the cause.
                if sound:
                    session.fail(error)

    async def _ask(self, dialogue: Dialogue, session: AgentSession) -> str:
        try:
            if session.orientation:
                await dialogue.ask(session.orientation, last=False)
            return await dialogue.ask(session.question, last=True)
        except asyncio.CancelledError:
            if session.timed_out:
                await dialogue.rule_out_a_stall()
            raise

    def _record(self, dialogue: Dialogue, session: AgentSession, place: Path) -> None:
        log, tools = dialogue.log, self._client.tools
        log.finish()
        self._client.complete(log, place)
        dialogue.report_requests()
        for step, request in enumerate(log.requests):
            session.place_step(step, thread=request.thread, hooks=sum(map(len, request.hook_texts)))
            # The logs do not show which of a reply's scripts made an inner call.
            for call in [inner for outer in request.calls for inner in outer.inner] or request.calls:
                name = REFUSED if call.status == "refused" else call.name.removeprefix(tools.graph_prefix)
                loaded = self._stock.loaded_by(call, session) if self._stock else None
                session.record_result(LOADING if loaded else name, loaded or call.output, step)
        for turn in log.turns:
            for call in turn.calls:
                graph = call.name.startswith(tools.graph_prefix)
                refused = call.status not in (("ran", "failed") if graph else ("ran",))
                session.count_call(call.name, call.arguments, refused=refused, graph=graph)
                if self._stock and graph and call.status == "failed":
                    session.count_graph_error()
            for model in turn.answered_by or filter(None, turn.totals or ()):
                session.record_model(model)
        if not log.turns:
            return
        for window, usage in log.windows(lambda turn: priced_parts(turn, self._prices)).items():
            if window == "answering" and not session.orientation:
                continue
            # A wait for another session to refresh the login is not this session's time.
            began = dialogue.asked_at if window == "answering" else dialogue.started_at
            usage = replace(usage, wall_time_ms=round(1000 * (time.perf_counter() - began)))
            session.record_usage(window, usage)

    async def _audit(
        self, dialogue: Dialogue, session: AgentSession, place: Path, bridge: Bridge | None
    ) -> None:
        log, tools = dialogue.log, self._client.tools
        calls = [call for turn in log.turns for call in turn.calls]
        audit = Audit(tools, session, place, self._withheld, self._server_programs)
        await asyncio.to_thread(audit.check, calls)
        if not all(turn.every_call for turn in log.turns):
            raise ClientFailure(f"{log.client} did not show every call, so the session cannot be audited")
        graph = [call for call in calls if call.name in audit.graph_tools]
        if bridge and graph and all(call.status == "refused" for call in graph):
            raise DeadServer(f"{log.client} refused every call to the graph: {excerpt(graph[0].output)}")
        if bridge and bridge.calls > len(graph) and not log.stopped:
            raise ClientFailure(
                f"{log.client} shows {len(graph)} calls to the graph, but made {bridge.calls}"
            )

    async def close(self) -> None:
        pass


@contextmanager
def _directory(scratch: Path) -> Iterator[Path]:
    # Clients tell the model this path. Random digits cost the same tokens in every session.
    place = scratch / f"s{secrets.randbelow(10**12):012}"
    place.mkdir(mode=0o700)
    try:
        yield place
    finally:
        shutil.rmtree(place, ignore_errors=True)
