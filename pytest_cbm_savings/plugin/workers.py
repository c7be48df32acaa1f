"""pytest-xdist. Workers collect and run pairs; the controller prepares the run from a worker's plan."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from ..errors import InputError
from ..experiment.bench import Bench
from ..experiment.plan import Plan
from ..experiment.scheduler import Scheduler
from ..spec.settings import Settings
from ..store.files import read_record, write_record
from .activation import usage_errors
from .controller import Controller, client_hook
from .planner import Planner, implementations

# Each holds a connection, and one CBM daemon takes 64.
MAX_WORKERS = 60


def _plan_path(scratch: Path, worker_input: dict[str, Any]) -> Path:
    return scratch / f"plan-{worker_input['workerid']}.json"


class Worker:
    jobs = 1

    def __init__(
        self, config: pytest.Config, settings: Settings, planner: Planner, scheduler: Scheduler
    ) -> None:
        self.scheduler = scheduler
        self._config = config
        self._settings = settings
        self._planner = planner
        self._input: dict[str, Any] = config.workerinput  # type: ignore[attr-defined]
        self._scratch = Path(self._input["cbm_scratch"])

    # Before xdist's own implementation tells the controller that collection is over.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        write_record(_plan_path(self._scratch, self._input), self._planner.plan, durable=False)

    @cached_property
    def bench(self) -> Bench:
        join = partial(
            Bench.join, self._settings, self._planner.plan, self._scratch, client_hook(self._config)
        )
        return self.scheduler.open(join)

    # Before xdist's own implementation tells the controller that this worker has written everything.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.scheduler.stop(at_once=True)


class Dispatcher:
    def __init__(self, config: pytest.Config, controller: Controller, scratch: Path) -> None:
        if config.getoption("dist") == "each":
            raise InputError("--dist=each would run every pair several times. Use --cbm-replicates for that.")
        self._config = config
        self._controller = controller
        self._scratch = scratch
        self._nodes: list[Any] = []
        self._prepared = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        if not all(spec.popen and not spec.via for spec in specs):
            raise pytest.UsageError("Measuring needs xdist workers on this machine, as -n starts them.")
        if len(specs) > MAX_WORKERS:
            raise pytest.UsageError(
                f"One CBM serves at most {MAX_WORKERS} workers. Use --cbm-jobs or a lower -n."
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["cbm_scratch"] = str(self._scratch)
        self._nodes.append(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        """No test is handed out until this returns."""
        if self._prepared:
            return
        self._prepared = True
        try:
            with usage_errors():
                plan = read_record(_plan_path(self._scratch, node.workerinput), Plan)
                self._require_controller_hooks(plan)
                self._controller.prepare(plan)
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
