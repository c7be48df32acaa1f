"""Shows that no entry has been added anywhere in a tree, far quicker than listing it."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

# A change within one tick of a file system's clock can leave the time as it was. The coarsest tick is 2 s.
_TICK_NS = 2_100_000_000


def _stamp(path: bytes) -> tuple[int, int]:
    status = os.lstat(path)
    return status.st_ino, status.st_ctime_ns


def _raise(error: OSError) -> None:
    raise error


class Directories:
    """Adding, removing or renaming an entry sets its directory's change time, which cannot be set back."""

    def __init__(self, root: Path, leave_out: Iterable[str]) -> None:
        started, skipped = time.time_ns(), {os.fsencode(root / path) for path in leave_out}
        self._paths: list[bytes] = []
        for path, below, _ in os.walk(os.fsencode(root), onerror=_raise):
            below[:] = (name for name in below if os.path.join(path, name) not in skipped)
            self._paths.append(path)
        self._stamps = list(map(_stamp, self._paths))
        self.settled = all(changed < started - _TICK_NS for _, changed in self._stamps)

    def unchanged(self) -> bool:
        try:
            return self._stamps == list(map(_stamp, self._paths))
        except OSError:
            return False
