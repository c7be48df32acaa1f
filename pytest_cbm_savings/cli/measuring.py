"""What the commands that work on the repository share: pytest's settings, and a frozen commit."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..run.open_files import reserve_open_files
from ..options import OPTIONS, argparse_keywords, find_pyproject
from ..posix import termination_as_interrupt
from ..spec.settings import Settings, load_settings
from ..spec.settings_file import SettingsFile

if TYPE_CHECKING:
    from ..worktrees.frozen import FrozenWorktrees
    from ..worktrees.origin import Origin
    from ..worktrees.private import PrivateRepository


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name}", **argparse_keywords(name))


@contextmanager
def without_prefix() -> Iterator[None]:
    """Errors name options as pytest takes them."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace("--cbm-", "--")) from error


def given_options(options: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value for name in OPTIONS if (value := vars(options).get(name.replace("-", "_"))) is not None
    }


def settings_from(options: argparse.Namespace, **fixed: object) -> Settings:
    cwd = Path.cwd()
    given = given_options(options)
    pyproject = find_pyproject(cwd)
    file = SettingsFile(pyproject, cwd) if pyproject else None
    settings = load_settings(
        file, {"sha": file.values.get("sha", "HEAD") if file else "HEAD"} | given | fixed, cwd
    )
    # Only the commands that take --jobs work on several pairs at once.
    reserve_open_files(settings.jobs if "jobs" in options else 1, "--jobs")
    return settings


@contextmanager
def frozen_commit(
    settings: Settings, name: str | None, withheld: "Callable[[PrivateRepository], Sequence[str]]"
) -> "Iterator[tuple[Origin, FrozenWorktrees]]":
    from ..run.scratch import scratch_directory
    from ..worktrees.environment import no_git_redirections
    from ..worktrees.frozen import PRIVATE_REPOSITORY, FrozenWorktrees
    from ..worktrees.origin import open_origin
    from ..worktrees.private import PrivateRepository

    with termination_as_interrupt(), no_git_redirections():
        origin = open_origin(Path(settings.repo), settings.sha)
        with (
            scratch_directory([origin.root, origin.git_dir]) as scratch,
            closing(PrivateRepository.create(origin, scratch / PRIVATE_REPOSITORY)) as repository,
        ):
            yield origin, FrozenWorktrees(scratch, repository, name or origin.info.name, withheld(repository))
