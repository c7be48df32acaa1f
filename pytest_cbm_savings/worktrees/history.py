"""Copies one commit and its ancestors out of a store of objects that holds more."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from . import command

# Deltas that exist are reused. A search for new ones is slow where objects are loose.
_QUICKLY = ("--window=0", "--compression=1", "--delta-base-offset")
_EMPTY_FILE = zlib.compress(b"blob 0\0")


def copy_history(repository: Path, sha: str, is_withheld: Callable[[str, str], bool]) -> None:
    """Give the repository its own copy of every object that `sha` leads to, and of no other.

    A file's content is left out if `is_withheld` says so of its id and path. It then reads as empty.
    """
    shallow = repository / "shallow"
    cut_at = set(shallow.read_text().split()) if shallow.exists() else set()
    reached: list[str] = []
    left_out: list[str] = []

    def wanted() -> Iterator[bytes]:
        doubtful = []
        # A partial clone lacks old contents.
        for line in command.lines(repository, "rev-list", "--objects", "--missing=allow-any", sha):
            oid, _, path = os.fsdecode(line).removesuffix("\n").partition(" ")
            if oid in cut_at:
                reached.append(oid)
            if is_withheld(oid, path):
                doubtful.append(oid)
            else:
                yield line
        # Directories have paths too.
        for oid, kind in zip(doubtful, _kinds(repository, doubtful), strict=True):
            if kind == "blob":
                left_out.append(oid)
            else:
                yield f"{oid}\n".encode()

    pack(repository, wanted(), repository / "objects")
    for oid in left_out:
        _store_as_empty(repository / "objects" / oid[:2] / oid[2:])
    # The user's list also names commits of other branches.
    if reached:
        shallow.write_text("".join(f"{oid}\n" for oid in reached))
    else:
        shallow.unlink(missing_ok=True)


def pack(repository: Path, lines: Iterable[bytes], store: Path) -> None:
    """Write the objects, of which each line names one, to a directory of objects."""
    command.pipe(repository, "pack-objects", "--quiet", *_QUICKLY, str(store / "pack/pack"), feed=lines)


def _kinds(repository: Path, oids: list[str]) -> list[str]:
    return command.run(repository, "cat-file", "--batch-check=%(objecttype)", feed=oids, end=b"\n").split()


def _store_as_empty(loose_object: Path) -> None:
    """An object that is missing, or only replaced, would make `git log -p` or `git stash` fail."""
    loose_object.parent.mkdir(exist_ok=True)
    loose_object.write_bytes(_EMPTY_FILE)
