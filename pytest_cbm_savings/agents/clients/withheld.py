"""Recognises a withheld file in what git printed. Its objects stay readable, since history is kept."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from ...source import split_lines
from ...worktrees.frozen import FrozenWorktrees
from ...worktrees.private import SUBMODULE

# Shorter lines turn up by chance. git puts names, numbers and signs before a line, so its end is the key.
_TAIL = 20


class Withheld:
    def __init__(self, frozen: FrozenWorktrees) -> None:
        self._frozen = frozen
        self._paths = frozenset(frozen.withheld)

    @cached_property
    def _lines(self) -> dict[str, list[tuple[str, str]]]:
        repository, found = self._frozen.repository, dict[str, list[tuple[str, str]]]()
        for path in self._frozen.withheld:
            if repository.tree[path].mode != SUBMODULE and b"\0" not in (content := repository.read(path)):
                for line in {line.strip() for line in split_lines(content.decode(errors="replace"))}:
                    if len(line) >= _TAIL and line not in repository.tree:
                        found.setdefault(line[-_TAIL:], []).append((line, path))
        return found

    def shown_by(self, arguments: Sequence[str], command: str, output: str) -> str | None:
        """The withheld file that git was asked for as REVISION:PATH, or of which it showed something."""
        named = (posixpath.normpath(word.rpartition(":")[2]) for word in arguments if ":" in word)
        lines = [line.strip() for line in split_lines(output)]
        return next(filter(self._paths.__contains__, (*named, *_sources(lines))), None) or self._quoted(
            lines, command
        )

    def _quoted(self, lines: Sequence[str], command: str) -> str | None:
        found = {
            line: path
            for shown in lines
            for line, path in self._lines.get(shown[-_TAIL:], ())
            if shown.endswith(line) and line not in command
        }
        visible = self._frozen.source.files
        for line, path in found.items():
            if visible.isdisjoint(self._frozen.repository.files_containing([line], [])):
                return path
        return None


def _sources(lines: Sequence[str]) -> list[str]:
    """The files that lines of a patch or of a search say they are from."""
    found: list[str] = []
    for line in lines:
        if patch := re.match(r"(?:\+\+\+ b|--- a)/(.+)", line):
            found.append(patch[1])
        elif not line.startswith(("fatal:", "error:")):
            found += line.split(":", 2)[:-1]
    return found
