"""Has pytest collect the questions in a process of its own, and measure nothing."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..store.files import read_record
from .collected import PLAN_VARIABLE, Collected


def collect(arguments: Sequence[str], scratch: Path) -> Collected:
    """By pytest itself, since markers and hooks declare questions and clients too."""
    (path := scratch / "plan.json").unlink(missing_ok=True)
    only_looking = ["--collect-only", "-q", "-o", f"cache_dir={scratch}/cache"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments, *only_looking],
        env=os.environ | {PLAN_VARIABLE: str(path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if not path.exists():
        said = "\n".join((done.stderr or done.stdout).strip().splitlines()[-8:])
        raise InputError(f"pytest did not get as far as the questions.\n{said}")
    return read_record(path, Collected)
