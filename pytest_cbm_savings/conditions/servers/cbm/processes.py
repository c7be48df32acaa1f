"""The CBM processes of one run, and no others."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_PATIENCE = 5


def unless_unreadable() -> suppress:
    """For any psutil call on a process, which may be gone or another user's.

    On macOS, psutil can raise `SystemError` for such a process.
    """
    return suppress(psutil.Error, OSError, SystemError)


class Load(NamedTuple):
    rss_bytes: int
    descriptors: int


class Processes:
    """The daemon detaches, so it is known by the private runtime directory in its environment."""

    def __init__(self, below: Path) -> None:
        self._prefix = f"{below}/"
        self._known: dict[int, psutil.Process | None] = {os.getpid(): None}

    def _identify(self, pid: int) -> psutil.Process | None:
        with unless_unreadable():
            process = psutil.Process(pid)
            return process if process.environ().get("CBM_RUNTIME_DIR", "").startswith(self._prefix) else None
        return None

    def alive(self) -> list[psutil.Process]:
        self._known = {
            pid: self._known[pid] if pid in self._known else self._identify(pid) for pid in psutil.pids()
        }
        return list(filter(None, self._known.values()))

    def load(self) -> Load | None:
        """Of all of them together."""
        loads = []
        for process in self.alive():
            with unless_unreadable():
                loads.append(Load(process.memory_info().rss, process.num_fds()))
        if not loads:
            return None
        return Load(sum(load.rss_bytes for load in loads), sum(load.descriptors for load in loads))


def end_processes(scratch: Path, grace: float = 0) -> None:
    """Those that have not ended by themselves within `grace` seconds are killed."""
    started = time.monotonic()
    while (ours := Processes(scratch).alive()) and (waited := time.monotonic() - started) < grace + _PATIENCE:
        for process in ours if waited >= grace else ():
            with unless_unreadable():
                process.kill()
        time.sleep(0.01)
