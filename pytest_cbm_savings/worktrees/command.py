"""Runs git. A command that fails raises; it is never read as an empty result."""

import errno
import os
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import GitFailure, InputError
from .environment import NO_USER_CONFIG

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.ENOSPC, errno.EDQUOT, errno.EIO)
_SHORTAGE_WORDS = (*map(os.strerror, _SHORTAGES), "Out of memory", "Out of diskspace")
# The status with which git itself gives up. A signal, or a program that cannot load, gives another.
_FATAL = 128


class GitRefusal(GitFailure):
    """git ran and gave up on what it found, as opposed to being failed by the machine."""


def start(directory: Path, *arguments: str, environment: Mapping[str, str] = NO_USER_CONFIG) -> Any:
    """GitPython's handle on a running git command, which ends the process when it is dropped."""
    try:
        import git
    except ImportError as error:
        raise InputError("git was not found on PATH. Install git 2.32 or later.") from error
    command = [git.Git.GIT_PYTHON_GIT_EXECUTABLE or "git", "-C", str(directory), *arguments]
    in_english = {**environment, "LC_ALL": "C"}
    try:
        # Its own session keeps Ctrl-C from looking like a failed worktree check.
        return git.Git().execute(
            command, as_process=True, istream=subprocess.PIPE, env=in_english, start_new_session=True
        )
    except (OSError, git.GitCommandNotFound) as error:
        raise GitFailure(f"git {arguments[0]} could not be started: {error}") from error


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


def lines(directory: Path, *arguments: str) -> Iterator[bytes]:
    """The output as it comes, for a command that may print more than memory holds."""
    process = start(directory, *arguments)
    yield from process.stdout
    _finish(process, arguments[0], (), (0,))


def pipe(directory: Path, *arguments: str, feed: Iterable[bytes]) -> None:
    """Run a command that reads all of `feed` before it prints anything."""
    process = start(directory, *arguments)
    # If it ends early, its own message says why.
    with suppress(BrokenPipeError):
        process.stdin.writelines(feed)
    _finish(process, arguments[0], (), (0,))


def _finish(process: Any, name: str, feed: Iterable[str], accept: Collection[int]) -> str:
    output, errors = process.communicate(b"".join(os.fsencode(item) + b"\0" for item in feed))
    message = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
    # git only warns of a file or directory that it could not open, and then gives a wrong status.
    shortage = any(words in message for words in _SHORTAGE_WORDS)
    if shortage or process.returncode not in accept:
        failure = GitRefusal if process.returncode == _FATAL and not shortage else GitFailure
        raise failure(f"git {name} failed: {message}")
    return os.fsdecode(output)


def items(output: str) -> list[str]:
    """The items of a command that was given `-z`."""
    return output.split("\0")[:-1]
