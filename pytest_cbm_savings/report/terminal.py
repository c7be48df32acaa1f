"""The report as text of at most 100 columns."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tabulate import tabulate

from .parts import Command, Section, Table, View, flattened, label_of

WIDTH = 100
MOST_ROWS = 25
_INDENT = "  "
_LONGEST_LINE = 600
_LABEL = 20

# By the names that pytest's terminal has for them.
Style = Literal["bold", "red", "green", "yellow"] | None
_STYLE_OF_LABEL: dict[str, Style] = {"": None, "PASSED": "green", "FAILED": "red"}


@dataclass(frozen=True)
class Line:
    text: str
    style: Style = None


def render(view: View, directory: str | None = None) -> list[str]:
    return [line.text for line in styled(view, directory)]


def styled(view: View, directory: str | None = None) -> list[Line]:
    verdict, *notices = view.lead
    lines = wrapped(verdict, style="bold")
    for notice in notices:
        lines += wrapped(notice, style=_style_of(notice))
    place = [Section("Run directory", [directory])] if directory else []
    for section in [*view.sections, *place]:
        lines += [Line(""), Line(printable(section.title), "bold")]
        for index, part in enumerate(flattened(section, MOST_ROWS)):
            if isinstance(part, Table):
                lines += [Line("")] if index else []
                lines += table_lines(part, indent=_INDENT)
            elif isinstance(part, Command):
                lines.append(command_line(_INDENT + part.text))
            elif isinstance(part, str):
                lines += wrapped(part, style=_style_of(part), indent=_INDENT, hanging=_INDENT)
    return lines


def _style_of(text: str) -> Style:
    return _STYLE_OF_LABEL.get(label_of(text), "yellow")


def printable(text: str) -> str:
    """Text from users, servers and models may hold line breaks and terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def wrapped(
    text: str, width: int = WIDTH, style: Style = None, indent: str = "", hanging: str = ""
) -> list[Line]:
    text = printable(text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "...")
    lines = textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )
    return [Line(line, style) for line in lines]


def one_line(text: str, width: int = WIDTH, style: Style = None) -> Line:
    return Line(printable(text if len(text) <= width else text[: width - 3] + "..."), style)


def command_line(text: str) -> Line:
    """Never broken, so that it can be copied."""
    return Line(printable(text))


def _room_for_labels(header: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> int:
    # tabulate pads each header by two, and puts two spaces between columns.
    columns = list(zip([f"{name}  " for name in header], *rows, strict=True))[1:]
    widths = (max(len(line) for cell in column for line in cell.split("\n")) for column in columns)
    return width - sum(own + 2 for own in widths)


def table_lines(table: Table, width: int = WIDTH, indent: str = "") -> list[Line]:
    if not table.rows:
        return []
    rows, width = [list(map(printable, row)) for row in table.rows], width - len(indent)
    needed = min(_LABEL, max(len(table.header[0]) + 2, *(len(row[0]) for row in rows)))
    if _room_for_labels(table.header, rows, width) < needed:
        rows = [[label, *(cell.replace(" to ", "\nto ") for cell in figures)] for label, *figures in rows]
    room = max(_room_for_labels(table.header, rows, width), 12)
    rows = [
        [label if len(label) <= room else f"{label[: room - 9]}~{label[-8:]}", *rest] for label, *rest in rows
    ]
    alignment = ["left"] + ["right"] * (len(table.header) - 1)
    titles = [textwrap.fill(table.header[0], room - 2), *table.header[1:]]
    text = tabulate(rows, titles, tablefmt="plain", disable_numparse=True, colalign=alignment)
    header, *body = (indent + line for line in text.split("\n"))
    return [Line(header, "bold"), *map(Line, body)]
