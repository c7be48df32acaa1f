"""The stand-in's indexes, kept in the cache directory so that every connection sees them."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from .graph import Graph, Node, build, python_files


class IndexedProject(NamedTuple):
    name: str
    root: Path
    stamps: list[list[Any]]
    graph: Graph

    def lines_of(self, file: str) -> list[str]:
        """Like CBM, this reads the live file."""
        return (self.root / file).read_text(encoding="utf-8", errors="replace").split("\n")

    def git_state(self) -> dict[str, Any]:
        command = ["git", "-C", str(self.root), "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        sha, branch = (None, None) if done.returncode else done.stdout.split()
        return {"is_git": sha is not None, "is_detached": branch == "HEAD", "head_sha": sha}


class Projects:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._loaded: dict[str, tuple[int, IndexedProject]] = {}

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._cache.glob("*.index"))

    def load(self, name: str) -> IndexedProject:
        path = self._cache / f"{name}.index"
        written = path.stat().st_mtime_ns
        if name not in self._loaded or self._loaded[name][0] != written:
            root, stamps, nodes, calls, bases = json.loads(path.read_bytes())
            graph = Graph([Node(*node) for node in nodes], calls, bases)
            self._loaded[name] = written, IndexedProject(name, Path(root), stamps, graph)
        return self._loaded[name][1]

    def index(self, root: Path, name: str | None) -> IndexedProject:
        name = re.sub(r"[^\w.-]+", "-", name or str(root), flags=re.ASCII).strip("-.")
        statuses = {file: (root / file).stat() for file in python_files(root)}
        stamps = [[file, status.st_size, status.st_mtime_ns] for file, status in statuses.items()]
        if name not in self.names() or self.load(name).stamps != stamps:
            graph = build(root, name)
            self._cache.mkdir(parents=True, exist_ok=True)
            partial = self._cache / f"{name}.{os.getpid()}"
            partial.write_text(json.dumps([str(root), stamps, graph.nodes, graph.calls, graph.bases]))
            partial.replace(self._cache / f"{name}.index")
        return self.load(name)
