"""The hash of the program that really runs, since two builds can share a version."""

import hashlib
import os
import re
import sys
from pathlib import Path

_NAME = "codebase-memory-mcp"


def sha256_of(path: str | Path) -> str | None:
    """`None` for a program that may be run but not read."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        return None


def logged_sha256(log: str) -> str | None:
    """CBM logs the SHA-256 of its own executable, whatever launcher or wrapper started it."""
    found = re.search(r"\bbuild=([0-9a-f]{64})\b", log)
    return found[1] if found else None


def behind_launcher(program: str, version: str) -> Path:
    """Where the makers' npm or PyPI launcher keeps the executable. Any other program stands for itself."""
    path = Path(program).resolve()
    if path.name == "bin.js":
        kept = path.parent / "bin" / _NAME
    elif _is_python_launcher(path):
        kept = _user_cache() / _NAME / version / _NAME
    else:
        return path
    return kept if kept.is_file() else path


def _is_python_launcher(path: Path) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return start.startswith(b"#!") and b"from codebase_memory_mcp" in start


def _user_cache() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
