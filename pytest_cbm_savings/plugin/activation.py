"""Gives this process its part: the controller prepares and concludes the run, and runners run its trials."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from ..errors import InputError
from ..names import PLANNER, RUNNER
from ..run.destination import check_destination
from ..run.environment import open_environment
from ..run.preparation import prepare
from ..run.scheduler import Scheduler
from ..settings import Settings
from .configuration import usage_errors
from .controller import Controller
from .forking import refuse_forking
from .invocation import invocation_of
from .planner import Planner
from .runner import Runner
from .subsets import picked_by_outcome
from .xdist.workers import Dispatcher, Worker

_ONLY_LOOKING = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


def activate(config: pytest.Config, settings: Settings, options: Mapping[str, Any]) -> bool:
    """Whether questions will be measured."""
    planner = Planner(config, settings)
    config.pluginmanager.register(planner, PLANNER)
    if any(config.getoption(name, False) for name in _ONLY_LOOKING):
        # Where no test is set up, none need be marked as skipped.
        return bool(config.getoption("collectonly"))
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    with usage_errors():
        refuse_forking(config, planner)
        if settings.until_settled:
            _refuse_unsound_looks(config, settings)
        if hasattr(config, "workerinput"):
            worker = Worker(config, settings, planner, cleanup)
            config.pluginmanager.register(worker)
            config.pluginmanager.register(Runner(config, planner, worker, run_ahead=False), RUNNER)
        else:
            _register_controller(config, settings, options, planner, cleanup)
    return True


def _refuse_unsound_looks(config: pytest.Config, settings: Settings) -> None:
    """A look needs a random sample of the questions, all ended, and nothing begun beyond it."""
    lead = f"{settings.places['until-settled']}: until-settled cannot be kept"
    if settings.shard:
        raise InputError(f"{lead} with shards, since none sees the others' results. Leave one of them out.")
    if config.pluginmanager.has_plugin("dsession"):
        raise InputError(f"{lead} with xdist, whose workers do not wait for a look. Use --cbm-jobs instead.")
    if option := picked_by_outcome(config):
        raise InputError(
            f"{lead} with {option}, which picks questions by earlier outcomes. Use --cbm-resume."
        )


def _register_controller(
    config: pytest.Config,
    settings: Settings,
    options: Mapping[str, Any],
    planner: Planner,
    cleanup: ExitStack,
) -> None:
    if distributed := config.pluginmanager.has_plugin("dsession"):
        # Each worker runs one session at a time.
        settings = replace(settings, jobs=len(config.getoption("tx")))
    environment = cleanup.enter_context(open_environment(settings))
    check_destination(settings, environment.origin)
    holding_the_directory = cleanup.enter_context(ExitStack())
    scheduler = Scheduler(environment)
    cleanup.callback(scheduler.close)
    invocation = invocation_of(config, options, environment.origin)
    controller = Controller(
        config, settings, planner, scheduler, partial(prepare, environment, invocation, holding_the_directory)
    )
    config.pluginmanager.register(controller)
    if distributed:
        config.pluginmanager.register(Dispatcher(config, controller, environment))
    else:
        config.pluginmanager.register(Runner(config, planner, controller, run_ahead=True), RUNNER)
