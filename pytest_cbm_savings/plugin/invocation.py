"""The command that repeats a run: what was typed, with the commit in place of its name."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pytest

from ..options import OPTIONS, as_arguments, is_flag
from ..run.collected import Invocation, RunCommand
from ..worktrees.origin import Origin

_RUN = ("cbm-savings", "run")
_OF_THIS_RUN_ALONE = ("sha", "out", "resume")


def run_command_of(config: pytest.Config) -> RunCommand | None:
    return next(
        (found for found in config.invocation_params.plugins or () if isinstance(found, RunCommand)), None
    )


def invocation_of(config: pytest.Config, options: Mapping[str, Any], origin: Origin) -> Invocation:
    """`options` also has those that came from `addopts`."""
    ours = {name: value for name, value in options.items() if name not in _OF_THIS_RUN_ALONE}
    arguments = as_arguments({"sha": origin.info.sha} | ours)
    if typed := run_command_of(config):
        for_pytest = ["--", *typed.for_pytest] if typed.for_pytest else []
        words = [*_RUN, *(word.replace("--cbm-", "--", 1) for word in arguments), *typed.paths, *for_pytest]
    else:
        given = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, config.invocation_params.args)]
        words = ["pytest", *_foreign(given), *arguments]
    cwd = config.invocation_params.dir.resolve()
    directory = str(cwd.relative_to(origin.root)) if cwd.is_relative_to(origin.root) else "."
    return Invocation(tuple(words), directory)


def resuming(command: Sequence[str], directory: str) -> list[str]:
    if tuple(command[: len(_RUN)]) == _RUN:
        return [*_RUN, f"--resume={directory}", *command[len(_RUN) :]]
    return [*command, f"--cbm-resume={directory}"]


def _foreign(arguments: list[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        name, joined, _ = word.removeprefix("--cbm-").partition("=")
        if not (word.startswith("--cbm-") and name in OPTIONS):
            yield word
        elif not joined and not is_flag(name):
            next(words, None)
