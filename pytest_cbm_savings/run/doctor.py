"""Checks each thing that a run needs on its own, so that one fault does not hide the next."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from ..agents.loop import LoopAgent
from ..agents.protocol import Agent
from ..agents.selection import ClientHook
from ..conditions.instructions import OWN_FILE_TOOLS
from ..conditions.set_up import make_condition, refuse_unsuitable
from ..errors import ApiFailure, ClientFailure, InfrastructureError, InputError, some
from ..records import DIMENSIONS, Manifest
from ..settings import Settings, SetUp
from ..spec.servers import external_server
from .collected import Collected
from .environment import RunEnvironment, open_environment
from .first_requests import FirstRequest, first_request
from .fixed_tokens import fixed_tokens
from .judge import Judge
from .manifest import make_manifest
from .planned_sessions import planned_sessions
from .preparation import checked_questions
from .price import price_lines


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "FAULT", "skipped"]
    subject: str
    text: str


@dataclass(frozen=True)
class Found:
    """What pytest collected, with a note if it took more than plain `pytest`."""

    collected: Collected
    note: str = ""


# It may still have more files withheld.
FindQuestions = Callable[[RunEnvironment], Found]


class Doctor:
    def __init__(self, show: Callable[[Finding], None]) -> None:
        self._show = show
        self._faulty: list[str] = []

    @contextmanager
    def _check(self, subject: str) -> Iterator[Callable[[str], None]]:
        try:
            yield lambda text: self._show(Finding("ok", subject, text))
        except (InputError, InfrastructureError) as error:
            self._faulty.append(subject)
            self._show(Finding("FAULT", subject, str(error)))

    def _skip(self, needed: str, *subjects: str) -> None:
        for subject in subjects:
            self._show(Finding("skipped", subject, f"Mend {needed} first."))

    def check(self, load: Callable[[], Settings], find: FindQuestions) -> None:
        settings = environment = None
        with self._check("settings") as ok:
            settings = load()
            refuse_unsuitable(settings)
            ok(f"Gates: {', '.join(settings.gates) or 'none'}.")
        if not settings:
            self._skip("the settings", "git", "graph", "questions", "agent", "price")
            return
        with ExitStack() as cleanup:
            with self._check("git"):
                opened = cleanup.enter_context(open_environment(settings))
                found = _found_or_fault(find, opened)
                # Asking for them is what finds a commit that cannot be frozen.
                environment = opened if opened.frozen else None
            if environment:
                environment.run(partial(self._check_in, environment, found))
            else:
                self._skip("git", "graph", "questions", "agent", "price")

    async def _check_in(self, environment: RunEnvironment, found: Found | InputError) -> None:
        settings, frozen = environment.settings, environment.frozen
        with self._check("git") as ok:
            await environment.check_out()
            files = f"{len(frozen.source.files):,} files, and {len(frozen.withheld):,} withheld"
            ok(f"{frozen.name} at {frozen.repository.sha[:7]} checks out clean, with {files}.")
        for set_up in settings.conditions:
            with self._check(set_up.name) as ok:
                ok(await _served(environment, set_up))
        clients: tuple[str, ...] = ()
        with self._check("questions") as ok:
            if isinstance(found, InputError):
                raise found
            clients = found.collected.hooks["pytest_cbm_run_session"]
            if found.collected.problems:
                raise InputError.listing(found.collected.problems)
            collected = checked_questions(environment, found.collected)
            ok(_described(collected) + found.note)
        hook = ClientHook(lambda _: None, clients)
        with self._check("agent") as ok:
            agent = environment.agent(hook)
            ok(await _reached(agent))
        with self._check("judge") as ok:
            if judge := await environment.judge(hook):
                ok(await _reached(judge.agent))
        if self._faulty:
            self._skip(some(self._faulty), "price")
        else:
            await self._price(environment, collected, agent, judge)

    async def _price(
        self, environment: RunEnvironment, collected: Collected, agent: Agent, judge: Judge | None
    ) -> None:
        settings = environment.settings
        with self._check("price") as ok:
            environment.spare_words_of(collected.questions)
            conditions = [
                await make_condition(settings, set_up, environment.indexes[set_up.name], agent.baseline)
                for set_up in settings.conditions
            ]
            manifest = make_manifest(environment, collected, environment.origin.info, agent, judge)
            manifest = replace(manifest, conditions=tuple(conditions))
            requests = await self._first_requests(environment, manifest)

            async def known() -> dict[str, FirstRequest]:
                return requests

            planned = planned_sessions(settings, manifest, environment.redactor)
            ok("\n".join(await price_lines(settings, manifest, planned, known)))

    async def _first_requests(
        self, environment: RunEnvironment, manifest: Manifest
    ) -> dict[str, FirstRequest]:
        requests: dict[str, FirstRequest] = {}
        with self._check("request") as ok:
            try:
                for condition in (manifest.baseline, *manifest.conditions):
                    requests[condition.name] = await first_request(environment, manifest, condition)
            except (InputError, ClientFailure, ApiFailure) as error:
                if requests:
                    raise
                # A client that cannot even start here may only lack its own home, which a run gives it.
                self._show(Finding("skipped", "request", f"The first request is not known. {error}"))
            else:
                ok("\n".join(fixed_tokens(manifest.agent, requests, environment.settings.tokenizer)))
        return requests


def _found_or_fault(find: FindQuestions, environment: RunEnvironment) -> Found | InputError:
    """They are looked for before the commit is frozen, but a fault is shown in its turn."""
    try:
        return find(environment)
    except InputError as error:
        return error


async def _served(environment: RunEnvironment, set_up: SetUp) -> str:
    settings = environment.settings
    condition = await make_condition(settings, set_up, environment.indexes[set_up.name], OWN_FILE_TOOLS)
    server = condition.server
    assert server
    if table := external_server(settings, set_up):
        checked = (
            "passed its check" if table.check else "has no `check`, so nothing shows that it has an index"
        )
        return f"{server.name} {server.version} offers its tools, and {checked}."
    name = "The stand-in" if condition.is_stand_in else "CBM"
    left_out = f" It left out {some(server.coverage.left_out)}." if server.coverage.left_out else ""
    return f"{name} {server.version} indexed the commit and passed the preflight.{left_out}"


def _described(collected: Collected) -> str:
    covered = {entry.question.dimension for entry in collected.declared}
    lacking = ", ".join(name for name in DIMENSIONS if name not in covered)
    text = (
        f"{len(collected.declared):,} apply, in {len(collected.trials):,} pairs, and agree with the source."
    )
    if collected.lapsed:
        text += f" Lapsed, until `cbm-savings init --refresh` replaces them: {some(list(collected.lapsed))}."
    return f"{text} Not covered: {lacking}." if lacking else text


async def _reached(agent: Agent) -> str:
    note = (
        await agent.model.check() if isinstance(agent, LoopAgent) else "Only a session can prove its login."
    )
    pays = f" It is paid for by {agent.info.credential}." if agent.info.credential else ""
    return f"{agent.info.spec} ({agent.info.client}).{pays} {note}"
