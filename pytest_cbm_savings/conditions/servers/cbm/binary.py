"""Finds the CBM executable, and refuses one that cannot be kept apart from the user's own daemon."""

import mmap
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ....errors import InputError
from ....settings import BUILTIN
from ..environment import child_environment, search_path
from ..stand_in import STAND_IN_NAME
from .executable import behind_launcher, logged_sha256, sha256_of

EXECUTABLE = "codebase-memory-mcp"
FIRST_ISOLABLE = (0, 10, 5)
# Generous, because the makers' PyPI and npm launchers download the executable on first use.
_COMMAND_TIMEOUT = 600


@dataclass(frozen=True)
class Binary:
    command: tuple[str, ...]
    version: str
    stand_in: bool
    sha256: str | None = None


def find_command(setting: str | None) -> tuple[str, ...]:
    if setting == BUILTIN:
        return (sys.executable, "-P", "-m", "pytest_cbm_savings.conditions.servers.stand_in")
    if found := shutil.which(setting or EXECUTABLE, path=search_path()):
        return (os.path.abspath(found),)
    if setting:
        raise InputError(f"The CBM binary {setting} does not exist or is not executable.")
    raise InputError(
        f"{EXECUTABLE} was not found on PATH. Install it (this package's `cbm` extra does), name it with "
        "--cbm-binary=PATH, or try the plugin on its stand-in with --cbm-binary=builtin."
    )


def run_command(
    command: Sequence[str], environment: Mapping[str, str], cwd: Path
) -> subprocess.CompletedProcess[str]:
    """Runs a CBM command that is not a tool call. It gets no input, since an open pipe can hang it."""
    try:
        done = subprocess.run(
            command,
            env=child_environment(environment),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_COMMAND_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"CBM could not be run: {error}") from error
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` exited with {done.returncode}: {done.stderr.strip()[-500:]}")
    return done


def identify(command: tuple[str, ...], scratch: Path) -> Binary:
    private = {"CBM_CACHE_DIR": str(scratch / "unused"), "CBM_RUNTIME_DIR": str(scratch)}
    banner = run_command([*command, "--version"], private, scratch).stdout.strip()
    named = re.search(rf"^({EXECUTABLE}|{STAND_IN_NAME}) v?(\S+)", banner, re.MULTILINE)
    if not named:
        raise InputError(f"{command[0]} is not {EXECUTABLE}: its --version printed {banner[:100]!r}.")
    binary = Binary(command, named[2], stand_in=named[1] == STAND_IN_NAME)
    if not binary.stand_in and not _isolable(binary):
        raise InputError(
            f"CBM {binary.version} cannot be isolated: before {'.'.join(map(str, FIRST_ISOLABLE))} it "
            "ignores CBM_RUNTIME_DIR, so it would share a daemon with your own CBM. Upgrade it."
        )
    return binary if binary.stand_in else replace(binary, sha256=_sha256(binary, scratch))


def _sha256(binary: Binary, scratch: Path) -> str | None:
    # CBM logs its hash only if no other CBM is using the runtime directory.
    place = scratch / str(os.getpid())
    place.mkdir(mode=0o700, exist_ok=True)
    private = {"CBM_CACHE_DIR": str(place / "c"), "CBM_RUNTIME_DIR": str(place), "CBM_LOG_LEVEL": "info"}
    log = ""
    with suppress(InputError):
        log = run_command([*binary.command, "config", "list"], private, scratch).stderr
    shutil.rmtree(place, ignore_errors=True)
    return logged_sha256(log) or sha256_of(behind_launcher(binary.command[0], binary.version))


def _isolable(binary: Binary) -> bool:
    if number := re.match(r"(\d+)\.(\d+)\.(\d+)", binary.version):
        return tuple(map(int, number.groups())) >= FIRST_ISOLABLE
    # A build from source calls itself "dev". It can only honour the variable if it holds its name.
    with open(binary.command[0], "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
        return code.find(b"CBM_RUNTIME_DIR") >= 0
