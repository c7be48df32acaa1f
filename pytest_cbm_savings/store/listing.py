"""Finds the run directories that a directory holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError

RUNS_FOLDER = ".cbm-savings"
# Downloaded artifacts lie a folder or two down.
_DEEPEST = 3


def nearest_runs_folder() -> Path:
    """Here or above, as far as the top of the repository."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / RUNS_FOLDER).is_dir():
            return Path(os.path.relpath(directory / RUNS_FOLDER))
        if (directory / ".git").exists():
            break
    raise InputError(f"There is no {RUNS_FOLDER} here. Name the directory that holds your runs.")


def run_directories(directory: Path) -> list[Path]:
    """Damaged ones too. Of a project's directory, those in the folder where runs go by default."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory. Name the one that holds your run directories.")
    if (directory / RUNS_FOLDER).is_dir():
        directory /= RUNS_FOLDER
    try:
        found = list(_below(directory, _DEEPEST))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from error
    if not found:
        raise InputError(f"{directory} holds no run directory. Make one with `cbm-savings run`.")
    return found


def _below(directory: Path, depth: int) -> Iterator[Path]:
    names = os.listdir(directory)
    if "manifest.json" in names or "pairs" in names:
        yield directory
    elif depth:
        for name in sorted(names):
            if name != ".git" and (directory / name).is_dir():
                yield from _below(directory / name, depth - 1)
