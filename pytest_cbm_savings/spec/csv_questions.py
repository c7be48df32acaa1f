"""Questions in CSV, as spreadsheets save it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from ..errors import InputError
from .questions import Location, tidy_key
from .schema import unknown
from .text import MAX_FILE_BYTES

MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_GROUPS = {
    **dict.fromkeys(("id", "question", "dimension", "answer", "applies", "notes", "expect", "target")),
    **dict.fromkeys(("mentions", "cites", "forbids", "max_extra"), "expect"),
    **dict.fromkeys(("kind", "symbol", "file"), "target"),
}


def read_csv(text: str, shown: str) -> Iterator[tuple[object, Location]]:
    if not text.strip():
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    separator, header_line = _find_header(text, shown)
    lines = islice(io.StringIO(text), header_line - 1, None)
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = header_line
    try:
        columns = _columns(next(reader), f"{shown}:{line}")
        line = header_line + reader.line_num
        for cells in reader:
            if any(cell.strip() for cell in cells) and list(map(_column, cells)) != columns:
                yield _row(columns, cells, f"{shown}:{line}", separator), Location(shown, line)
            line = header_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{shown}:{line}: not valid CSV: {error}. Check this row's quotes.") from error


def _find_header(text: str, shown: str) -> tuple[str, int]:
    """The separator and line of the header: the row with a `question` cell and the most known columns."""
    best = (0, ",", 0)
    for number, line in enumerate(islice(io.StringIO(text), MAX_TITLE_ROWS), 1):
        for separator in _SEPARATORS:
            names = [_column(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            known = sum(name in _GROUPS for name in names)
            if "question" in names and known > best[0]:
                best = (known, separator, number)
        if best[0] > 1:
            break
    if not best[0]:
        raise InputError(f"{shown}:1: no header with a `question` column in the first {MAX_TITLE_ROWS} lines")
    return best[1], best[2]


def _column(cell: str) -> str:
    name = re.sub(r"^(?:expect|target)[._]", "", tidy_key(cell.strip().strip('"')))
    return "notes" if name in ("note", "remark", "remarks", "comment", "comments") else name


def _columns(cells: list[str], where: str) -> list[str]:
    columns = list(map(_column, cells))
    for index, name in enumerate(columns):
        if name and name not in _GROUPS and not name.startswith("#"):
            # Ignoring it could drop an expectation, and so pass a wrong answer.
            raise InputError(f"{where}: {unknown('column', name, _GROUPS)} To ignore one, start it with #.")
        if name and name in columns[:index]:
            raise InputError(f"{where}: the column {name!r} is given twice")
    return columns


def _row(columns: list[str], cells: list[str], where: str, separator: str) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, cell in zip_longest(columns, map(str.strip, cells), fillvalue=""):
        if not cell or name.startswith("#"):
            continue
        if not name:
            raise InputError(
                f"{where}: {cell[:40]!r} is under no column. Quote cells that hold {separator!r}."
            )
        if name in ("expect", "target"):
            row.setdefault(name, {}).update(_json(cell, dict, f"{where}: {name}"))
        elif group := _GROUPS[name]:
            is_list = name in ("mentions", "cites", "forbids")
            row.setdefault(group, {})[name] = _list(name, cell, where) if is_list else cell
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
    return [item for item in map(str.strip, re.split(r"[;,|\n]", cell)) if item]


def _json(cell: str, kind: type, where: str) -> Any:
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise InputError(f"{where}: {cell[:40]!r} is not a JSON {'list' if kind is list else 'object'}")
    return value
