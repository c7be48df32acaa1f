"""Ends the CBM processes of one run, and no others."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

_PATIENCE = 5


def end_processes(scratch: Path) -> None:
    """The daemon detaches, so it is known by the private runtime directory in its environment."""
    deadline = time.monotonic() + _PATIENCE
    while (ours := _processes_of(scratch)) and time.monotonic() < deadline:
        for process in ours:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def _processes_of(scratch: Path) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid != os.getpid() and process.environ().get("CBM_RUNTIME_DIR", "").startswith(f"{scratch}/"):
                found.append(process)
    return found
