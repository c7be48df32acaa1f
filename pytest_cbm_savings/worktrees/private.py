"""A private bare repository, so that the user's is never written.

It borrows the user's objects until it gets a worktree. From then on it has only the commit and its ancestors.
"""

import os
import shutil
import threading
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..errors import GitFailure, InputError
from ..posix import locked
from . import command
from .history import copy_history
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

    def stop_borrowing(self) -> None:
        """Copy the history and forget where the user's repository is, unless that is done already."""
        with locked(self.path / "objects"):
            if (self.path / _ALTERNATES).exists():
                copy_history(self.path, self.sha)
                (self.path / _ALTERNATES).unlink()
                self.close()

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
                self._reader = command.start(self.path, "cat-file", "--batch")
            self._reader.stdin.write(f"{self.tree[path].oid}\n".encode())
            self._reader.stdin.flush()
            header = self._reader.stdout.readline().split()
            if header[1:2] != [b"blob"]:
                raise GitFailure(f"git cannot read {path} at {self.sha[:7]}")
            return bytes(self._reader.stdout.read(int(header[2]) + 1)[:-1])

    def files_containing(self, phrases: list[str], pathspecs: list[str]) -> list[str]:
        """The text files that hold any of the one-line phrases."""
        patterns = [f"-e{phrase}" for phrase in phrases]
        found = command.run(self.path, "grep", "-lzIF", *patterns, self.sha, "--", *pathspecs, accept=(0, 1))
        return [item.removeprefix(f"{self.sha}:") for item in command.items(found)]

    def close(self) -> None:
        with self._reading:
            if self._reader is not None:
                self._reader.communicate()
                self._reader = None
