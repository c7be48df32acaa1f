"""What a commit's patch does to one file: how much code it changes, and whether it fits another version."""

import re
from collections.abc import Iterator, Sequence

import tree_sitter

from ..worktrees.log import Hunk
from .languages import compiled, language_of

_GENERATED = re.compile(r"@generated|generated\b.{0,200}\bdo not edit", re.IGNORECASE)
_COMMENT_STARTS = ("//", "/*", "* ", "*/", "# ", "-- ")


def applies(hunks: Sequence[Hunk], text: str) -> bool:
    """As `git apply` decides: each hunk may have moved, but its context and removed lines are unchanged."""
    text = "\n" + text.removesuffix("\n") + "\n"
    for hunk in hunks:
        old = "\n" + "".join(f"{line[1:]}\n" for line in hunk.lines if not line.startswith("+"))
        is_at_start, is_at_end = hunk.old_start <= 1, not hunk.lines[-1].startswith(" ")
        if old not in text or (is_at_start and not text.startswith(old)):
            return False
        if is_at_end and not text.endswith(old):
            return False
    return True


def changed_code(path: str, hunks: Sequence[Hunk], before: str, after: str) -> list[str]:
    """The removed and added lines, without comments and docstrings. Empty if only the layout changes."""
    # In Python, indentation has a meaning.
    is_layout = _without_spacing(before) == _without_spacing(after) and not path.endswith(".py")
    if is_layout or _GENERATED.search(after[:1000]):
        return []
    return _code(path, before, list(_rows(hunks, "-"))) + _code(path, after, list(_rows(hunks, "+")))


def _without_spacing(text: str) -> str:
    return "".join(text.split())


def _rows(hunks: Sequence[Hunk], sign: str) -> Iterator[int]:
    """The indexes of the lines that have this sign, in the version that holds them."""
    for hunk in hunks:
        start = hunk.old_start if sign == "-" else hunk.new_start
        own = [line for line in hunk.lines if line.startswith((" ", sign))]
        yield from (row for row, line in enumerate(own, start - 1) if line.startswith(sign))


def _code(path: str, text: str, rows: Sequence[int]) -> list[str]:
    lines = text.split("\n")
    rows = [row for row in rows if lines[row].strip()]
    if not rows or not (language := language_of(path)):
        return [lines[row] for row in rows if not f"{lines[row].strip()} ".startswith(_COMMENT_STARTS)]
    parser, _ = compiled(language)
    root = parser.parse(text.encode()).root_node

    def is_remark(row: int) -> bool:
        line = lines[row].encode().rstrip()
        start = len(line) - len(line.lstrip())
        return _is_in_remark(root.descendant_for_point_range((row, start), (row, len(line))))

    return [lines[row] for row in rows if not is_remark(row)]


def _is_in_remark(node: tree_sitter.Node | None) -> bool:
    while node:
        holder = node.parent
        is_docstring = node.type == "string" and holder and holder.type == "expression_statement"
        if "comment" in node.type or (is_docstring and holder and holder.named_child_count == 1):
            return True
        node = holder
    return False
