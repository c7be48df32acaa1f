"""Checks each thing that a run needs on its own, so that one fault does not hide the next."""

import asyncio
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..conditions.instructions import OWN_FILE_TOOLS
from ..agents.loop import LoopAgent
from ..agents.protocol import Agent
from ..agents.selection import ClientHook, select_agent
from ..errors import InfrastructureError, InputError
from ..options import WITHOUT_CONFIGURATION, as_arguments
from ..posix import termination_as_interrupt
from ..records import DIMENSIONS
from ..redaction import Redactor
from ..spec.ground_truth import ground_truth_problems
from ..spec.settings import Settings
from ..store.files import read_record
from ..worktrees.environment import no_git_redirections
from ..worktrees.frozen import FrozenWorktrees
from ..worktrees.origin import open_origin
from ..conditions.index import GraphSupply
from .judge import Judge
from .collected import PLAN_VARIABLE, Plan
from .preparation import freeze, frozen_for, hopeless, offer_of
from ..conditions.servers.cbm.graph_server import provider_for
from .scratch import scratch_directory
from ..conditions.set_up import graph_condition, refuse_unsuitable


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "FAULT", "skipped"]
    subject: str
    text: str


@dataclass(frozen=True)
class Asked:
    """Our options, and pytest's `arguments`. Without any, it collects the question `files`."""

    options: dict[str, Any]
    arguments: Sequence[str]
    files: Sequence[str]


def examine(
    load: Callable[[], Settings],
    asked: Asked,
    show: Callable[[Finding], None],
) -> None:
    with termination_as_interrupt(), no_git_redirections():
        asyncio.run(_Examination(show).run(load, asked))


class _Examination:
    def __init__(self, show: Callable[[Finding], None]) -> None:
        self._show = show

    @contextmanager
    def _check(self, subject: str) -> Iterator[Callable[[str], None]]:
        try:
            yield lambda text: self._show(Finding("ok", subject, text))
        except (InputError, InfrastructureError) as error:
            self._show(Finding("FAULT", subject, str(error)))

    def _skip(self, needed: str, *subjects: str) -> None:
        for subject in subjects:
            self._show(Finding("skipped", subject, f"Mend {needed} first."))

    async def run(self, load: Callable[[], Settings], asked: Asked) -> None:
        settings = frozen = plan = None
        with self._check("settings") as ok:
            settings = load()
            refuse_unsuitable(settings)
            ok(f"Gates: {', '.join(settings.gates) or 'none'}.")
        if not settings:
            self._skip("the settings", "git", "graph", "questions", "agent")
            return
        async with AsyncExitStack() as cleanup:
            with self._check("git") as ok:
                frozen = _frozen(settings, cleanup)
                await freeze(frozen)
                files = f"{len(frozen.source.files):,} files, and {len(frozen.withheld):,} withheld"
                ok(f"{frozen.name} at {frozen.repository.sha[:7]} checks out clean, with {files}.")
            if not frozen:
                self._skip("git", "graph", "questions", "agent")
                return
            with self._check("graph") as ok:
                ok(await _graph(settings, frozen, cleanup))
            with self._check("questions") as ok:
                plan, note = _found(settings, asked, frozen.scratch)
                problems = plan.problems or [
                    *ground_truth_problems(plan.declared, frozen),
                    *hopeless(settings, plan),
                ]
                if problems:
                    raise InputError.listing(problems)
                ok(_described(plan) + note)
            hook = ClientHook(lambda _: None, plan.hooks["pytest_cbm_run_session"] if plan else ())
            with self._check("agent") as ok:
                agent = select_agent(settings, hook, frozen)
                cleanup.push_async_callback(agent.close)
                ok(await _reached(agent))
            with self._check("judge") as ok:
                if judge := await Judge.hire(settings, hook, frozen, Redactor(), cleanup):
                    ok(await _reached(judge.agent))


def _frozen(settings: Settings, cleanup: AsyncExitStack) -> FrozenWorktrees:
    origin = open_origin(Path(settings.repo), settings.sha)
    scratch = cleanup.enter_context(scratch_directory([origin.root, origin.git_dir]))
    return frozen_for(settings, origin, scratch, cleanup)


async def _graph(settings: Settings, frozen: FrozenWorktrees, cleanup: AsyncExitStack) -> str:
    provider = provider_for(settings, frozen)
    graphs = GraphSupply(provider, frozen, lambda _: None)
    cleanup.push_async_callback(graphs.close)
    cbm, offered = await offer_of(provider, graphs)
    graph_condition(settings, cbm.project, offered, OWN_FILE_TOOLS)
    name = cbm.server or ("The stand-in" if cbm.stand_in else "CBM")
    if not (server := settings.server):
        return f"{name} {cbm.version} indexed the commit and passed the preflight."
    checked = "passed its check" if server.check else "has no `check`, so nothing shows that it has an index"
    return f"{name} {cbm.version} offers its tools, and {checked}."


def _found(settings: Settings, asked: Asked, scratch: Path) -> tuple[Plan, str]:
    """With a note, if only the way that `init` prints would collect them."""
    if asked.arguments or not asked.files:
        return _collected(settings, asked.options, asked.arguments, scratch), ""
    try:
        return _collected(settings, asked.options, asked.files, scratch), ""
    except InputError as error:
        flags = [*WITHOUT_CONFIGURATION, *asked.files]
        note = f"\nThat is with `pytest {shlex.join(flags)}`. Without those options:\n{error}"
        return _collected(settings, asked.options, flags, scratch), note


def _collected(settings: Settings, options: dict[str, Any], arguments: Sequence[str], scratch: Path) -> Plan:
    """By pytest itself, since markers and hooks declare questions and clients too."""
    only_looking = ["--collect-only", "-q", "-o", f"cache_dir={scratch}/cache"]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            *arguments,
            *only_looking,
            *as_arguments(options | {"sha": settings.sha}),
        ],
        env=os.environ | {PLAN_VARIABLE: str(path := scratch / "plan.json")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if not path.exists():
        said = "\n".join((done.stderr or done.stdout).strip().splitlines()[-8:])
        raise InputError(f"pytest did not get as far as the questions.\n{said}")
    return read_record(path, Plan)


def _described(plan: Plan) -> str:
    covered = {entry.question.dimension for entry in plan.declared}
    lacking = ", ".join(name for name in DIMENSIONS if name not in covered)
    text = f"{len(plan.declared):,} apply, in {len(plan.pairs):,} pairs, and agree with the source."
    return text + f" Not covered: {lacking}." * bool(lacking)


async def _reached(agent: Agent) -> str:
    note = (
        await agent.model.check() if isinstance(agent, LoopAgent) else "Only a session can prove its login."
    )
    pays = f" It is paid for by {agent.info.credential}." if agent.info.credential else ""
    return f"{agent.info.spec} ({agent.info.client}).{pays} {note}"
