"""`cbm-savings run`: measure with pytest, apart from the project's own configuration and dependencies."""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..options import OPTIONS, as_arguments
from .measuring import add_options, given_options, settings_from, without_prefix


def add_to(commands: Any) -> None:
    description = (
        "Measure HEAD on every question file, or on questions drawn from the source if there is none. "
        "The exit status is pytest's: 1 if a gate fails or a pair ends in an error, "
        "2 if you decline its price, and 4 for bad input."
    )
    parser = commands.add_parser("run", help="measure this repository", description=description)
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="PATH",
        help="what to collect, if not all; pytest's options may follow --",
    )
    parser.add_argument("--yes", "-y", action="store_true", help="Do not ask before spending")
    add_options(parser, *OPTIONS)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    import pytest

    from ..run.collected import RunCommand
    from ..run.environment import open_environment
    from .question_files import (
        apart_from_the_project,
        at_the_commit_of,
        draw_questions,
        question_files,
        top_directory,
        with_resumed_commit,
    )

    given = given_options(options)
    paths = list(takewhile(lambda word: not word.startswith("-"), options.arguments))
    for_pytest = options.arguments[len(paths) :]
    asks = not options.yes and os.isatty(0) and sys.stdout.isatty()
    typed = RunCommand(tuple(paths), tuple(for_pytest), asks)
    with without_prefix(), tempfile.TemporaryDirectory(prefix="cbm-questions-") as temporary:
        settings = with_resumed_commit(settings_from(options), given)
        root = top_directory(settings)
        files = [Path(path) for path in paths] or question_files(settings)
        settings = at_the_commit_of(files, settings, given)
        if not files:
            root = Path(temporary)
            with open_environment(replace(settings, agent=None)) as environment:
                drawn = draw_questions(environment, root)
            print(f"There is no question file, so this asks {drawn.count} questions drawn from the source.")
            files, given = [drawn.path], drawn.added_to(given)
        arguments = [
            *apart_from_the_project(root, files),
            *("-p", "pytest_cbm_savings.plugin.price"),
            *map(str, files),
            *as_arguments(given | {"sha": settings.sha}),
            *for_pytest,
        ]
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        return pytest.main(arguments, plugins=[typed])
