"""Copies one commit and its ancestors out of a store of objects that holds more."""

from collections.abc import Iterator
from pathlib import Path

from . import command

# Deltas that exist are reused. A search for new ones takes minutes where objects are loose.
_QUICKLY = ("--window=0", "--compression=1", "--delta-base-offset")


def copy_history(repository: Path, sha: str) -> None:
    """Give the repository its own copy of every object that `sha` leads to, and of no other."""
    shallow = repository / "shallow"
    cut_at = set(shallow.read_text().split()) if shallow.exists() else set()
    reached: list[str] = []

    def wanted() -> Iterator[bytes]:
        # A partial clone lacks old contents.
        for line in command.lines(repository, "rev-list", "--objects", "--missing=allow-any", sha):
            oid = line[: len(sha)].decode()
            if oid in cut_at:
                reached.append(oid)
            yield line

    command.pipe(repository, "pack-objects", "--quiet", *_QUICKLY, "objects/pack/pack", feed=wanted())
    # The user's list also names commits of other branches.
    if reached:
        shallow.write_text("".join(f"{oid}\n" for oid in reached))
    else:
        shallow.unlink(missing_ok=True)
