"""Keeps the place of the user's checkout, which has later commits and the answers, out of a session."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self
from urllib.parse import quote

from ...worktrees import command
from ...worktrees.environment import READ_ONLY

# These tell where the user has been, some of them encoded.
_WHEREABOUTS = re.compile(r"(?:_|PWD|OLDPWD)$|DIRENV_|__MISE_")
# A client may need these to start or to log in.
_NEEDED = re.compile(
    r"(?:PATH|HOME|(?:DY)?LD_LIBRARY_PATH)$|XDG_\w+_HOME$|(?:ANTHROPIC|AWS|AZURE|CLOUDSDK|GOOGLE|OPENCODE)_"
    r"|\w*(?:CERT|CA_BUNDLE|CREDENTIAL|KEY|PASSWORD|SECRET|TOKEN)"
)
_LIST = re.compile(r"\w*(?:PATH|DIRS)$")
# A path begins a word or follows an option such as -I. The //host of an address is none.
_PATH_START = re.compile(r"""(?:^|[\s:;,='"(\[]|(?<![\w./])-\w?)(?=~?/)(?!//[^/])""")
_PATH_END = re.compile(r"""[\s:;,'")\]]|$""")


class Checkout:
    def __init__(self, roots: Iterable[Path], scratch: Path) -> None:
        # The root of the file system is no secret, and holds everything.
        self.roots = {root.resolve() for root in roots} - {Path("/")}
        self._scratch = scratch
        self._links: dict[Path, Path] = {}

    @classmethod
    def find(cls, repository: Path, scratch: Path) -> Self:
        """The repository's git directory and all its working trees."""

        def git(*arguments: str) -> list[str]:
            return command.run(repository, *arguments, environment=READ_ONLY).splitlines()

        listed = git("worktree", "list", "--porcelain")
        roots = [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")]
        roots += git("rev-parse", "--path-format=absolute", "--git-common-dir")
        # The list lacks a working tree whose git directory is elsewhere, such as a submodule's.
        if git("rev-parse", "--is-inside-work-tree") == ["true"]:
            roots += git("rev-parse", "--show-toplevel")
        return cls(map(Path, roots), scratch)

    def holds(self, path: str | Path) -> bool:
        """Also if the path only passes through the checkout, or gets there by a link."""
        full = Path(os.path.expanduser(path))
        steps = (Path(os.path.realpath(step)) for step in (full, *full.parents))
        return full.is_absolute() and any(step.is_relative_to(root) for step in steps for root in self.roots)

    def is_named_in(self, text: str) -> bool:
        spellings = [spelling for root in self.roots for spelling in (str(root), quote(os.fsencode(root)))]
        for start in _PATH_START.finditer(text):
            rest = re.sub("^/+", "/", text[start.end() :])
            if self.holds(_PATH_END.split(rest, maxsplit=1)[0]):
                return True
            if any(re.match(rf"{re.escape(spelling)}(?![\w.-])", rest) for spelling in spellings):
                return True
        return any(self.holds(entry) for entry in text.split(os.pathsep) if not entry.startswith("//"))

    def alias(self, path: str) -> str:
        """The same file, by way of a link if it is in the checkout."""
        if not self.holds(path):
            return path
        target = Path(os.path.expanduser(path))
        if target not in self._links:
            self._links[target] = self.new_directory() / target.name
            self._links[target].symlink_to(target)
        return str(self._links[target])

    def new_directory(self) -> Path:
        """Outside the checkout, for the length of the run."""
        return Path(tempfile.mkdtemp(prefix="client-", dir=self._scratch))

    def left_out_of(self, path_list: str) -> str:
        return os.pathsep.join(entry for entry in path_list.split(os.pathsep) if not self.is_named_in(entry))

    def hidden_in(self, variables: Mapping[str, str]) -> dict[str, str]:
        """What a client needs of the checkout gets an alias, and all else that names it is left out."""
        kept = {}
        for name, value in variables.items():
            if _WHEREABOUTS.match(name):
                continue
            if not self.is_named_in(value):
                kept[name] = value
            elif _NEEDED.match(name):
                kept[name] = os.pathsep.join(map(self.alias, value.split(os.pathsep)))
            elif _LIST.match(name) and (rest := self.left_out_of(value)) and not self.is_named_in(rest):
                kept[name] = rest
        return kept
