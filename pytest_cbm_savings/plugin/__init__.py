"""The entry point: all that a pytest run needs to find out whether it has work for us.

Every run loads it, and each further module would add a tenth to that cost, so the rest is imported late.
"""

import os
from pathlib import Path
from typing import Any

import pytest

from .. import QUESTION_SUFFIXES, SETTINGS_TABLE

_OPTIONS = {
    "sha": ("REV", str, "the commit to measure; without it, questions are skipped"),
    "repo": ("PATH", str, "the repository (default: the one that holds the settings, else the current one)"),
    "agent": (
        "AGENT",
        str,
        "claude-code, codex, opencode, gemini, openai, anthropic, custom [:MODEL]; probe",
    ),
    "binary": ("PATH", str, "the CBM executable (default: found on PATH), or 'builtin' for the stand-in"),
    "mode": ("MODE", str, "CBM's index mode: full (default), moderate or fast"),
    "replicates": ("N", int, "pairs for each question (default: 1)"),
    "seed": ("N", int, "decides which condition goes first in each pair (default: 0)"),
    "jobs": ("N", int, "pairs to run at once (default: 4)"),
    "orientation": ("TEXT", str, "a prompt to send before each question; adds the answering window"),
    "out": ("DIR", str, "the run directory, new or empty (default: under .cbm-savings/)"),
    "gate": ("NAME=VALUE", list, "fail unless this holds, as in min-graph-quality=0.8; may be repeated"),
    "withhold": ("GLOB", list, "keep these files out of both worktrees; may be repeated"),
}
# The names under which these objects are registered while measuring.
PLANNER = "cbm-savings-planner"
RUNNER = "cbm-savings-runner"
SKIP_REASON = "pass --cbm-sha=REV to measure"
_measuring = pytest.StashKey[bool]()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    from . import hookspecs

    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cbm-savings", "paired measurement of codebase-memory-mcp's savings")
    for name, (metavar, kind, text) in _OPTIONS.items():
        how: dict[str, Any] = {"action": "append"} if kind is list else {"type": kind}
        group.addoption(f"--cbm-{name}", metavar=metavar, help=text, **how)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cbm_question(question, id=, dimension=, expect=, answer=, target=): measure one question"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    options = {name: value for name in _OPTIONS if (value := config.getoption(f"cbm_{name}")) is not None}
    starts = dict.fromkeys([_start_of_search(config), config.invocation_params.dir])
    pyproject = next(filter(None, map(find_pyproject, starts)), None)
    if "sha" in options or "gate" in options or pyproject:
        from .activation import activate

        config.stash[_measuring] = activate(config, options, pyproject)


def _start_of_search(config: pytest.Config) -> Path:
    """Where the tests are. pytest's rootdir will not do: `--cbm-repo ../x`, with a space, moves it."""
    cwd = config.invocation_params.dir
    paths = [os.path.abspath(cwd / argument.partition("::")[0]) for argument in config.args]
    return Path(os.path.commonpath([path for path in paths if os.path.exists(path)] or [str(cwd)]))


def find_pyproject(start: Path) -> Path | None:
    """The nearest `pyproject.toml` that has our table, looking up as far as the top of the repository."""
    for directory in (start, *start.parents):
        candidate = directory / "pyproject.toml"
        if candidate.is_file():
            lines = candidate.read_bytes().lower().replace(b"_", b"-").splitlines()
            if any(_opens_table(line) for line in lines if SETTINGS_TABLE.encode() in line):
                return candidate
        if (directory / ".git").exists():
            break
    return None


def _opens_table(line: bytes) -> bool:
    # Misspelt tables count too, so that they are reported and their gates are not silently dropped.
    name = line.translate(None, b"\xef\xbb\xbf \t\"'").removeprefix(b"[").removeprefix(b"tool.")
    opens = line.lstrip(b"\xef\xbb\xbf \t").startswith((b"[tool", b"tool.", SETTINGS_TABLE.encode()))
    return opens and name.removeprefix(b"pytest-").startswith(SETTINGS_TABLE.encode())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith(QUESTION_SUFFIXES):
        return None
    from .files import QuestionFile

    return QuestionFile.from_parent(parent, path=file_path)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.stash.get(_measuring, False):
        return
    ours = {"cbm_pair", "cbm_question", "cbm_project", "cbm_worktrees"}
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
def cbm_pair(request: pytest.FixtureRequest, cbm_question: object) -> Any:
    """The measured and graded `Pair`: `.graph` and `.baseline` have `.answer`, `.score` and `.usage`."""
    return _runner(request).pair(request.node)
