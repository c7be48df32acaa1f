"""What a session's shell may read and write, in terms that each client's sandbox can be given."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ....conditions.servers.cbm.binary import find_command
from ....settings import Settings
from ....worktrees.frozen import FrozenWorktrees
from ..checkout import Checkout

# Each moves a part of the user's home elsewhere.
_USER_FOLDERS = (
    *("CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "CODEX_HOME", "CBM_CACHE_DIR"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
)


@dataclass(frozen=True)
class Confinement:
    """`hidden` paths cannot be read, apart from what a session is given below them.

    `history` is the repository that the worktrees belong to, which has nothing that is withheld.
    """

    hidden: tuple[Path, ...]
    history: Path

    @classmethod
    def of(cls, settings: Settings, frozen: FrozenWorktrees, checkout: Checkout) -> Self:
        runs = (settings.home, settings.out, settings.resume, *settings.reuse_baseline)
        folders = [
            Path.home(),
            *checkout.roots,
            *(Path(path) for path in runs if path),
            # A baseline could otherwise build a graph from its shell.
            *(Path(find_command(set_up.binary)[0]) for set_up in settings.conditions),
            # Other runs have their worktrees beside this one's.
            frozen.scratch.parent,
            *(Path(os.environ[name]) for name in _USER_FOLDERS if os.environ.get(name)),
        ]
        return cls(_outermost(folder.resolve() for folder in folders), frozen.repository.path)


def own_files(program: str) -> Path:
    """What a client needs of itself inside its sandbox: its npm packages, or else the one file."""
    real = Path(program).resolve()
    for folder in real.parents:
        if folder.parent.name == "node_modules":
            return folder
    # A package manager's script, in the place of a link.
    return real.parent.parent if real.parent.name == ".bin" else real


def _outermost(folders: Iterable[Path]) -> tuple[Path, ...]:
    # Nothing could run without the root of the file system, which is some containers' home.
    given = set(folders) - {Path("/")}
    return tuple(sorted(folder for folder in given if given.isdisjoint(folder.parents)))
