"""Every call that only POSIX systems have. A port to Windows starts here."""

import errno
import fcntl
import os
import resource
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

SHORT_TEMP = Path("/tmp")


def try_lock(file: BinaryIO | int) -> bool:
    """Lock an open file against other processes. Closing it, or dying, releases the lock."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def share_lock(descriptor: int) -> None:
    """Wait for a lock that others may hold too, and that makes `try_lock` fail."""
    fcntl.flock(descriptor, fcntl.LOCK_SH)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for a file or directory that exists, and exclude other threads and processes from it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def allow_open_files(wanted: int) -> int:
    """Raise this process's limit, which children inherit. Returns how many of `wanted` it allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    except (OSError, ValueError):
        # macOS has a further limit, kern.maxfilesperproc.
        return soft
    return allowed


def open_own_directory(path: Path) -> int:
    """It must be this user's, and no link."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    if os.fstat(descriptor).st_uid != os.geteuid():
        os.close(descriptor)
        raise PermissionError(errno.EPERM, "it belongs to another user")
    return descriptor


def others_can_replace(directory: Path) -> bool:
    """Whether any user could swap the directory's entries, which makes CBM refuse it as a parent."""
    status = directory.stat()
    sticky_for_root = status.st_uid == 0 and status.st_mode & stat.S_ISVTX
    return bool(status.st_mode & stat.S_IWOTH) and not sticky_for_root


def interrupt_group(leader: int) -> None:
    _signal_group(leader, signal.SIGINT)


def kill_group(leader: int) -> None:
    _signal_group(leader, signal.SIGKILL)


def _signal_group(leader: int, number: int) -> None:
    # macOS refuses to signal a group that has only zombies left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def memory_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM, with which CI cancels a job, like Ctrl-C, unless something else already handles it."""
    free = threading.current_thread() is threading.main_thread()
    free = free and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if free:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if free:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
