"""Hides a few entries of a home directory from a child. Launchers and version managers need the rest."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def mirror(real: Path, copy: Path, hide: Collection[str]) -> None:
    copy.mkdir(exist_ok=True)
    with suppress(OSError):
        for entry in real.iterdir():
            if entry.name not in hide:
                (copy / entry.name).symlink_to(entry)
