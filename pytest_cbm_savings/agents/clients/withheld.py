"""Recognises a withheld file in what a command printed. A shell can search the disk for a copy."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from ...source import split_lines
from ...worktrees.frozen import FrozenWorktrees
from ...worktrees.private import SUBMODULE

# Shorter lines turn up by chance.
_SHORTEST = 20
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_ESCAPES = re.compile(r'(?:\\["\\/nrt]|\\u[\da-fA-F]{4})+')
_ERROR = re.compile(r"^(?:fatal|error):|No such file")


class Withheld:
    def __init__(self, frozen: FrozenWorktrees) -> None:
        self._frozen = frozen
        self._paths = frozenset(frozen.withheld)
        self._is_visible = cache(self._in_a_visible_file)

    @cached_property
    def _lines(self) -> dict[str, dict[str, str]]:
        """Each line with its file, under the line's end."""
        repository, found = self._frozen.repository, dict[str, dict[str, str]]()
        for path in self._frozen.withheld:
            if repository.tree[path].mode != SUBMODULE and b"\0" not in (content := repository.read(path)):
                for line in map(str.strip, split_lines(content.decode(errors="replace"))):
                    # A lone name or path is what honest work prints too.
                    if len(line) >= _SHORTEST and " " in line.lstrip("-* ") and line not in repository.tree:
                        found.setdefault(line[-_SHORTEST:], {})[line] = path
        return found

    def shown_by(self, git_arguments: Sequence[str], command: str, output: str) -> str | None:
        """The withheld file that git was asked for as REVISION:PATH, or of which the output has something."""
        plain = _COLOUR.sub("", output)
        text = plain + "\n" + _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), plain)
        named = [posixpath.normpath(word.rpartition(":")[2]) for word in git_arguments if ":" in word]
        named += _sources(text) if git_arguments else []
        return next(filter(self._paths.__contains__, named), None) or next(self._quoted(text, command), None)

    def _quoted(self, text: str, command: str) -> Iterator[str]:
        lines = self._lines
        for end in range(_SHORTEST, len(text) + 1):
            if candidates := lines.get(text[end - _SHORTEST : end]):
                for line, path in candidates.items():
                    if text.endswith(line, 0, end) and line not in command and not self._is_visible(line):
                        yield path

    def _in_a_visible_file(self, line: str) -> bool:
        return not self._frozen.source.files.isdisjoint(self._frozen.repository.files_containing([line], []))


def _sources(text: str) -> list[str]:
    """The files that lines of a patch or of a search say they are from."""
    found: list[str] = []
    for line in map(str.strip, split_lines(text)):
        if patch := re.match(r"(?:\+\+\+ b|--- a)/(.+)", line):
            found.append(patch[1])
        elif not _ERROR.search(line):
            found += line.split(":", 2)[:-1]
    return found
