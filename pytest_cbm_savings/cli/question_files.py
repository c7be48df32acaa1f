"""The question files that `run` and `doctor` take when none is named, and the commit to ask them at."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import GitFailure, InputError
from ..names import QUESTION_SUFFIXES, is_question_file
from ..options import find_settings
from ..run.environment import RunEnvironment
from ..settings import Settings
from ..spec.question_files import read_questions
from ..store.directory import RunDirectory
from ..worktrees.environment import no_git_redirections
from ..worktrees.origin import files_matching, open_origin
from .init import DEFAULT_QUESTIONS


def top_directory(settings: Settings) -> Path:
    """That of the settings file or, without one, the top of the repository."""
    if find_settings(Path(settings.home)):
        return Path(settings.home)
    with no_git_redirections():
        return open_origin(Path(settings.repo), settings.sha).root


def question_files(settings: Settings) -> list[Path]:
    """Those below the top directory, but for any that have other settings nearer to them."""
    from ..scaffold.question_file import place

    top = top_directory(settings)
    # In these three, a file counts even if git ignores it.
    found = {path for folder in (top, place(top).parent, Path.cwd()) for path in folder.glob("*")}
    # The settings need not lie in a repository.
    with suppress(GitFailure), no_git_redirections():
        found.update(files_matching(top, [f"*{suffix}" for suffix in QUESTION_SUFFIXES]))
    ours = find_settings(Path(settings.home))
    files = (path for path in found if is_question_file(path.name) and path.is_file())
    return sorted(path for path in files if find_settings(path.parent) in (ours, None))


def with_resumed_commit(settings: Settings, given: Mapping[str, Any]) -> Settings:
    """A resumed run keeps its commit."""
    if (
        settings.resume
        and "sha" not in given
        and (directory := RunDirectory(Path(settings.resume))).has_manifest
    ):
        return replace(settings, sha=directory.read_manifest().sha)
    return settings


def at_the_commit_of(files: Sequence[Path], settings: Settings, given: Mapping[str, Any]) -> Settings:
    """Unless the options or a resumed run name the commit."""
    if settings.resume or "sha" in given:
        return settings
    return replace(settings, sha=_commit_of_the_questions(files) or settings.sha)


def _commit_of_the_questions(files: Sequence[Path]) -> str | None:
    """The one that all of them state, as tasks from history do."""
    commits: set[str | None] = set()
    for path in files:
        if not is_question_file(path.name):
            return None
        commits |= {entry.question.sha for entry in read_questions(path, os.path.relpath(path))}
        if None in commits:
            return None
    return commits.pop() if len(commits) == 1 else None


@dataclass(frozen=True)
class Drawn:
    """A file of `count` questions, and what must be withheld to ask them."""

    path: Path
    count: int
    withheld: Sequence[str]

    def added_to(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {**options, "withhold": list(dict.fromkeys([*options.get("withhold", ()), *self.withheld]))}


def draw_questions(environment: RunEnvironment, directory: Path) -> Drawn:
    """Those that `init` would draw."""
    from ..scaffold import question_file
    from ..scaffold.settings_table import must_withhold
    from ..truth.selection import draw

    withheld = must_withhold(environment.repository, environment.settings.withhold)
    environment.withhold_too(withheld)
    questions = draw(environment.frozen.source, DEFAULT_QUESTIONS)
    if not questions:
        raise InputError(
            "There is no question file, and no question with a provable answer could be drawn. "
            "`cbm-savings init` writes a file for your own."
        )
    path = directory / "drawn.cbm.yaml"
    path.write_text(question_file.render(questions), encoding="utf-8")
    return Drawn(path, len(questions), withheld)


def apart_from_the_project(root: Path, files: Sequence[Path]) -> list[str]:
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
        # No test code runs, so rewriting assertions and searching for garbage would only take time.
        arguments += ["--assert=plain", "-p", "no:unraisableexception"]
    return [*arguments, "--noconftest"]
