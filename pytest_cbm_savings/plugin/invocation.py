"""The command that repeats a run: what was typed, with the commit in place of its name."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import pytest

from ..run.collected import Invocation
from ..options import OPTIONS, as_arguments
from ..worktrees.origin import Origin

_OF_THIS_RUN_ALONE = ("sha", "out", "resume")


def invocation_of(config: pytest.Config, options: Mapping[str, Any], origin: Origin) -> Invocation:
    """`options` also has those that came from `addopts`."""
    ours = {name: value for name, value in options.items() if name not in _OF_THIS_RUN_ALONE}
    others = _foreign(
        [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, config.invocation_params.args)]
    )
    words = ["pytest", *others, *as_arguments({"sha": origin.info.sha} | ours)]
    cwd = config.invocation_params.dir.resolve()
    directory = str(cwd.relative_to(origin.root)) if cwd.is_relative_to(origin.root) else "."
    return Invocation(tuple(words), directory)


def _foreign(arguments: list[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        name, joined, _ = word.removeprefix("--cbm-").partition("=")
        if not (word.startswith("--cbm-") and name in OPTIONS):
            yield word
        elif not joined and OPTIONS[name][1] is not bool:
            next(words, None)
