"""pytest-xdist. Workers collect and run pairs. The controller prepares the run, and alone writes it."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from ...errors import Halted, InfrastructureError, InputError
from ...records import Manifest
from ...redaction import Redactor
from ...run.active import ActiveRun
from ...run.collected import Collected
from ...run.environment import RunEnvironment, open_environment
from ...run.scheduler import Scheduler
from ...run.scratch import scratch_parent
from ...run.stopping import StopPolicy
from ...run.writer import RunWriter
from ...settings import Settings
from ..configuration import usage_errors
from ..controller import Controller, client_hook
from ..planner import Planner, implementations
from .link import Link, serve

# Each holds a connection, and one CBM daemon takes 64.
MAX_WORKERS = 60


def _is_local(spec: Any) -> bool:
    return bool(spec.popen and not spec.via)


class Worker:
    jobs = 1

    def __init__(
        self, config: pytest.Config, settings: Settings, planner: Planner, cleanup: ExitStack
    ) -> None:
        given: dict[str, Any] = config.workerinput  # type: ignore[attr-defined]
        scratch, link = Path(given["cbm_scratch"]), Link(given["cbm_channel"])
        if not given["cbm_local"]:
            scratch = scratch_parent([Path(settings.repo).resolve()]) / scratch.name
        self._environment = cleanup.enter_context(
            open_environment(replace(settings, jobs=self.jobs), scratch)
        )
        self.scheduler = Scheduler(self._environment)
        cleanup.callback(self.scheduler.close)
        self._config = config
        self._planner = planner
        self._link = link
        self._dispatcher: Dispatcher = link.to(Dispatcher)
        self._active: ActiveRun | str | None = None

    # Before xdist's own implementation tells the controller that collection is over.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        self._dispatcher.offer(self._planner.collected)

    @property
    def active(self) -> ActiveRun:
        if self._active is None:
            self._active = self._join()
        if isinstance(self._active, str):
            pytest.fail(self._active, pytrace=False)
        return self._active

    def _join(self) -> ActiveRun | str:
        joining = ActiveRun.join(
            self._environment,
            self._planner.collected,
            self._dispatcher.manifest(),
            self._link.to(RunWriter),
            self._link.to(StopPolicy),
            client_hook(self._config),
        )
        try:
            return self.scheduler.open(joining)
        except (InputError, InfrastructureError) as error:
            self._link.to(StopPolicy).halt("an xdist worker could not take part")
            return Redactor().text(str(error))
        finally:
            self._link.redactor = self._environment.redactor

    def show_progress(self) -> None:
        with suppress(Halted):
            self._dispatcher.show_progress()

    # Before xdist's own implementation tells the controller that this worker has written everything.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.scheduler.stop(at_once=True)


class Dispatcher:
    def __init__(self, config: pytest.Config, controller: Controller, environment: RunEnvironment) -> None:
        if config.getoption("dist") == "each":
            raise InputError("--dist=each would run every pair several times. Use --cbm-replicates for that.")
        self._config = config
        self._controller = controller
        self._told = {"cbm_scratch": str(environment.scratch), "cbm_sha": environment.origin.info.sha}
        self._nodes: list[Any] = []
        self._collected: Collected | None = None
        self._prepared = False

    def offer(self, collected: Collected) -> None:
        self._collected = self._collected or collected

    def show_progress(self) -> None:
        self._controller.show_progress()

    def manifest(self) -> Manifest:
        return self._controller.active.manifest

    def _served(self, kind: str) -> object:
        if kind == Dispatcher.__name__:
            return self
        return (
            self._controller.active.writer if kind == RunWriter.__name__ else self._controller.active.policy
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        if sum(map(_is_local, specs)) > MAX_WORKERS:
            raise pytest.UsageError(
                f"One CBM serves at most {MAX_WORKERS} workers. Use --cbm-jobs or a lower -n."
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        serve(channel, self._served)
        local = _is_local(node.gateway.spec)
        node.workerinput |= self._told | {"cbm_channel": channel, "cbm_local": local}
        self._nodes.append(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        """No test is handed out until this returns."""
        if self._prepared:
            return
        self._prepared = True
        try:
            with usage_errors():
                if not self._collected:
                    raise InputError(f"The xdist worker {node.gateway.id} lacks this plugin or its settings.")
                self._require_controller_hooks(self._collected)
                self._controller.prepare(self._collected)
        except BaseException:
            for idle in self._nodes:
                idle.shutdown()
            raise

    def _require_controller_hooks(self, collected: Collected) -> None:
        here = implementations(self._config)
        for hook in ("pytest_cbm_record_usage", "pytest_cbm_run_finished"):
            for place in collected.hooks[hook]:
                if place.endswith(".py") and place not in here[hook]:
                    raise InputError(
                        f"{place}: {hook} runs on xdist's controller, which does not load this file. "
                        "Move it to the top conftest.py, or name its directory on the command line."
                    )
