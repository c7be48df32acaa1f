"""The usage in the logs of one agent session that the user ran by hand."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ...errors import ClientFailure, InputError
from . import log_class
from .logs.log import MAX_LINE_BYTES, Log


def read_logs(client: str, paths: Sequence[Path]) -> Log:
    log = log_class(client)()
    seen: dict[str, Path] = {}
    latest = ""
    for path in paths:
        try:
            digest, began = _feed(log, path)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: the file is not UTF-8. Save it again as UTF-8.") from error
        if digest in seen:
            raise InputError(f"{path} repeats {seen[digest]}, and would be counted twice.")
        if began and began < latest:
            raise InputError(f"{path} began before the file ahead of it. Give the files in order.")
        seen[digest], latest = path, began or latest
        log.end_of_output()
    try:
        log.finish()
    except ClientFailure as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from error
    if not log.turns:
        raise InputError(
            f"{', '.join(map(str, paths))}: there is no session of {log.client} here. "
            f"Save what it prints with {log.flags}."
        )
    return log


def _feed(log: Log, path: Path) -> tuple[str, str]:
    """Gives a digest of the file's events, and the time of the first if it is a process's output."""
    digest, began = hashlib.sha256(), ""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), ""), 1):
            try:
                if event := log.feed(line):
                    began = began or log.time_of(event)
                    digest.update(line.strip().encode())
            except ClientFailure as error:
                raise InputError(
                    f"{path}:{number}: {error}\nThis reads the output of {log.flags}."
                ) from error
    return digest.hexdigest(), began
