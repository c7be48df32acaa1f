"""The settings that `init` writes, with the `withhold` entries that a run would demand."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import tomli_w
from wcmatch import glob

from ..errors import InputError
from ..globs import matching
from ..names import SETTINGS_TABLE
from ..redaction import encodable
from ..worktrees import command
from ..worktrees.private import SUBMODULE, PrivateRepository

_EXAMPLES = """\
# agent = "claude-code"  # or codex, opencode, gemini, anthropic:MODEL, openai:MODEL
# replicates = 3
# gates = { min-graph-quality = 0.8, max-quality-drop = 0.05, min-token-reduction = 20 }
"""
_WHY_WITHHELD = "# Submodules would be empty in the worktrees, and Git LFS files would be pointers.\n"


def must_withhold(repository: PrivateRepository, already: Sequence[str]) -> list[str]:
    """Patterns for the submodules and LFS files that `already` does not cover, and for nothing else."""
    tree = repository.tree
    needed = {path for path, entry in tree.items() if entry.mode == SUBMODULE} | _lfs(repository)
    if not (lacking := needed.difference(*(matching(list(tree), pattern) for pattern in already))):
        return []
    # A folder and a suffix cannot stand for the files in question if they also cover something else.
    kept = {entry for path in map(PurePosixPath, tree.keys() - needed) for entry in (path, *path.parents)}
    mixed = {(folder, entry.suffix) for entry in kept for folder in entry.parents}
    groups = defaultdict(list)
    for path in map(PurePosixPath, sorted(lacking)):
        folders = reversed(path.parents) if path.suffix[1:].isalnum() else ()
        pure = next((folder for folder in folders if (folder, path.suffix) not in mixed), path)
        groups[PurePosixPath(glob.escape(str(pure)), "**", f"*{path.suffix}")].append(path)
    # Without the slash a pattern would match at any depth. TOML cannot hold bytes that are not UTF-8.
    return [encodable(f"/{pattern if paths[1:] else paths[0]}") for pattern, paths in groups.items()]


def _lfs(repository: PrivateRepository) -> set[str]:
    attributes = (path for path in repository.tree if PurePosixPath(path).name == ".gitattributes")
    if not any(b"lfs" in repository.read(path) for path in attributes):
        return set()
    command.run(repository.path, "read-tree", repository.sha)
    check = ("check-attr", "--cached", "-z", "--stdin", "filter")
    found = command.items(command.run(repository.path, *check, feed=repository.tree))
    return {path for path, value in zip(found[::3], found[2::3], strict=True) if value == "lfs"}


def content(withhold: Sequence[str]) -> str:
    """The settings without a header, as they stand in a file of their own."""
    return _EXAMPLES + (_WHY_WITHHELD + tomli_w.dumps({"withhold": withhold}) if withhold else "")


def addition(pyproject: Path, withhold: Sequence[str]) -> bytes:
    """What to append to the file, in its own line endings."""
    table = f"[tool.{SETTINGS_TABLE}]\n{content(withhold)}"
    before = pyproject.read_bytes()
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    added = (gap + table).replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    for document, fault in (
        (before, "is not valid TOML"),
        (before + added, "cannot take another tool's table"),
    ):
        try:
            tomllib.loads(document.decode("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{pyproject} {fault}: {error}. Mend it, and run init again.") from error
    return added
