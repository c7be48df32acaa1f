"""Runs git. A command that fails raises; it is never read as an empty result."""

import os
import subprocess
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import GitFailure, InputError
from .environment import NO_USER_CONFIG


def start(directory: Path, *arguments: str, environment: Mapping[str, str] = NO_USER_CONFIG) -> Any:
    """GitPython's handle on a running git command, which ends the process when it is dropped."""
    try:
        import git
    except ImportError as error:
        raise InputError("git was not found on PATH. Install git 2.32 or later.") from error
    command = [git.Git.GIT_PYTHON_GIT_EXECUTABLE or "git", "-C", str(directory), *arguments]
    # Its own session keeps Ctrl-C from looking like a failed worktree check.
    return git.Git().execute(
        command, as_process=True, istream=subprocess.PIPE, env=environment, start_new_session=True
    )


def run(
    directory: Path,
    *arguments: str,
    feed: Iterable[str] = (),
    accept: Collection[int] = (0,),
    environment: Mapping[str, str] = NO_USER_CONFIG,
) -> str:
    """The command's output. `feed` goes to its input, each item ended by NUL."""
    return _finish(start(directory, *arguments, environment=environment), arguments[0], feed, accept)


def begin(directory: Path, *arguments: str, environment: Mapping[str, str]) -> Callable[[], str]:
    """What waits for the command's output, so that the caller can work meanwhile."""
    return partial(_finish, start(directory, *arguments, environment=environment), arguments[0], (), (0,))


def _finish(process: Any, name: str, feed: Iterable[str], accept: Collection[int]) -> str:
    output, errors = process.communicate(b"".join(os.fsencode(item) + b"\0" for item in feed))
    if process.returncode not in accept:
        message = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        raise GitFailure(f"git {name} failed: {message}")
    return os.fsdecode(output)


def items(output: str) -> list[str]:
    """The items of a command that was given `-z`."""
    return output.split("\0")[:-1]
