"""The report as Markdown, with every pair."""

import re
from collections.abc import Iterable

from .parts import Table, View, flattened
from .terminal import printable

# An underscore inside a word is no markup. The colon and dot are those that would make a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&@#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def render(view: View) -> str:
    verdict, *notices = map(_text, view.lead)
    blocks = [f"# {view.title}", f"**{verdict}**", *notices]
    for section in view.sections:
        blocks.append(f"## {_text(section.title)}")
        blocks += [_table(part) if isinstance(part, Table) else _text(part) for part in flattened(section)]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _table(table: Table) -> str:
    alignment = "|:--" + "|--:" * (len(table.header) - 1) + "|"
    return "\n".join([_row(table.header), alignment, *map(_row, table.rows)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"
