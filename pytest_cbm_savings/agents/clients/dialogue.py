"""Puts one session's prompts to a client, and holds it to the budget while it works."""

import time
from collections.abc import Iterable
from pathlib import Path

from ...errors import ApiFailure, BudgetSpent, ClientFailure, ContextOverflow, DeadServer
from ...redaction import Redactor
from ..prices import Prices
from ..session import AgentSession
from .bridge import Bridge
from .launchers.client import Client
from .logs.failures import BadLogin, UsageLimit, api_error
from .process import ClientProcess, SideLogs

_POLL = 0.1
_TO_REPORT = 3
_TO_EXIT = 10


class Dialogue:
    def __init__(
        self, client: Client, session: AgentSession, place: Path, bridge: Bridge | None, prices: Prices
    ) -> None:
        self._prices = prices
        self.log = client.reader(client.version)
        self.started_at = self.asked_at = time.perf_counter()
        self._heard_at = time.monotonic()
        self._client = client
        self._session = session
        self._place = place
        self._bridge = bridge
        self._redact = client.login.redact
        (place / "system.md").write_text(session.system_prompt, encoding="utf-8", errors="replace")
        environment = client.environment_in(place, session.worktree)
        self._launch = client.launch(session, place, bridge.command if bridge else None)
        self._environment = environment | dict(self._launch.environment)
        self._side_logs = SideLogs(place, self._launch.side_logs)
        self._process: ClientProcess | None = None
        self._prompts = 0
        self._reported = 0
        self._listings_before = 0

    async def ask(self, prompt: str, *, last: bool) -> str:
        client, log = self._client, self.log
        self._session.log("user", text=prompt)
        self.asked_at = time.perf_counter()
        self._prompts += 1
        process = self._process = self._process or await self._start()
        ends = last or not client.stays_running
        process.send(client.message(prompt), last=ends)
        await self._watch(process)
        if ends or process.status is not None:
            await self._end(interrupt=False)
        if not self._answered:
            raise self._no_answer(process)
        if isinstance(error := log.turn.error, ApiFailure):
            raise self._explained(error)
        self._check(replied=True)
        if error:
            raise error
        return log.turn.answer

    async def rule_out_a_stall(self) -> None:
        """Time is up. That is the session's own doing only if the request under way gets a reply."""
        if not self.replied:
            raise ApiFailure(
                f"{self.log.client} hung, or its request stalled: no reply within session-timeout"
            )
        process = self._process
        while process and not (self._answered or self.log.trouble):
            if process.status is not None:
                raise self._no_answer(process)
            await process.news(_POLL)
            if self._read(process):
                break
            self._refuse_to_wait_longer()
        if self._answered and isinstance(error := self.log.turn.error, ApiFailure):
            raise self._explained(error)
        if self.log.trouble and isinstance(error := api_error(self.log.trouble), ApiFailure):
            raise self._explained(error)

    def _explained(self, error: ApiFailure) -> ApiFailure:
        advice = f" {self._client.how_to_log_in}" if isinstance(error, BadLogin) else ""
        return type(error)(f"{self.log.client}: {error}{advice}")

    async def close(self) -> None:
        if self._process:
            self.log.stopped = True
            await self._end(interrupt=True)

    @property
    def _answered(self) -> bool:
        return len(self.log.turns) >= self._prompts and self.log.turn.ended

    @property
    def replied(self) -> bool:
        """Whether the model has said anything since the last prompt."""
        turns = self.log.turns[self._prompts - 1 :]
        return any(turn.requests or turn.calls or turn.answered_by for turn in turns)

    async def _start(self) -> ClientProcess:
        resuming = self._client.resuming(self.log.session_id) if self.log.session_id else ()
        command = [self._client.path, *self._launch.arguments, *resuming]
        self._session.log("client_started", command=command)
        self._listings_before = self._bridge.listings if self._bridge else 0
        return await ClientProcess.start(command, self._environment, self._session.worktree, self._place)

    async def _watch(self, process: ClientProcess) -> None:
        limit = self._session.budget.request_timeout
        # The clock has been put back for all time that was lost before this.
        settled = self._heard_at = time.monotonic()
        while process.status is None:
            await process.news(_POLL)
            now, was_in_trouble = time.monotonic(), self.log.trouble
            spoke = self._read(process)
            if was_in_trouble or self.log.trouble:
                self._session.extend_deadline(now - settled)
                settled = now
            if spoke and not self.log.trouble:
                settled = self._heard_at = now
            if self._answered and (self._client.stays_running or now - self._heard_at > limit):
                return
            self._check(self.replied)
            if not self._answered:
                self._refuse_to_wait_longer()

    def _refuse_to_wait_longer(self) -> None:
        client, trouble, limit = self.log.client, self.log.trouble, self._session.budget.request_timeout
        failure = api_error(trouble) if trouble else None
        if isinstance(failure, UsageLimit):
            raise self._explained(failure)
        if time.monotonic() - self._heard_at <= limit:
            return
        if isinstance(failure, ContextOverflow):
            raise failure
        if trouble:
            raise ApiFailure(f"{client} tried again for {limit:g} s: {trouble}")
        raise ApiFailure(f"{client} hung, or its request stalled: silent for request-timeout = {limit:g} s")

    def _read(self, process: ClientProcess) -> bool:
        for line in process.new_error_lines():
            self.log.take_stderr(self._redact(line))
        printed = self._feed((line, "") for line in process.new_lines())
        return self._feed(self._side_logs.new_lines()) or printed

    def _feed(self, lines: Iterable[tuple[str, str]]) -> bool:
        events = [event for line, source in lines if (event := self.log.feed(self._redact(line), source))]
        for event in filter(self.log.worth_keeping, events):
            self._session.log("client", data=event)
        self.report_requests()
        return bool(events)

    def report_requests(self) -> None:
        """As they come, so that a session that is killed has its spending on record."""
        for request in self.log.requests[self._reported :]:
            self._session.add_step(self._prices.priced(request.usage, request.model), model=request.model)
            self._reported += 1

    def _check(self, replied: bool) -> None:
        log, budget, bridge = self.log, self._session.budget, self._bridge
        offered = self._client.graph_offered(log, self._session)
        if bridge and bridge.failure:
            raise bridge.failure
        if bridge and replied and not offered and bridge.listings == self._listings_before:
            raise DeadServer(f"{log.client} went on without fetching the graph's tools")
        if len(log.requests) > budget.max_turns:
            raise BudgetSpent(f"no answer within max-turns = {budget.max_turns}")
        if log.token_count > budget.max_tokens:
            raise BudgetSpent(f"the session passed max-tokens = {budget.max_tokens}")
        if budget.context_limit and log.longest_request > budget.context_limit:
            raise ContextOverflow(f"a request passed context-limit = {budget.context_limit}")

    async def _end(self, *, interrupt: bool) -> None:
        process = self._process
        assert process
        await process.end(_TO_REPORT if interrupt else _TO_EXIT, interrupt=interrupt)
        self._process = None
        if errors := self._redact(process.errors).strip():
            self._session.log("client_stderr", text=errors)
        self._read(process)
        self.log.exited(process.status)
        self.log.end_of_output()

    def _no_answer(self, process: ClientProcess) -> Exception:
        self._check(self.replied)
        said = " ".join(Redactor().text(self._redact(process.errors)).split())[-600:]
        what = "is cut short" if self.log.turns else "has no session in a known shape"
        dead = self._bridge and self._bridge.listings == self._listings_before and "MCP" in said
        problem = f"the output of {self.log.client} {what}; it exited with status {process.status}"
        return (DeadServer if dead else ClientFailure)(f"{problem}. It said: {said}" if said else problem)
