"""Rows of a CSV file, as spreadsheets save it."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from ..errors import InputError
from .text import MAX_FILE_BYTES, tidy_key

MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Layout:
    """The first `required` column marks the header. `known` has those too."""

    required: tuple[str, ...]
    known: tuple[str, ...]
    rename: Callable[[str], str] = str
    refuse_unknown: bool = False

    def column(self, cell: str) -> str:
        return self.rename(tidy_key(cell.strip().strip('"')))


def read_rows(text: str, shown: str, layout: Layout) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that has any text, as its first line and its filled cells of known columns."""
    if not text.strip():
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    separator, header_line = _find_header(text, shown, layout)
    lines = islice(io.StringIO(text), header_line - 1, None)
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = header_line
    try:
        columns = _columns(next(reader), f"{shown}:{line}", layout)
        line = header_line + reader.line_num
        for cells in reader:
            repeats_header = all(
                layout.column(c) == name for c, name in zip_longest(cells, columns, fillvalue="")
            )
            if any(cell.strip() for cell in cells) and not repeats_header:
                yield line, _row(columns, cells, f"{shown}:{line}", separator, layout)
            line = header_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{shown}:{line}: not valid CSV: {error}. Check this row's quotes.") from error


def _find_header(text: str, shown: str, layout: Layout) -> tuple[str, int]:
    """The separator and line of the header: the row with the marking cell and the most known columns."""
    best, mark = (0, ",", 0), layout.required[0]
    for number, line in enumerate(islice(io.StringIO(text), MAX_TITLE_ROWS), 1):
        for separator in _SEPARATORS:
            names = [layout.column(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            known = sum(name in layout.known for name in names)
            if mark in names and known > best[0]:
                best = (known, separator, number)
        if best[0] > 1:
            break
    if not best[0]:
        raise InputError(f"{shown}:1: no header with a `{mark}` column in the first {MAX_TITLE_ROWS} lines")
    return best[1], best[2]


def _columns(cells: list[str], where: str, layout: Layout) -> list[str]:
    columns, seen = list(map(layout.column, cells)), set()
    for name in columns:
        if name in seen:
            raise InputError(f"{where}: the column {name!r} is given twice")
        if name in layout.known:
            seen.add(name)
        elif layout.refuse_unknown and name and not name.startswith("#"):
            from .schema import unknown  # jsonschema is slow to import

            raise InputError(
                f"{where}: {unknown('column', name, layout.known)} To ignore one, start it with #."
            )
    if missing := [name for name in layout.required if name not in seen]:
        raise InputError(f"{where}: the header lacks {', '.join(missing)}")
    return columns


def _row(columns: list[str], cells: list[str], where: str, separator: str, layout: Layout) -> dict[str, str]:
    row = {}
    for name, cell in zip_longest(columns, map(str.strip, cells), fillvalue=""):
        if cell and not name:
            raise InputError(
                f"{where}: {cell[:40]!r} is under no column. Quote cells that hold {separator!r}."
            )
        if cell and name in layout.known:
            row[name] = cell
    return row
