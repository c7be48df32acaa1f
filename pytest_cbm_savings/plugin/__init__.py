"""The entry point: all that a pytest run needs to find out whether it has work for us.

Every run loads it, and each further module would add a tenth to that cost, so the rest is imported late.
"""

import os
from pathlib import Path
from typing import Any

import pytest

from ..names import RUNNER, is_question_file
from ..options import OPTIONS, argparse_keywords, find_settings

SKIP_REASON = "pass --cbm-sha=REV to measure"
_measuring = pytest.StashKey[bool]()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    from . import hookspecs

    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cbm-savings", "paired measurement of codebase-memory-mcp's savings")
    for name in OPTIONS:
        group.addoption(f"--cbm-{name}", **argparse_keywords(name))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cbm_question(question, id=, dimension=, expect=, answer=, target=): measure one question"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    options = {name: value for name in OPTIONS if (value := config.getoption(f"--cbm-{name}")) is not None}
    starts = dict.fromkeys([_start_of_search(config), config.invocation_params.dir])
    file = next(filter(None, map(find_settings, starts)), None)
    if options.keys() & {"sha", "gate", "resume"} or file:
        from .configuration import settings_for

        if settings := settings_for(config, options, file):
            from .activation import activate

            config.stash[_measuring] = activate(config, settings, options)


def _start_of_search(config: pytest.Config) -> Path:
    """Where the tests are. pytest's rootdir will not do: `--cbm-repo ../x`, with a space, moves it."""
    cwd = config.invocation_params.dir
    paths = [os.path.abspath(cwd / argument.partition("::")[0]) for argument in config.args]
    return Path(os.path.commonpath([path for path in paths if os.path.exists(path)] or [str(cwd)]))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not is_question_file(file_path.name):
        return None
    from .files import QuestionFile

    return QuestionFile.from_parent(parent, path=file_path)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.stash.get(_measuring, False):
        return
    ours = {"cbm_pair", "cbm_pairs", "cbm_question", "cbm_project", "cbm_worktrees"}
    for item in items:
        if not ours.isdisjoint(getattr(item, "fixturenames", ())) or item.get_closest_marker("cbm_question"):
            item.add_marker(pytest.mark.skip(reason=SKIP_REASON), append=False)


def _runner(request: pytest.FixtureRequest) -> Any:
    return request.config.pluginmanager.get_plugin(RUNNER) or pytest.skip(SKIP_REASON)


@pytest.fixture(scope="session")
def cbm_worktrees(request: pytest.FixtureRequest) -> Any:
    """The two frozen worktrees: `.graph` and `.baseline` are their paths, with `.sha` and `.withheld`."""
    return _runner(request).worktrees()


@pytest.fixture(scope="session")
def cbm_project(request: pytest.FixtureRequest) -> Any:
    """The preflighted project in the private CBM: `.name`, `.root`, `.version`, `.call(tool, ...)`."""
    return _runner(request).project()


@pytest.fixture
def cbm_question(request: pytest.FixtureRequest) -> Any:
    """The `Question` of this test."""
    return _runner(request).question(request.node)


@pytest.fixture
def cbm_pairs(request: pytest.FixtureRequest, cbm_question: object) -> Any:
    """Each condition's measured and graded `Pair`, by the condition's name, the primary one first."""
    return _runner(request).pairs(request.node)


@pytest.fixture
def cbm_pair(cbm_pairs: dict[str, Any]) -> Any:
    """The primary condition's `Pair`: `.graph` and `.baseline` have `.answer`, `.score` and `.usage`."""
    return next(iter(cbm_pairs.values()))
