"""Refuses pytest-forked. A test in a forked process would wait for ever for the thread that runs pairs."""

import pytest

from ..errors import InputError
from .planner import Planner

_WHY = "pairs run on a thread, which a forked process lacks"


def refuse_forking(config: pytest.Config, planner: Planner) -> None:
    if config.getoption("forked", False):
        raise InputError(
            f"--forked cannot be used while measuring: {_WHY}. "
            "Leave it out. If it is in addopts, pass `-o addopts=`."
        )
    if config.pluginmanager.has_plugin("pytest_forked"):
        config.pluginmanager.register(_ForkedMarks(planner))


class _ForkedMarks:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            fixtures = getattr(item, "fixturenames", ())
            waits = item in self._planner.asked or "cbm_project" in fixtures or "cbm_worktrees" in fixtures
            if waits and item.get_closest_marker("forked"):
                self._planner.problems.append(f"{item.nodeid}: remove the mark `forked`, since {_WHY}.")
