"""Shows the price of a run, and asks before it is paid. Only `cbm-savings run` loads this plugin.

It works before the controller prepares the run, so that a no leaves nothing behind and waits for no index.
"""

import textwrap
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress

import pytest

from ..agents.selection import NO_CLIENT
from ..conditions.set_up import refuse_unsuitable
from ..errors import InfrastructureError, InputError
from ..names import PLANNER
from ..records import BASELINE
from ..report.progress import opening_lines
from ..report.terminal import WIDTH, printable
from ..run.active import agents_for
from ..run.collected import Collected
from ..run.collecting import collect
from ..run.environment import RunEnvironment, open_environment
from ..run.first_requests import FirstRequest, first_request
from ..run.manifest import make_manifest
from ..run.planned_sessions import planned_sessions
from ..run.preparation import checked_questions
from ..run.price import price_lines
from .configuration import usage_errors
from .controller import Controller
from .invocation import run_command_of
from .planner import Planner


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    config = session.config
    typed = run_command_of(config)
    if typed and any(isinstance(plugin, Controller) for plugin in config.pluginmanager.get_plugins()):
        planner = config.pluginmanager.get_plugin(PLANNER)
        assert isinstance(planner, Planner)
        settings = planner.settings
        if settings.agent != "probe" or settings.judge not in (None, "none"):
            with usage_errors(), open_environment(settings) as environment:
                collected = _collected(config, planner, environment)
                lines, spends = _price(environment, collected, asks=typed.asks)
            with _at_the_terminal(config):
                print("\n".join(textwrap.fill(printable(line), WIDTH) for line in lines), flush=True)
                if spends and typed.asks and not _agrees():
                    pytest.exit("Nothing was run, and nothing was spent.", pytest.ExitCode.INTERRUPTED)
    return (yield)


def _collected(config: pytest.Config, planner: Planner, environment: RunEnvironment) -> Collected:
    if config.pluginmanager.has_plugin("dsession"):
        # xdist's controller collects nothing.
        collected = collect(config.invocation_params.args, environment.scratch)
    else:
        collected = planner.collected
    if collected.problems:
        raise InputError.listing(collected.problems)
    return collected


def _price(environment: RunEnvironment, collected: Collected, *, asks: bool) -> tuple[list[str], bool]:
    """In words, and whether any session is to be paid for."""
    settings = environment.settings
    refuse_unsuitable(settings)
    collected = checked_questions(environment, collected)
    environment.spare_words_of(collected.questions)
    lines: list[str] = []
    spends = False

    async def work() -> None:
        nonlocal spends
        agent, judge = await agents_for(environment, collected, NO_CLIENT.call)
        manifest = make_manifest(environment, collected, environment.origin.info, agent, judge)
        planned = planned_sessions(settings, manifest, environment.redactor)
        spends = bool(planned.of_the_judge or (planned.due and not manifest.probe))

        async def of_the_baseline() -> dict[str, FirstRequest]:
            """Any other needs an index. Without this one the floor is lower, but still a floor."""
            with suppress(InputError, InfrastructureError):
                return {BASELINE: await first_request(environment, manifest, manifest.baseline)}
            return {}

        lines.extend(await price_lines(settings, manifest, planned, of_the_baseline))
        if asks:
            # The run itself says who pays, but only after the answer.
            lines.extend(line.removeprefix("CBM savings: ") for line in opening_lines(manifest))

    environment.run(work)
    return [environment.redactor.text(line) for line in lines], spends


@contextmanager
def _at_the_terminal(config: pytest.Config) -> Iterator[None]:
    capture = config.pluginmanager.get_plugin("capturemanager")
    if capture:
        capture.suspend_global_capture(in_=True)
    try:
        yield
    finally:
        if capture:
            # Only this takes the input away again. Between tests, the output is not captured.
            capture.resume_global_capture()
            capture.suspend_global_capture()


def _agrees() -> bool:
    try:
        return input("Go on? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
