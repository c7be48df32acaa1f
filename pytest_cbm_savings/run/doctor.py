"""Checks each thing that a run needs on its own, so that one fault does not hide the next."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ..agents.loop import LoopAgent
from ..agents.protocol import Agent
from ..agents.selection import ClientHook
from ..conditions.instructions import OWN_FILE_TOOLS
from ..conditions.set_up import make_condition, refuse_unsuitable
from ..errors import InfrastructureError, InputError, some
from ..options import WITHOUT_CONFIGURATION, as_arguments
from ..records import DIMENSIONS
from ..settings import Settings, SetUp
from ..spec.servers import external_server
from ..store.files import read_record
from .collected import PLAN_VARIABLE, Collected
from .environment import RunEnvironment, open_environment
from .preparation import checked_questions


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "FAULT", "skipped"]
    subject: str
    text: str


@dataclass(frozen=True)
class Asked:
    """Our options, and pytest's `arguments`. Without any, it collects what `find_files` gives."""

    options: dict[str, Any]
    arguments: Sequence[str]
    find_files: Callable[[Settings], Sequence[Path]]


class Doctor:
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

    def check(self, load: Callable[[], Settings], asked: Asked) -> None:
        settings = environment = None
        with self._check("settings") as ok:
            settings = load()
            refuse_unsuitable(settings)
            ok(f"Gates: {', '.join(settings.gates) or 'none'}.")
        if not settings:
            self._skip("the settings", "git", "graph", "questions", "agent")
            return
        with ExitStack() as cleanup:
            with self._check("git"):
                opened = cleanup.enter_context(open_environment(settings))
                # Asking for them is what finds a commit that cannot be frozen.
                environment = opened if opened.frozen else None
            if environment:
                environment.run(partial(self._check_in, environment, asked))
            else:
                self._skip("git", "graph", "questions", "agent")

    async def _check_in(self, environment: RunEnvironment, asked: Asked) -> None:
        settings, frozen, collected = environment.settings, environment.frozen, None
        with self._check("git") as ok:
            await environment.check_out()
            files = f"{len(frozen.source.files):,} files, and {len(frozen.withheld):,} withheld"
            ok(f"{frozen.name} at {frozen.repository.sha[:7]} checks out clean, with {files}.")
        for set_up in settings.conditions:
            with self._check(set_up.name) as ok:
                ok(await _served(environment, set_up))
        with self._check("questions") as ok:
            collected, note = _found(settings, asked, frozen.scratch)
            if collected.problems:
                raise InputError.listing(collected.problems)
            ok(_described(checked_questions(environment, collected)) + note)
        hook = ClientHook(lambda _: None, collected.hooks["pytest_cbm_run_session"] if collected else ())
        with self._check("agent") as ok:
            ok(await _reached(environment.agent(hook)))
        with self._check("judge") as ok:
            if judge := await environment.judge(hook):
                ok(await _reached(judge.agent))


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


def _found(settings: Settings, asked: Asked, scratch: Path) -> tuple[Collected, str]:
    """With a note, if only `cbm-savings run` would collect them."""
    files = [] if asked.arguments else [os.path.relpath(path) for path in asked.find_files(settings)]
    if not files:
        return _collected(settings, asked.options, asked.arguments, scratch), ""
    try:
        return _collected(settings, asked.options, files, scratch), ""
    except InputError as error:
        flags = [*WITHOUT_CONFIGURATION, *files]
        note = f"\nThat is with `cbm-savings run`. With plain `pytest`:\n{error}"
        return _collected(settings, asked.options, flags, scratch), note


def _collected(
    settings: Settings, options: dict[str, Any], arguments: Sequence[str], scratch: Path
) -> Collected:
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
    return read_record(path, Collected)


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
