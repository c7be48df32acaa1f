"""Gives this process its part: the controller prepares and concludes the run, and runners run its pairs."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..run.destination import check_destination
from ..run.open_files import reserve_open_files
from ..run.preparation import prepare
from ..run.scheduler import Scheduler
from ..run.scratch import scratch_directory
from ..posix import termination_as_interrupt
from ..spec.settings import Settings
from ..worktrees.environment import no_git_redirections
from ..worktrees.origin import open_origin
from . import PLANNER, RUNNER
from .controller import Controller
from .forking import refuse_forking
from .invocation import invocation_of
from .planner import Planner
from .runner import Runner
from .xdist.workers import Dispatcher, Worker

_ONLY_LOOKING = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


def take_role(config: pytest.Config, settings: Settings, options: Mapping[str, Any]) -> bool:
    register = config.pluginmanager.register
    planner = Planner(config, settings)
    register(planner, PLANNER)
    if any(config.getoption(name, False) for name in _ONLY_LOOKING):
        # Where no test is set up, none need be marked as skipped.
        return bool(config.getoption("collectonly"))

    refuse_forking(config, planner)
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    cleanup.enter_context(termination_as_interrupt())
    cleanup.enter_context(no_git_redirections())
    if hasattr(config, "workerinput"):
        reserve_open_files(Worker.jobs)
        worker = Worker(config, settings, planner, cleanup)
        register(worker)
        register(Runner(config, planner, worker, run_ahead=False), RUNNER)
        return True

    origin = open_origin(Path(settings.repo), settings.sha)
    check_destination(settings, origin)
    scratch = cleanup.enter_context(scratch_directory([origin.root, origin.git_dir]))
    if distributed := config.pluginmanager.has_plugin("dsession"):
        # Each worker runs one pair at a time.
        settings = replace(settings, jobs=len(config.getoption("tx")))
    reserve_open_files(settings.jobs, "--numprocesses" if distributed else "--cbm-jobs")
    scheduler = Scheduler(settings.jobs)
    cleanup.callback(scheduler.close)
    ready = partial(prepare, settings, origin, scratch, invocation_of(config, options, origin))
    controller = Controller(config, settings, planner, scheduler, ready)
    register(controller)
    if distributed:
        register(Dispatcher(config, controller, scratch, origin.info.sha))
    else:
        register(Runner(config, planner, controller, run_ahead=True), RUNNER)
    return True
