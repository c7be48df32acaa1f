"""Questions in CSV."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from .questions import COMMIT_KEYS, LIST_KEYS, Location
from .tables import Layout, read_rows

_GROUPS = {
    **dict.fromkeys(("id", "question", "dimension", "difficulty", "answer", "applies", "notes", "generated")),
    **dict.fromkeys(("expect", "target", *COMMIT_KEYS)),
    **dict.fromkeys((*LIST_KEYS, "source", "max_extra"), "expect"),
    **dict.fromkeys(("kind", "symbol", "file", "directory"), "target"),
}


def _column(name: str) -> str:
    name = re.sub(r"^(?:expect|target)[._]", "", name)
    return "notes" if name in ("note", "remark", "remarks", "comment", "comments") else name


# Ignoring an unknown column could drop an expectation, and so pass a wrong answer.
_LAYOUT = Layout(required=("question",), known=tuple(_GROUPS), rename=_column, refuse_unknown=True)


def read_csv(text: str, shown: str) -> Iterator[tuple[object, Location]]:
    for line, cells in read_rows(text, shown, _LAYOUT):
        yield _question(cells, f"{shown}:{line}"), Location(shown, line)


def _question(cells: dict[str, str], where: str) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, cell in cells.items():
        if name in ("expect", "target"):
            row.setdefault(name, {}).update(_json(cell, dict, f"{where}: {name}"))
        elif group := _GROUPS[name]:
            row.setdefault(group, {})[name] = _list(name, cell, where) if name in LIST_KEYS else cell
        else:
            row[name] = cell
    return row


def _list(name: str, cell: str, where: str) -> Any:
    if cell.startswith("["):
        return _json(cell, list, f"{where}: {name}")
    if name == "forbids" and "," in cell:
        raise InputError(
            f"{where}: forbids: a comma could separate two claims or be part of one. "
            "Separate claims with semicolons, or write a JSON list."
        )
    # A fact is a sentence, so its commas are its own.
    separators = r"[;|\n]" if name == "facts" else r"[;,|\n]"
    return [item for item in map(str.strip, re.split(separators, cell)) if item]


def _json(cell: str, kind: type, where: str) -> Any:
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise InputError(f"{where}: {cell[:40]!r} is not a JSON {'list' if kind is list else 'object'}")
    return value
