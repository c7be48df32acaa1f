"""The usage in the logs of one agent session that the user ran by hand."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from ...errors import ClientFailure, InputError
from . import log_class
from .logs.log import MAX_LINE_BYTES, Log

# The first line of an array of events, or of an event that is spread over many lines.
_DOCUMENT = re.compile(r"\s*(?:\[\s*\{|[\[{]\s*$)")
_NEXT_VALUE = re.compile(r'^[ \t]*(?=\[\s*\{|\{\s*")', re.MULTILINE)


def read_logs(client: str, paths: Sequence[Path]) -> Log:
    log = log_class(client)()
    seen: dict[str, Path] = {}
    latest = ""
    given = {path.resolve() for path in paths}
    beside = [other for path in paths for other in log.files_beside(path) if other.resolve() not in given]
    for path in [*paths, *beside]:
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


def notes_on(log: Log) -> list[str]:
    """What the counts do not say: how the session ended, and why any of them is missing."""
    notes = []
    if not all(turn.ended for turn in log.turns):
        notes.append(f"The output of {log.client} is cut short. Any count here is of a part.")
    for number, turn in enumerate(log.turns, 1):
        if turn.error:
            what = "The session" if turn is log.turn else f"Prompt {number}"
            notes.append(f"{what} ended in an error: {' '.join(str(turn.error).split())}")
    windows = log.windows().values()
    lacks_tokens = any(usage.total_tokens is None for usage in windows)
    if lacks_tokens or any(usage.tool_calls is None for usage in windows):
        notes += dict.fromkeys(log.gaps())
    if lacks_tokens and not log.gaps():
        notes.append("The tokens are null because the logs do not have the usage of every request.")
    return notes


def _events_in(file: TextIO, path: Path) -> Iterator[tuple[int, str]]:
    """One line for each event, with the number of the line on which it starts."""
    one_to_a_line = False
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), ""), 1):
        if not one_to_a_line and _DOCUMENT.match(line):
            text = line + file.read(MAX_LINE_BYTES)
            if len(text) > MAX_LINE_BYTES:
                raise InputError(
                    f"{path}: JSON of over {MAX_LINE_BYTES // 2**20} MiB needs one event a line."
                )
            yield from _events_of_documents(text, number, path)
        else:
            one_to_a_line |= line.lstrip().startswith("{")
            yield number, line


def _events_of_documents(text: str, number: int, path: Path) -> Iterator[tuple[int, str]]:
    start = end = 0
    while found := _NEXT_VALUE.search(text, end):
        number += text.count("\n", start, found.end())
        start = found.end()
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: the JSON here is cut short or damaged: {error}") from error
        for event in value if isinstance(value, list) else [value]:
            yield number, json.dumps(event)


def _feed(log: Log, path: Path) -> tuple[str, str]:
    """Gives a digest of the file's events, and the time of the first if it is a process's output."""
    digest, began = hashlib.sha256(), ""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in _events_in(file, path):
            try:
                if event := log.feed(line):
                    began = began or log.time_of(event)
                    digest.update(line.strip().encode())
            except ClientFailure as error:
                raise InputError(
                    f"{path}:{number}: {error}\nThis reads the output of {log.flags}."
                ) from error
    return digest.hexdigest(), began
