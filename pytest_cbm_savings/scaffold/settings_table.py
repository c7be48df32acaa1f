"""The `[tool.cbm-savings]` table, with the `withhold` entries that a run would demand."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import tomli_w

from .. import SETTINGS_TABLE
from ..errors import InputError
from ..globs import matching
from ..worktrees import command
from ..worktrees.private import SUBMODULE, PrivateRepository

_TABLE = f"""\
[tool.{SETTINGS_TABLE}]
# agent = "claude-code"  # or codex, opencode, gemini, anthropic:MODEL, openai:MODEL
# replicates = 3
# gates = {{ min-graph-quality = 0.8, max-quality-drop = 0.05, min-token-reduction = 20 }}
"""
_WHY_WITHHELD = "# Submodules would be empty in the worktrees, and Git LFS files would be pointers.\n"


def must_withhold(repository: PrivateRepository, already: Sequence[str]) -> list[str]:
    """Patterns for the submodules and LFS files that `already` does not cover, and for nothing else."""
    paths = list(repository.tree)
    needed = {path for path, entry in repository.tree.items() if entry.mode == SUBMODULE} | _lfs(repository)
    needed = needed.difference(*(matching(paths, pattern) for pattern in already))
    by_suffix = defaultdict(list)
    for path in sorted(needed):
        by_suffix[PurePosixPath(path).suffix].append(path)
    patterns = []
    for suffix, group in by_suffix.items():
        is_all = len(group) > 1 and suffix[1:].isalnum() and matching(paths, f"*{suffix}") <= needed
        # Without the slash, a pattern would match at any depth.
        patterns += [f"*{suffix}"] if is_all else [f"/{path}" for path in group]
    return patterns


def _lfs(repository: PrivateRepository) -> set[str]:
    attributes = (path for path in repository.tree if PurePosixPath(path).name == ".gitattributes")
    if not any(b"lfs" in repository.read(path) for path in attributes):
        return set()
    command.run(repository.path, "read-tree", repository.sha)
    check = ("check-attr", "--cached", "-z", "--stdin", "filter")
    found = command.items(command.run(repository.path, *check, feed=repository.tree))
    return {path for path, value in zip(found[::3], found[2::3], strict=True) if value == "lfs"}


def addition(pyproject: Path, withhold: Sequence[str]) -> bytes:
    """What to append to the file, which need not exist, in its own line endings."""
    table = _TABLE + (_WHY_WITHHELD + tomli_w.dumps({"withhold": withhold}) if withhold else "")
    before = pyproject.read_bytes() if pyproject.exists() else b""
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    added = (gap + table).replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    for content, fault in (
        (before, "is not valid TOML"),
        (before + added, "cannot take another tool's table"),
    ):
        try:
            tomllib.loads(content.decode("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{pyproject} {fault}: {error}. Mend it, and run init again.") from error
    return added
