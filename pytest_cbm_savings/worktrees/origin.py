"""The user's repository, which is only ever read."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import GitFailure, InputError
from ..records import RepositoryInfo
from ..redaction import public_url
from . import command
from .environment import READ_ONLY

# The name prefixes every qualified name that CBM returns, so each character costs tokens.
MAX_NAME = 24
_SUFFIXES = {
    "C": "c",
    "C#": "cs",
    "C++": "cc cpp cxx hpp",
    "Dart": "dart",
    "Elixir": "ex exs",
    "Go": "go",
    "Java": "java",
    "JavaScript": "js jsx mjs cjs",
    "Kotlin": "kt",
    "Lua": "lua",
    "PHP": "php",
    "Python": "py pyi",
    "Ruby": "rb",
    "Rust": "rs",
    "Scala": "scala",
    "Swift": "swift",
    "TypeScript": "ts tsx mts cts",
    "Zig": "zig",
}
_LANGUAGES = {f".{suffix}": name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


@dataclass(frozen=True)
class Origin:
    info: RepositoryInfo
    root: Path
    git_dir: Path
    object_format: str


def open_origin(path: Path, revision: str) -> Origin:
    if not path.is_dir():
        raise InputError(f"{path} is not a directory. Name the repository with --cbm-repo=PATH.")
    # The user's own configuration stays on here, because it holds their safe.directory entries.
    git = partial(command.run, path, environment=READ_ONLY)
    try:
        facts = git(
            "rev-parse",
            "--is-inside-work-tree",
            "--is-shallow-repository",
            "--show-object-format",
            "--path-format=absolute",
            "--git-common-dir",
        )
    except GitFailure as error:
        raise InputError(f"{path}: {error}\nName the repository with --cbm-repo=PATH.") from error
    in_work_tree, shallow, object_format, git_dir = facts.removesuffix("\n").split("\n", 3)
    if git_dir.startswith("--path-format"):
        raise InputError(f"{git('version').strip()} is too old. Install git 2.32 or later.")
    root = Path(git("rev-parse", "--show-toplevel").removesuffix("\n") if in_work_tree == "true" else git_dir)
    try:
        sha = git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
        if not sha.isalnum():  # git resolves ^REV, which excludes a commit
            raise GitFailure(sha)
    except GitFailure as error:
        hint = " This clone is shallow, so you may need to fetch it." if shallow == "true" else ""
        raise InputError(
            f"{revision!r} is not a commit in {root}.{hint} For another repository, pass --cbm-repo=PATH."
        ) from error
    remote = git("config", "--get", "remote.origin.url", accept=(0, 1)).strip()
    files = _files_at(path, sha)
    info = RepositoryInfo(
        name=_short_name(root),
        remote=public_url(remote) or None,
        sha=sha,
        shallow=shallow == "true",
        partial=any(Path(git_dir, "objects", "pack").glob("*.promisor")),
        files=None if files is None else len(files),
        language=_main_language(files or ()),
    )
    return Origin(info, root.resolve(), Path(git_dir).resolve(), object_format)


def _files_at(path: Path, sha: str) -> list[str] | None:
    listing = ("ls-tree", "-r", "-z", "--full-tree", "--name-only", sha)
    try:
        return command.items(command.run(path, *listing, environment=READ_ONLY))
    except GitFailure:
        # A partial clone may lack the trees. Making the worktrees says what to do about that.
        return None


def _main_language(files: Sequence[str]) -> str | None:
    """The one with the most files."""
    counts = Counter(filter(None, (_LANGUAGES.get(os.path.splitext(file)[1].lower()) for file in files)))
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _short_name(root: Path) -> str:
    name = root.parent.name if root.name == ".git" else root.name.removesuffix(".git")
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-_")[:MAX_NAME].rstrip("-") or "repo"


def files_matching(directory: Path, patterns: Sequence[str]) -> list[Path]:
    """Those at or below a directory of the user's working tree, tracked or not, that git does not ignore."""
    pathspecs = [f":(icase){pattern}" for pattern in patterns]
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *pathspecs)
    return [
        directory / name for name in command.items(command.run(directory, *listing, environment=READ_ONLY))
    ]
