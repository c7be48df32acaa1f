"""Records as JSON files that appear whole or not at all."""

import json
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from ..errors import InputError
from ..names import is_finder_file
from .upgrade import upgraded

T = TypeVar("T")


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(text)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    partial.replace(path)


def append(path: Path, data: bytes) -> None:
    """All of it, or nothing."""
    with path.open("ab", buffering=0) as file:
        start, rest = file.tell(), memoryview(data)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(start)
            raise


def to_json(record: object, indent: int | None = 1) -> str:
    return json.dumps(msgspec.to_builtins(record), indent=indent) + "\n"


def write_record(path: Path, record: object, *, durable: bool = True) -> None:
    write_text(path, to_json(record), durable=durable)


def records_in(directory: Path, pattern: str) -> list[Path]:
    return sorted(path for path in directory.glob(pattern) if not is_finder_file(path.name))


def damaged(path: Path, problem: object) -> InputError:
    return InputError(f"{path} cannot be read: {problem}")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def read_record(path: Path, kind: type[T]) -> T:
    try:
        value = json.loads(path.read_bytes(), parse_float=_finite, parse_constant=_finite)
        return msgspec.convert(upgraded(value, kind), kind)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise damaged(path, error) from error


def read_checked(path: Path, kind: type[T], problems_in: Callable[[T], Iterable[str]]) -> T:
    record = read_record(path, kind)
    for problem in problems_in(record):
        raise damaged(path, problem)
    return record
