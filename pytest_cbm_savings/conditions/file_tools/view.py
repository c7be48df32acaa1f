"""The part of the disk that the baseline can see: the commit's files in one worktree, and nothing else."""

import os
import re
import sys
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ...globs import matching

MAX_FILE_BYTES = 64 * 2**20
_CACHE_BYTES = 128 * 2**20


class Refusal(Exception):
    """A mistake in a call. The agent is told, and may try again."""


class FileView:
    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self._root = str(root)
        self._files = sorted(files)
        # Searches read every file in the same order, so the first ones stay: an LRU would never hit.
        self._texts: dict[str, str | None] = {}
        self._room = _CACHE_BYTES

    @cached_property
    def links(self) -> frozenset[str]:
        return frozenset(path for path in self._files if os.path.islink(f"{self._root}/{path}"))

    def locate(self, path: str) -> str:
        """The path from the root after links are followed. The root itself is the empty string."""
        real = os.path.realpath(os.path.join(self._root, path.replace("\0", "")))
        if real != self._root and not real.startswith(self._root + os.sep):
            raise Refusal(f"{path} is outside the repository. Give a path from its root.")
        return real[len(self._root) + 1 :]

    def is_file(self, located: str) -> bool:
        at = bisect_left(self._files, located)
        return self._files[at : at + 1] == [located]

    def files_in(self, path: str, pattern: str = "") -> list[str]:
        """The files at or below a path. A glob without a slash matches names at any depth."""
        located = self.locate(path)
        prefix = f"{located}/" if located else ""
        # "0" is the character after "/".
        end = bisect_left(self._files, f"{located}0") if located else None
        found = [located] if self.is_file(located) else self._files[bisect_left(self._files, prefix) : end]
        if not found:
            raise self.missing(path)
        try:
            return _filtered(found, pattern, prefix) if pattern else found
        except Exception as error:  # wcmatch's errors share no base class
            raise Refusal(f"The glob cannot be used: {error}") from error

    def missing(self, path: str) -> Refusal:
        name = path.rstrip("/").rpartition("/")[2]
        similar = [file for file in self._files if file.rpartition("/")[2] == name][:5]
        return Refusal(f"{path} does not exist." + (f" Similar: {', '.join(similar)}" if similar else ""))

    def text(self, located: str) -> str | None:
        """`None` for a file that is binary or too large."""
        if located in self._texts:
            return self._texts[located]
        text = self._read(located)
        if (size := sys.getsizeof(text)) <= self._room:
            self._texts[located] = text
            self._room -= size
        return text

    def _read(self, located: str) -> str | None:
        with open(f"{self._root}/{located}", "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                return None
            content = file.readall()
        if content.find(b"\0", 0, 8000) >= 0:
            return None
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _filtered(files: list[str], patterns: str, prefix: str) -> list[str]:
    """Commas outside braces separate patterns. Each may start at the root or at the directory searched."""
    below = [file.removeprefix(prefix) for file in files]
    wanted: set[str] | None = None
    unwanted: set[str] = set()
    for pattern in filter(None, map(str.strip, re.split(r",(?![^{]*\})", patterns))):
        bare = pattern.removeprefix("!")
        matched = matching(files, bare) | {prefix + path for path in matching(below if prefix else [], bare)}
        if bare == pattern:
            wanted = (wanted or set()) | matched
        else:
            unwanted |= matched
    return [file for file in files if (wanted is None or file in wanted) and file not in unwanted]
