"""Records as JSON files that appear whole or not at all."""

import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from ..errors import InputError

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


def read_record(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
