"""Reads past commits through the private repository, while it still borrows the user's objects."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..errors import InputError
from . import command
from .private import PrivateRepository

_HUNK_HEADER = re.compile(r"^@@ -(\d+)\S* \+(\d+)\S* @@.*\n", re.MULTILINE)


@dataclass(frozen=True)
class FileChange:
    """`before` and `after` are the ids of the contents. `is_edit` is false for a new or deleted file."""

    path: str
    before: str
    after: str
    is_edit: bool


@dataclass(frozen=True)
class Commit:
    """A merge has no `changes`, and nor has a commit without a parent."""

    sha: str
    parents: list[str]
    message: str
    changes: list[FileChange] = field(default_factory=list)


@dataclass(frozen=True)
class Hunk:
    """Each line starts with a space, `-` or `+`. The two starts count from 1."""

    old_start: int
    new_start: int
    lines: list[str]


class CommitLog:
    def __init__(self, repository: PrivateRepository) -> None:
        self._path = repository.path
        self._sha = repository.sha

    def commits(self, limit: int) -> list[Commit]:
        """The latest commits, each before its parents."""
        listing = ("log", "-z", "--date-order", f"--max-count={limit}", "--format=%H %P%n%B", self._sha)
        commits = {}
        for item in command.items(command.run(self._path, *listing)):
            heading, _, message = item.partition("\n")
            sha, *parents = heading.split()
            commits[sha] = Commit(sha, parents, _decoded(os.fsencode(message)))
        self._need_files({sha for each in commits.values() for sha in (each.sha, *each.parents)})
        comparing = ("diff-tree", "--stdin", "-r", "-z", "--no-renames")
        items = iter(command.items(command.run(self._path, *comparing, feed=commits, end=b"\n")))
        for item in items:
            if not item.startswith(":"):
                sha = item
                continue
            old_mode, new_mode, before, after, _ = item[1:].split()
            is_edit = old_mode.startswith("100") and new_mode.startswith("100")
            commits[sha].changes.append(FileChange(next(items), before, after, is_edit))
        return list(commits.values())

    def _need_files(self, commits: Iterable[str]) -> None:
        listing = ("rev-list", "--objects", "--quiet", "--missing=print", "--no-walk", "--stdin")
        if command.run(self._path, *listing, feed=commits, end=b"\n"):
            raise InputError(
                "This is a partial clone that lacks files of past commits, and fetching them would write "
                "to it. Use a clone without --filter."
            )

    def messages(self, sha: str) -> Iterator[str]:
        """The message of the commit, and of each of its ancestors."""
        pending = b""
        for line in command.lines(self._path, "log", "-z", "--format=%B", sha):
            *finished, pending = (pending + line).split(b"\0")
            yield from map(_decoded, finished)

    def hunks(self, change: FileChange) -> list[Hunk]:
        patch = command.run(self._path, "diff", "--unified=3", change.before, change.after)
        parts = _HUNK_HEADER.split(_decoded(os.fsencode(patch)))[1:]
        return [
            Hunk(int(old), int(new), [line for line in body.split("\n") if line.startswith((" ", "-", "+"))])
            for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        ]

    def content_ids(self, commits: Iterable[str], paths: Sequence[str]) -> dict[tuple[str, str], str]:
        """By commit and path, for each file that exists there. No path may hold a line break."""
        places = [(sha, path) for sha in commits for path in paths]
        names = (f"{sha}:{path}" for sha, path in places)
        asking = ("cat-file", "--batch-check=%(objecttype) %(objectname)")
        replies = command.run(self._path, *asking, feed=names, end=b"\n").split("\n")[:-1]
        found = zip(places, replies, strict=True)
        return {place: reply.removeprefix("blob ") for place, reply in found if reply.startswith("blob ")}

    def texts(self, content_ids: Iterable[str]) -> dict[str, str]:
        wanted = list(content_ids)
        output = command.run(self._path, "cat-file", "--batch=%(objectsize)", feed=wanted, end=b"\n")
        replies = io.BytesIO(os.fsencode(output))
        return {oid: _decoded(replies.read(int(replies.readline()) + 1)[:-1]) for oid in wanted}

    def has_any_word(self, sha: str, words: Iterable[str]) -> bool:
        """Whether any text file of the commit holds one of the words."""
        patterns = [f"-e{word}" for word in words]
        return bool(patterns and command.run(self._path, "grep", "-lwIF", *patterns, sha, accept=(0, 1)))


def _decoded(content: bytes) -> str:
    return content.decode(errors="replace")
