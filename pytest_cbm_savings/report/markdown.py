"""The report as Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterable

from .parts import Checklist, Command, Flat, Table, View, flattened
from .terminal import printable

# An underscore inside a word is no markup. The colon and dot are those that would make a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&@#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
# GitHub takes 65,536 characters.
MAX_CHARACTERS = 60_000
_MOST_ROWS = (500, 100, 25, 5, 1)


def render(view: View) -> str:
    """Lists that grow with the run are shortened as far as need be."""
    for most in _MOST_ROWS:
        if len(text := _render(view, most)) <= MAX_CHARACTERS:
            break
    return text


def _render(view: View, most: int) -> str:
    verdict, *notices = map(_text, view.lead)
    blocks = [f"# {view.title}", f"**{verdict}**", *notices]
    for section in (*view.sections, *view.appendix):
        blocks.append(f"## {_text(section.title)}")
        blocks += map(_block, flattened(section, most))
    return "\n\n".join(blocks) + "\n"


def _block(part: Flat) -> str:
    match part:
        case Table():
            return _table(part)
        case Checklist(lines):
            return "\n".join(f"- [{'x' if ticked else ' '}] {_text(text)}" for ticked, text in lines)
        case Command(text, language):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return "\n".join([f"{fence}{language}", *map(printable, text.split("\n")), fence])
    return _text(part)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _table(table: Table) -> str:
    alignment = "|:--" + "|--:" * (len(table.header) - 1) + "|"
    return "\n".join([_row(table.header), alignment, *map(_row, table.rows)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"
