"""A private bare repository, so that the user's is never written.

It borrows the user's objects until it gets a worktree. From then on it has only the commit and its ancestors.
"""

import os
import shutil
import threading
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..errors import GitFailure, InputError
from ..posix import locked
from . import command
from .answer_paths import is_answer_path
from .environment import NO_USER_CONFIG
from .history import copy_history, pack
from .origin import Origin

SUBMODULE = "160000"
SYMLINK = "120000"

_CONFIG = f"""\
[core]
\texcludesFile = {os.devnull}
\tattributesFile = {os.devnull}
\thooksPath = {os.devnull}
[gc]
\tauto = 0
"""
# Finding renames needs old file contents, which a partial clone lacks; CBM's history pass would die.
_PARTIAL_CONFIG = "[diff]\n\trenames = false\n"
# This outranks .gitattributes, so files have the commit's own bytes. No filter has a driver here.
_NO_CONVERSIONS = "* -text -ident !eol !working-tree-encoding\n"
_ALTERNATES = "objects/info/alternates"


class Entry(NamedTuple):
    mode: str
    oid: str


class PrivateRepository:
    def __init__(self, path: Path, sha: str) -> None:
        self.path = path
        self.sha = sha
        # The commit's withheld files, for the plugin's own use. Nothing in the repository leads here.
        self._set_aside = path.with_name("set-aside")
        self.with_withheld = NO_USER_CONFIG | {
            "GIT_OBJECT_DIRECTORY": str(self._set_aside),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(path / "objects"),
        }
        self._reader: Any = None
        self._reading = threading.Lock()

    @classmethod
    def create(cls, origin: Origin, path: Path) -> Self:
        object_format = f"--object-format={origin.object_format}"
        command.run(path.parent, "init", "--quiet", "--bare", "--template=", object_format, path.name)
        (path / _ALTERNATES).write_bytes(os.fsencode(origin.git_dir / "objects") + b"\n")
        (path / "info").mkdir(exist_ok=True)
        (path / "info/attributes").write_text(_NO_CONVERSIONS)
        if origin.info.shallow:
            shutil.copyfile(origin.git_dir / "shallow", path / "shallow")
        with (path / "config").open("a") as config:
            config.write(_CONFIG + (_PARTIAL_CONFIG if origin.info.partial else ""))
        repository = cls(path, origin.info.sha)
        (repository._set_aside / "pack").mkdir(parents=True, exist_ok=True)
        if origin.info.partial:
            repository._refuse_missing_objects(origin)
        return repository

    def _refuse_missing_objects(self, origin: Origin) -> None:
        for scope, lacks in (("--no-walk", "files of"), ("--filter=blob:none", "the history of")):
            if command.run(self.path, "rev-list", "--objects", "--quiet", "--missing=print", scope, self.sha):
                raise InputError(
                    f"{origin.root} is a partial clone that lacks {lacks} {self.sha[:7]}, and fetching "
                    "them would write to it. Use a clone without --filter, or check that commit out "
                    "once in a --filter=blob:none clone."
                )

    def stop_borrowing(self, withheld: Collection[str] = ()) -> None:
        """Copy the history and forget where the user's repository is, unless that is done already."""
        with locked(self.path / "objects"):
            if (self.path / _ALTERNATES).exists():
                self._copy(frozenset(withheld))
                (self.path / _ALTERNATES).unlink()
                self.close()

    def _copy(self, withheld: frozenset[str]) -> None:
        files = {path: entry.oid for path, entry in self.tree.items() if entry.mode != SUBMODULE}
        visible = {oid for path, oid in files.items() if path not in withheld}
        hidden = set(files.values()) - visible

        def is_withheld(oid: str, path: str) -> bool:
            return oid in hidden or (oid not in visible and (path in withheld or is_answer_path(path)))

        pack(self.path, (f"{oid}\n".encode() for oid in hidden), self._set_aside)
        copy_history(self.path, self.sha, is_withheld)

    @cached_property
    def tree(self) -> dict[str, Entry]:
        entries = {}
        for item in command.items(command.run(self.path, "ls-tree", "-r", "-z", self.sha)):
            facts, path = item.split("\t", 1)
            mode, _, oid = facts.split()
            entries[path] = Entry(mode, oid)
        return entries

    def read(self, path: str) -> bytes:
        """A file's bytes at the commit."""
        with self._reading:
            if self._reader is None:
                self._reader = command.start(self.path, "cat-file", "--batch", environment=self.with_withheld)
            self._reader.stdin.write(f"{self.tree[path].oid}\n".encode())
            self._reader.stdin.flush()
            header = self._reader.stdout.readline().split()
            if header[1:2] != [b"blob"]:
                raise GitFailure(f"git cannot read {path} at {self.sha[:7]}")
            return bytes(self._reader.stdout.read(int(header[2]) + 1)[:-1])

    def files_containing(self, phrases: list[str], pathspecs: list[str]) -> list[str]:
        """The text files that hold any of the one-line phrases."""
        patterns = [f"-e{phrase}" for phrase in phrases]
        search = ("grep", "-lzIF", *patterns, self.sha, "--", *pathspecs)
        found = command.run(self.path, *search, accept=(0, 1), environment=self.with_withheld)
        return [item.removeprefix(f"{self.sha}:") for item in command.items(found)]

    def close(self) -> None:
        with self._reading:
            if self._reader is not None:
                self._reader.communicate()
                self._reader = None
