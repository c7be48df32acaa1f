"""The report as text of at most 100 columns."""

import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from .parts import Command, Table, View, flattened

WIDTH = 100
MOST_ROWS = 25
_INDENT = "  "
_LONGEST_LINE = 600
_LABEL = 20


def render(view: View, directory: str | None = None) -> list[str]:
    lines = [line for text in view.lead for line in _wrap(text, "")]
    for section in view.sections:
        lines += ["", section.title]
        for index, part in enumerate(flattened(section, MOST_ROWS)):
            if isinstance(part, Table):
                lines += [""] * bool(index) + list(_table(part))
            elif isinstance(part, Command):
                lines.append(_INDENT + printable(part.text))
            elif isinstance(part, str):
                lines += _wrap(part, _INDENT)
    return [*lines, "", "Run directory", *_wrap(directory, _INDENT)] if directory else lines


def printable(text: str) -> str:
    """Text from users, servers and models may hold line breaks and terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def _wrap(text: str, indent: str) -> list[str]:
    text = printable(text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "...")
    return textwrap.wrap(
        text, WIDTH, initial_indent=indent, subsequent_indent=indent * 2, break_on_hyphens=False
    )


def _room_for_labels(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    # tabulate pads each header by two, and puts two spaces between columns.
    columns = list(zip([f"{name}  " for name in header], *rows, strict=True))[1:]
    widths = (max(len(line) for cell in column for line in cell.split("\n")) for column in columns)
    return WIDTH - len(_INDENT) - sum(width + 2 for width in widths)


def _table(table: Table) -> Iterator[str]:
    rows = [list(map(printable, row)) for row in table.rows]
    if _room_for_labels(table.header, rows) < _LABEL:
        rows = [[label, *(cell.replace(" to ", "\nto ") for cell in figures)] for label, *figures in rows]
    room = max(_room_for_labels(table.header, rows), 12)
    rows = [
        [label if len(label) <= room else f"{label[: room - 9]}~{label[-8:]}", *rest] for label, *rest in rows
    ]
    alignment = ["left"] + ["right"] * (len(table.header) - 1)
    text = tabulate(rows, table.header, tablefmt="plain", disable_numparse=True, colalign=alignment)
    return (_INDENT + line for line in text.split("\n"))
