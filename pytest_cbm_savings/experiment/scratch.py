"""The run's temporary directory, which holds the worktrees and the private CBM."""

import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .. import posix
from ..cbm.processes import end_processes

# CBM's runtime directory may have about 62 bytes on macOS, and ours adds 25 to this.
_PLAIN_AND_SHORT = re.compile(r"[A-Za-z0-9_./-]{1,36}")


def _parent(keep_out_of: Sequence[Path]) -> Path:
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
    path = _parent(keep_out_of) / f"cbm-{secrets.randbelow(10**12):012}"
    path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        end_processes(path)
        shutil.rmtree(path, ignore_errors=True)
