"""Reads `*.cbm.yaml`, `*.cbm.jsonl` and `*.cbm.csv`."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from .csv_questions import read_csv
from .questions import Declared, Location, declare
from .text import read_text
from .yaml_questions import read_yaml


def read_questions(path: Path, shown: str) -> list[Declared]:
    """All questions in the file, or one error that lists every problem. Errors call the file `shown`."""
    reader = {".jsonl": read_jsonl, ".csv": read_csv}.get(path.suffix.lower(), read_yaml)
    declared, problems = [], []
    try:
        for raw, location in reader(read_text(path, shown), shown):
            try:
                declared.append(declare(raw, location))
            except InputError as error:
                problems.append(str(error))
    except InputError as error:
        problems.append(str(error))
    if not declared and not problems:
        problems.append(f"{shown}:1: the file holds no questions. Add some, or remove it.")
    if problems:
        raise InputError.listing(problems)
    return declared


def read_jsonl(text: str, shown: str) -> Iterator[tuple[object, Location]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            raw = json.loads(line, object_pairs_hook=_without_duplicates)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise InputError(f"{shown}:{number}: each line must be one JSON object: {cause}") from error
        yield raw, Location(shown, number)


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is given twice")
        mapping[key] = value
    return mapping
