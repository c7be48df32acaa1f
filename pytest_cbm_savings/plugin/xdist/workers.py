"""pytest-xdist. Workers collect and run pairs. The controller prepares the run, and alone writes it."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ...errors import Halted, InfrastructureError, InputError
from ...run.active import Bench
from ...run.writer import Clerk
from ...run.collected import Plan
from ...run.scheduler import Scheduler
from ...run.scratch import scratch_parent, shared_scratch
from ...records import Manifest
from ...redaction import Redactor
from ...spec.settings import Settings
from ..configuration import usage_errors
from ..controller import Controller, client_hook
from .link import Link, serve
from ..loading import long_lived
from ..planner import Planner, implementations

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
        self._scratch = cleanup.enter_context(shared_scratch(scratch))
        self.scheduler = Scheduler(1)
        cleanup.callback(self.scheduler.close)
        self._config = config
        self._settings = settings
        self._planner = planner
        self._link = link
        self._dispatcher: Dispatcher = link.to(Dispatcher)
        self._clerk: Clerk = link.to(Clerk)
        self._bench: Bench | str | None = None

    # Before xdist's own implementation tells the controller that collection is over.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        self._dispatcher.offer(self._planner.plan)

    @property
    def bench(self) -> Bench:
        if self._bench is None:
            self._bench = self._join()
        if isinstance(self._bench, str):
            pytest.fail(self._bench, pytrace=False)
        return self._bench

    def _join(self) -> Bench | str:
        manifest, client = self._dispatcher.manifest(), client_hook(self._config)
        join = partial(
            Bench.join, self._settings, self._planner.plan, manifest, self._scratch, self._clerk, client
        )
        try:
            with long_lived():
                bench = self.scheduler.open(join)
        except (InputError, InfrastructureError) as error:
            self._clerk.halt("an xdist worker could not take part")
            return Redactor().text(str(error))
        self._link.redactor = bench.redactor
        return bench

    def show_progress(self) -> None:
        with suppress(Halted):
            self._dispatcher.show_progress()

    # Before xdist's own implementation tells the controller that this worker has written everything.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.scheduler.stop(at_once=True)


class Dispatcher:
    def __init__(self, config: pytest.Config, controller: Controller, scratch: Path, sha: str) -> None:
        if config.getoption("dist") == "each":
            raise InputError("--dist=each would run every pair several times. Use --cbm-replicates for that.")
        self._config = config
        self._controller = controller
        self._told = {"cbm_scratch": str(scratch), "cbm_sha": sha}
        self._nodes: list[Any] = []
        self._plan: Plan | None = None
        self._prepared = False

    def offer(self, plan: Plan) -> None:
        self._plan = self._plan or plan

    def show_progress(self) -> None:
        self._controller.show_progress()

    def manifest(self) -> Manifest:
        return self._controller.bench.manifest

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        if sum(map(_is_local, specs)) > MAX_WORKERS:
            raise pytest.UsageError(
                f"One CBM serves at most {MAX_WORKERS} workers. Use --cbm-jobs or a lower -n."
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        serve(channel, lambda kind: self if kind == Dispatcher.__name__ else self._controller.bench.clerk)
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
                if not self._plan:
                    raise InputError(f"The xdist worker {node.gateway.id} lacks this plugin or its settings.")
                self._require_controller_hooks(self._plan)
                self._controller.prepare(self._plan)
        except BaseException:
            for idle in self._nodes:
                idle.shutdown()
            raise

    def _require_controller_hooks(self, plan: Plan) -> None:
        here = implementations(self._config)
        for hook in ("pytest_cbm_record_usage", "pytest_cbm_run_finished"):
            for place in plan.hooks[hook]:
                if place.endswith(".py") and place not in here[hook]:
                    raise InputError(
                        f"{place}: {hook} runs on xdist's controller, which does not load this file. "
                        "Move it to the top conftest.py, or name its directory on the command line."
                    )
