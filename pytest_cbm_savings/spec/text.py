"""The text of a file that the user wrote."""

import re
from pathlib import Path

from ..errors import InputError

MAX_FILE_BYTES = 64 * 2**20


def read_text(path: Path, shown: str) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{shown}: the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{shown} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown}:{line}: the file is not UTF-8. Save it again as UTF-8.") from error


def tidy_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())
