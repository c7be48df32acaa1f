"""Which of the user's choices made this run less than all of their questions."""

import os
from pathlib import Path

import pytest

from .invocation import run_command_of

_BY_OUTCOME = {"lf": "--lf", "stepwise": "--sw"}


def picked_by_outcome(config: pytest.Config) -> str | None:
    """The option, if any, that selects by the outcomes of an earlier run."""
    return next((flag for name, flag in _BY_OUTCOME.items() if config.getoption(name, False)), None)


def narrowed_paths(config: pytest.Config, home: Path) -> tuple[str, ...]:
    """What lies outside the given paths was never collected, so any narrower path makes a subset."""
    if (typed := run_command_of(config)) and not typed.paths:
        return ()
    paths = [os.path.abspath(config.invocation_params.dir / argument) for argument in config.args]
    if config.args_source != pytest.Config.ArgsSource.TESTPATHS and not any(map(home.is_relative_to, paths)):
        return tuple(os.path.relpath(path, home) for path in paths)
    return ()


def ignored_paths(config: pytest.Config) -> tuple[str, ...]:
    """What the project always ignores is no choice of this run."""
    always = " ".join(config.getini("addopts"))
    ignored = [*(config.getoption("ignore") or ()), *(config.getoption("ignore_glob") or ())]
    return tuple(path for path in ignored if path not in always)


def skipped_by_mark(item: pytest.Item) -> bool:
    marks = item.iter_markers("skipif")
    conditions = [condition for mark in marks for condition in mark.args or [mark.kwargs.get("condition")]]
    return bool(item.get_closest_marker("skip")) or any(c and not isinstance(c, str) for c in conditions)
