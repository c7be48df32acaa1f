"""`cbm-savings run`: measure with pytest, apart from the project's own configuration and dependencies."""

import argparse
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..names import is_question_file
from ..options import OPTIONS, as_arguments
from ..settings import Settings
from .init import DEFAULT_QUESTIONS
from .measuring import add_options, given_options, settings_from, without_prefix


def add_to(commands: Any) -> None:
    description = (
        "Measure HEAD on every question file, or on questions drawn from the source if there is none. "
        "The exit status is pytest's: 1 if a gate fails or a pair ends in an error, and 4 for bad input."
    )
    parser = commands.add_parser("run", help="measure this repository", description=description)
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="PATH",
        help="what to collect, if not all; pytest's options may follow --",
    )
    add_options(parser, *OPTIONS)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    import pytest

    from ..run.collected import RunCommand
    from .question_files import question_files, top_directory

    given = given_options(options)
    paths = list(takewhile(lambda word: not word.startswith("-"), options.arguments))
    for_pytest = options.arguments[len(paths) :]
    typed = RunCommand(tuple(paths), tuple(for_pytest))
    with without_prefix(), tempfile.TemporaryDirectory(prefix="cbm-questions-") as temporary:
        settings = _with_its_commit(settings_from(options), given)
        root = top_directory(settings)
        files = [Path(path) for path in paths] or question_files(settings)
        if not (settings.resume or "sha" in given):
            settings = replace(settings, sha=_commit_of_the_questions(files) or settings.sha)
        if not files:
            root = Path(temporary)
            files, withheld = _draw_questions(settings, root)
            given["withhold"] = list(dict.fromkeys([*given.get("withhold", ()), *withheld]))
        arguments = [
            *_apart_from_the_project(root, files),
            *map(str, files),
            *as_arguments(given | {"sha": settings.sha}),
            *for_pytest,
        ]
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        return pytest.main(arguments, plugins=[typed])


def _with_its_commit(settings: Settings, given: dict[str, Any]) -> Settings:
    """A resumed run keeps its commit."""
    from ..store.directory import RunDirectory

    if (
        settings.resume
        and "sha" not in given
        and (directory := RunDirectory(Path(settings.resume))).has_manifest
    ):
        return replace(settings, sha=directory.read_manifest().sha)
    return settings


def _commit_of_the_questions(files: Sequence[Path]) -> str | None:
    """The one that all of them state, as tasks from history do."""
    from ..spec.question_files import read_questions

    commits: set[str | None] = set()
    for path in files:
        if not is_question_file(path.name):
            return None
        commits |= {entry.question.sha for entry in read_questions(path, os.path.relpath(path))}
        if None in commits:
            return None
    return commits.pop() if len(commits) == 1 else None


def _draw_questions(settings: Settings, directory: Path) -> tuple[list[Path], Sequence[str]]:
    """The file with what `init` would draw, and what it would withhold."""
    from ..run.environment import open_environment
    from ..scaffold import question_file
    from ..scaffold.settings_table import must_withhold
    from ..truth.selection import draw

    with open_environment(replace(settings, agent=None)) as environment:
        withheld = must_withhold(environment.repository, settings.withhold)
        environment.withhold_too(withheld)
        questions = draw(environment.frozen.source, DEFAULT_QUESTIONS)
    if not questions:
        raise InputError(
            "There is no question file, and no question with a provable answer could be drawn. "
            "`cbm-savings init` writes a file for your own."
        )
    print(f"There is no question file, so this asks {len(questions)} questions drawn from the source.")
    path = directory / "drawn.cbm.yaml"
    path.write_text(question_file.render(questions), encoding="utf-8")
    return [path], withheld


def _apart_from_the_project(root: Path, files: Sequence[Path]) -> list[str]:
    """No configuration, cache or plugin but ours. A conftest.py is loaded only for the sake of our hooks."""
    arguments = [
        "-q",
        "-c",
        os.devnull,
        f"--rootdir={root}",
        "--disable-plugin-autoload",
        "-p",
        "cbm_savings",
    ]
    arguments += ["-p", "no:cacheprovider"]
    folders = {folder for file in files for folder in (file.absolute(), *file.absolute().parents)}
    conftests = (folder / "conftest.py" for folder in folders if folder.is_relative_to(root))
    if any(path.is_file() and b"pytest_cbm_" in path.read_bytes() for path in conftests):
        return [*arguments, f"--confcutdir={root}"]
    if all(is_question_file(file.name) for file in files):
        # There is no assertion to explain, and rewriting ours would slow the start.
        arguments.append("--assert=plain")
    return [*arguments, "--noconftest"]
