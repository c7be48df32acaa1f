"""The current worktree of each role, shared by every process of a run.

Worktrees are numbered. One that fails its check is condemned by a marker file and left as it is;
the next session gets a new one under the next number.
"""

import asyncio
import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..concurrency import SharedCall, file_lock
from ..errors import GitFailure, IsolationBreach
from ..globs import matching
from ..records import Replacement
from ..source import Source
from .private import SYMLINK, PrivateRepository
from .worktree import Worktree

MAX_WORKTREES = 20
# Seconds between two checks of one worktree, for each other pair that may come to share the next.
_SPACING = 0.005
PRIVATE_REPOSITORY = "repository.git"


@dataclass(frozen=True)
class Role:
    """What a series of worktrees is for. CBM prints their paths, which differ only in `letter`.

    `writable` is where an external server keeps its index in the worktree.
    """

    letter: str
    title: str
    writable: tuple[str, ...] = ()


BASELINE_ROLE = Role("b", "baseline")
GRAPH_ROLE = Role("g", "graph")


class Slot:
    """One numbered worktree. Its marker files, and its CBM, live in `home`, beside the worktree."""

    def __init__(self, role: Role, number: int, home: Path, worktree: Worktree, jobs: int) -> None:
        self.role = role
        self.number = number
        self.home = home
        self.worktree = worktree
        self.path = worktree.path
        self.check = SharedCall(partial(asyncio.to_thread, worktree.fault), min(jobs - 1, 8) * _SPACING)
        self.ready = home / ".ready"
        self.condemned = home / ".condemned"


class FrozenWorktrees:
    def __init__(
        self,
        scratch: Path,
        repository: PrivateRepository,
        name: str,
        withheld: Sequence[str],
        jobs: int = 1,
    ) -> None:
        self._jobs = jobs
        self.repository = repository
        self.withheld = tuple(withheld)
        self.source = Source(repository.tree.keys() - withheld, self._read)
        self.on_replacement: Callable[[Replacement], None] = lambda _: None
        self.scratch = scratch
        self.name = name
        self._slots: dict[Role, Slot] = {}

    def apart(
        self, folder: str, patterns: Sequence[str] = (), restore: str | tuple[()] = ()
    ) -> "FrozenWorktrees":
        """Other worktrees of the commit, which also withhold `patterns`, but nothing under `restore`."""
        # What git can show is decided by these worktrees, whichever are made first.
        self.repository.stop_borrowing(self.withheld)
        (self.scratch / folder).mkdir(mode=0o700, exist_ok=True)
        more = (path for pattern in patterns for path in matching(list(self.repository.tree), pattern))
        return FrozenWorktrees(
            self.scratch / folder,
            self.repository,
            self.name,
            sorted({*more, *(path for path in self.withheld if not path.startswith(restore))}),
        )

    def _read(self, path: str) -> bytes:
        content = self.repository.read(path)
        if self.repository.tree[path].mode != SYMLINK:
            return content
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), content.decode(errors="replace")))
        return self.repository.read(target) if target in self.source.files else b""

    def _slot(self, role: Role, number: int) -> Slot:
        home = self.scratch / f"{role.letter}{number:02}"
        worktree = Worktree(home / self.name, self.repository.sha, self.withheld, role.writable)
        return Slot(role, number, home, worktree, self._jobs)

    async def current(self, role: Role) -> Slot:
        """The worktree that is not known to be faulty, created if need be."""
        if role not in self._slots:
            self._slots[role] = self._slot(role, 1)
        while (slot := self._slots[role]).condemned.exists():
            if slot.number == MAX_WORKTREES:
                if not slot.ready.exists():
                    reason = slot.condemned.read_text(encoding="utf-8")
                    raise GitFailure(f"no {role.title} worktree could be made: {reason}")
                raise IsolationBreach(f"{MAX_WORKTREES} {role.title} worktrees in a row failed their check")
            self._slots[role] = self._slot(role, slot.number + 1)
        if not slot.ready.exists():
            # Concurrent `git worktree add` commands race, so all roles share the lock.
            async with file_lock(self.repository.path.with_name("worktrees.lock")):
                if not slot.ready.exists():
                    await self._create(slot)
        return slot

    async def _create(self, slot: Slot) -> None:
        slot.home.mkdir(mode=0o700, exist_ok=True)
        try:
            await asyncio.to_thread(slot.worktree.check_out, self.repository)
        except GitFailure as error:
            self._condemn(slot, str(error))
            raise
        slot.ready.touch()

    async def fault(self, slot: Slot) -> str | None:
        """Check the worktree now. One that ever failed, in any process, stays failed."""
        if reason := await slot.check():
            self._condemn(slot, reason)
        elif slot.condemned.exists():
            return slot.condemned.read_text(encoding="utf-8") or "another session found it changed"
        return reason

    def _condemn(self, slot: Slot, reason: str) -> None:
        with (
            suppress(FileExistsError),
            slot.condemned.open("x", encoding="utf-8", errors="replace") as marker,
        ):
            marker.write(reason)
            self.on_replacement(Replacement(slot.role.title, slot.number, reason))

    async def checked(self, role: Role) -> Slot:
        """A worktree that has just passed its check."""
        while await self.fault(slot := await self.current(role)):
            pass
        return slot
