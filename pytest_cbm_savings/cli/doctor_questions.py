"""The commit and the questions that `doctor` checks: those that `run` or plain `pytest` would measure."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..errors import InfrastructureError, InputError
from ..options import WITHOUT_CONFIGURATION, as_arguments
from ..run.collected import Collected
from ..run.collecting import collect
from ..run.doctor import Found
from ..run.environment import RunEnvironment
from ..settings import Settings
from .measuring import given_options, settings_from
from .question_files import (
    apart_from_the_project,
    at_the_commit_of,
    draw_questions,
    question_files,
    with_resumed_commit,
)


def settings_to_check(options: argparse.Namespace) -> Settings:
    given = given_options(options)
    settings = with_resumed_commit(settings_from(options), given)
    paths = [Path(word) for word in takewhile(lambda word: not word.startswith("-"), options.arguments)]
    # A fault in git or in a question file has a check of its own.
    with suppress(InputError, InfrastructureError):
        return at_the_commit_of(paths or question_files(settings), settings, given)
    return settings


def find_questions(options: dict[str, Any], arguments: Sequence[str], environment: RunEnvironment) -> Found:
    """`options` are ours, and `arguments` are pytest's."""
    if arguments:
        return Found(_collected(environment, options, arguments))
    if not (files := [os.path.relpath(path) for path in question_files(environment.settings)]):
        return _without_a_file(environment, options)
    try:
        return Found(_collected(environment, options, files))
    except InputError as error:
        note = f"\nThat is with `cbm-savings run`. With plain `pytest`:\n{error}"
        return Found(_collected(environment, options, [*WITHOUT_CONFIGURATION, *files]), note)


def _without_a_file(environment: RunEnvironment, options: dict[str, Any]) -> Found:
    with suppress(InputError):
        if (marked := _collected(environment, options, ())).declared:
            return Found(
                marked, "\nThat is with plain `pytest`. `cbm-savings run` would draw its own questions."
            )
    (directory := environment.scratch / "drawn").mkdir()
    drawn = draw_questions(environment, directory)
    arguments = [*apart_from_the_project(directory, [drawn.path]), str(drawn.path)]
    note = "\nThere is no question file, so `cbm-savings run` will draw these from the source."
    return Found(_collected(environment, drawn.added_to(options), arguments), note)


def _collected(environment: RunEnvironment, options: dict[str, Any], arguments: Sequence[str]) -> Collected:
    ours = as_arguments(options | {"sha": environment.settings.sha})
    return collect([*arguments, *ours], environment.scratch)
