"""One detached worktree, and the check that it is still exactly the commit."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import GitFailure, some
from . import command
from .directories import Directories
from .environment import NO_USER_CONFIG
from .private import PrivateRepository
from .withholding import incomplete_checkout

# git compares the content of every file as new as the index, until it may write the index again.
_MAY_REFRESH = NO_USER_CONFIG | {"GIT_OPTIONAL_LOCKS": "1"}

# What a session can cause by removing, replacing or locking a part of its worktree.
_DAMAGE = (command.GitRefusal, FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError)


class Worktree:
    def __init__(self, path: Path, sha: str, withheld: Sequence[str], writable: Sequence[str] = ()) -> None:
        """Untracked files may appear at or below the `writable` paths."""
        self._writable = tuple(f"{path.rstrip('/')}/" for path in writable)
        self.path = path
        self._sha = sha
        self._withheld = frozenset(withheld)
        self._sound_index: bytes | None = None
        # As they were when git last found no untracked file in them.
        self._searched: Directories | None = None

    def check_out(self, repository: PrivateRepository) -> None:
        """Create it. Withheld files are never written, yet HEAD is the commit and the status is clean."""
        repository.stop_borrowing()
        add = ("worktree", "add", "--quiet", "--detach", "--no-checkout", str(self.path), self._sha)
        command.run(repository.path, *add)
        command.run(self.path, "read-tree", "HEAD")
        if self._withheld:
            command.run(self.path, "update-index", "--skip-worktree", "-z", "--stdin", feed=self._withheld)
        command.run(self.path, "checkout-index", "--all", "--index")

    def refuse_lfs(self) -> None:
        tracked = command.items(command.run(self.path, "ls-files", "-z", ":(attr:filter=lfs)"))
        if pointers := [path for path in tracked if path not in self._withheld]:
            raise incomplete_checkout("Git LFS files, which would be pointers", pointers)

    def fault(self) -> str | None:
        """Why the worktree is not the frozen commit, or `None` if it is.

        Trouble of the machine's own says nothing about the worktree, and raises `GitFailure`.
        """
        try:
            return self._status_fault() or self._index_fault() or self._withholding_fault()
        except _DAMAGE as error:
            return f"it could not be checked: {error}"
        except OSError as error:
            raise GitFailure(f"this machine could not check the worktree: {error}") from error

    def _status_fault(self) -> str | None:
        """The search for untracked files is most of git's work, and is due only if a directory changed."""
        if self._searched:
            status = self._begin_status("--untracked-files=no")
            unchanged = self._searched.unchanged()
            if (fault := self._judge(status())) or unchanged:
                return fault
        before, self._searched = Directories(self.path, self._writable), None
        fault = self._judge(self._begin_status("--ignored", "--untracked-files=all")())
        if before.settled and not fault:
            self._searched = before
        return fault

    def _begin_status(self, *scope: str) -> Callable[[], str]:
        options = ("--porcelain=v2", "--branch", "--no-renames", "-z", *scope)
        return command.begin(self.path, "status", *options, environment=_MAY_REFRESH)

    def _judge(self, status: str) -> str | None:
        lines = command.items(status)
        if f"# branch.oid {self._sha}" not in lines:
            return f"HEAD is no longer {self._sha[:7]}"
        if "# branch.head (detached)" not in lines:
            return "HEAD is no longer detached"
        fields_before_path = {"1": 8, "u": 10}
        changed = [
            line.split(" ", fields_before_path.get(line[0], 1))[-1]
            for line in lines
            if line[0] != "#" and not (line[0] in "?!" and f"{line[2:]}/".startswith(self._writable))
        ]
        return _fault(changed, "changed or added")

    def _index_fault(self) -> str | None:
        """Flags in the index hide edits from `git status`. An index that passed once need not be listed."""
        git_dir = os.fsdecode((self.path / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
        index = Path(self.path, git_dir, "index").read_bytes()
        if index == self._sound_index:
            return None
        hidden = [
            line[2:]
            for line in command.items(command.run(self.path, "ls-files", "-v", "-z"))
            if line[0] != ("S" if line[2:] in self._withheld else "H")
        ]
        if not hidden:
            self._sound_index = index
        return _fault(hidden, "flagged differently in git's index")

    def _withholding_fault(self) -> str | None:
        present = sorted(path for path in self._withheld if os.path.lexists(self.path / path))
        return _fault(present, "withheld but present")


def _fault(paths: Sequence[str], state: str) -> str | None:
    return f"{state}: {some(paths)}" if paths else None
