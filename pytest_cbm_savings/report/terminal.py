"""The report as text of at most 100 columns."""

import textwrap
from collections.abc import Iterator

from tabulate import tabulate

from ..analysis.summary import Summary
from .view import Table, view_of

WIDTH = 100
MOST_ROWS = 25
_INDENT = "  "
_LONGEST_LINE = 600


def render(summary: Summary, directory: str) -> list[str]:
    view = view_of(summary, MOST_ROWS)
    lines = [line for text in view.lead for line in _wrap(text, "")]
    for section in view.sections:
        lines += ["", section.title]
        for index, part in enumerate(section.parts):
            if isinstance(part, Table):
                lines += [""] * bool(index) + list(_table(part))
            else:
                lines += _wrap(part, _INDENT)
    return [*lines, "", "Run directory", *_wrap(directory, _INDENT)]


def printable(text: str) -> str:
    """Text from users, servers and models may hold line breaks and terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def _wrap(text: str, indent: str) -> list[str]:
    text = printable(text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "...")
    return textwrap.wrap(
        text, WIDTH, initial_indent=indent, subsequent_indent=indent * 2, break_on_hyphens=False
    )


def _table(table: Table) -> Iterator[str]:
    # tabulate pads each header by two, and puts two spaces between columns.
    widths = [max(len(name) + 2, *(len(row[i]) for row in table.rows)) for i, name in enumerate(table.header)]
    room = max(WIDTH - len(_INDENT) - sum(width + 2 for width in widths[1:]), 12)
    rows = [
        [label if len(label) <= room else f"{label[: room - 9]}~{label[-8:]}", *figures]
        for label, *figures in table.rows
    ]
    alignment = ["left"] + ["right"] * (len(widths) - 1)
    text = tabulate(rows, table.header, tablefmt="plain", disable_numparse=True, colalign=alignment)
    return (_INDENT + line for line in text.split("\n"))
