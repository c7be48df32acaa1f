"""The run's temporary directory on one machine, which holds the worktrees and the private CBM.

Each process that uses it holds a shared lock. The last to leave removes it, and so does any later run
that finds it with no holder.
"""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import posix
from ..conditions.servers.cbm.processes import end_processes
from ..errors import InputError

# CBM's runtime directory may have about 62 bytes on macOS, and ours adds 25 to this.
_PLAIN_AND_SHORT = re.compile(r"[A-Za-z0-9_./-]{1,36}")
_DIGITS = 12
_MARKER = ".pytest-cbm-savings"


def scratch_parent(keep_out_of: Sequence[Path]) -> Path:
    """TMPDIR, unless CBM would refuse it or mishandle it, or clients would find the project above it."""
    preferred = Path(tempfile.gettempdir()).resolve()
    usable = (
        _PLAIN_AND_SHORT.fullmatch(str(preferred))
        and not any(map(posix.others_can_replace, (preferred, *preferred.parents)))
        and not any(map(preferred.is_relative_to, keep_out_of))
    )
    return preferred if usable else posix.SHORT_TEMP.resolve()


@contextmanager
def scratch_directory(keep_out_of: Sequence[Path]) -> Iterator[Path]:
    # CBM prints this path in snippets. Random digits cost the same tokens in every run; letters do not.
    name = f"cbm-{secrets.randbelow(10**_DIGITS):0{_DIGITS}}"
    with shared_scratch(scratch_parent(keep_out_of) / name) as path:
        yield path


@contextmanager
def shared_scratch(path: Path) -> Iterator[Path]:
    for other in path.parent.glob(f"cbm-{'[0-9]' * _DIGITS}"):
        if other != path:
            _remove_if_left(other)
    try:
        descriptor = _enter(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be created: {error.strerror}. Set TMPDIR to another place."
        ) from error
    try:
        yield path
    finally:
        os.close(descriptor)
        _remove_if_left(path)


def _enter(path: Path) -> int:
    while True:
        path.mkdir(mode=0o700, exist_ok=True)
        # Its last user may be removing it just now.
        with suppress(FileNotFoundError):
            descriptor = posix.open_own_directory(path)
            posix.share_lock(descriptor)
            if path.exists() and os.path.samestat(os.fstat(descriptor), path.stat()):
                (path / _MARKER).touch()
                return descriptor
            os.close(descriptor)


def _remove_if_left(path: Path) -> None:
    with suppress(OSError):
        descriptor = posix.open_own_directory(path)
        try:
            if (path / _MARKER).exists() and posix.try_lock(descriptor):
                end_processes(path)
                # The marker goes last, so that a removal that is killed is taken up again.
                for entry in path.iterdir():
                    shutil.rmtree(entry, ignore_errors=True)
                shutil.rmtree(path, ignore_errors=True)
        finally:
            os.close(descriptor)
