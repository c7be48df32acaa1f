"""Compares what an answer quotes with the definition that `expect.source` names."""

import re
from collections import Counter
from collections.abc import Sequence

from ..errors import some
from ..records import Grade
from ..source import split_lines
from ..spec.items import Item
from .reading import AnswerReading

# As file tools, grep and editors number their lines.
_LINE_NUMBER = re.compile(
    r"^\s*+(?:[\w./-]{1,300}?\.\w{1,5}[:-](?=\d)|L|Line )?\d{1,9}+(?:\s*+[:|\u2192\u2502]|[-.\t ]|$)"
)
_QUOTE_MARK = re.compile(r"^\s*> ?")


def _squeezed(text: str) -> str:
    return "".join(text.replace("`", "").split())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


class _Quotation:
    """An answer's lines without their spacing. A quotation starts and ends with a line or at a backtick."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._starts: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        pieces, length = [], 0
        for index, line in enumerate(lines):
            for piece in filter(None, map(_squeezed, line.split("`"))):
                pieces.append(piece)
                self._starts[length] = index
                length += len(piece)
                self._ends[length] = index
        self._text = "".join(pieces)
        self.counts = Counter(map(_squeezed, lines))

    def has(self, body: str, following: str) -> bool:
        """`following` is the source's next line. Any other that continues the body is made up."""
        at = self._text.find(body)
        while at >= 0:
            first, last = self._starts.get(at), self._ends.get(at + len(body))
            if first is not None and last is not None and not self._goes_on(first, last, following):
                return True
            at = self._text.find(body, at + len(body))
        return False

    def _goes_on(self, first: int, last: int, following: str) -> bool:
        later = (self._lines[index] for index in range(last + 1, len(self._lines)))
        line = next((line for line in later if line.strip()), "")
        is_inside = _indent(line) > _indent(self._lines[first]) and not line.lstrip().startswith(
            ("```", "~~~")
        )
        return is_inside and _squeezed(line) != following


def grade_source(reading: AnswerReading) -> Grade | None:
    if "source" not in reading.expect:
        return None
    item = Item.parse(reading.expect["source"])
    lines, spans = reading.source.lines(item.path), reading.finder.outlines.spans(item)
    written = split_lines(reading.answer)
    unquoted = [_QUOTE_MARK.sub("", line) for line in written]
    forms = (written, unquoted, [_LINE_NUMBER.sub("", line) for line in unquoted])
    quotations = [_Quotation(form) for index, form in enumerate(forms) if form not in forms[:index]]

    def is_quoted(span: range) -> bool:
        body = _squeezed("".join(lines[span.start : span.stop]))
        following = next(filter(None, map(_squeezed, lines[span.stop :])), "")
        return any(quotation.has(body, following) for quotation in quotations)

    if not spans:
        return Grade("ungraded", f"{item} is not defined in the source")
    wanted = [index for span in spans for index in span if _squeezed(lines[index])]
    if not all(map(is_quoted, spans)):
        absent = min((_absent(wanted, lines, quotation) for quotation in quotations), key=len)
        fault = f"lacks or alters line {some([str(index + 1) for index in absent])}"
        share = 1 - len(absent) / (len(wanted) or 1)
        return Grade(
            "FAIL" if Grade.of(share).verdict == "FAIL" else "PARTIAL",
            f"the quotation of {item} {fault if absent else 'adds or reorders lines'}",
            method="source",
        )
    if misplaced := _misplaced(item, reading, {_squeezed(lines[index]) for index in wanted}):
        return Grade("PARTIAL", misplaced, method="source")
    return Grade("PASS", f"quotes all {len(wanted)} lines of {item}", method="source")


def _absent(wanted: list[int], lines: list[str], quotation: _Quotation) -> list[int]:
    seen: Counter[str] = Counter()
    absent = []
    for index in wanted:
        line = _squeezed(lines[index])
        seen[line] += 1
        if seen[line] > quotation.counts[line]:
            absent.append(index)
    return absent


def _misplaced(item: Item, reading: AnswerReading, quoted: set[str]) -> str | None:
    """The block need not name the file, but it must not name another instead. It may hold the quotation."""
    if not reading.block or not (claims := reading.block_claims):
        return None
    if any(_squeezed(_LINE_NUMBER.sub("", line)) in quoted for line in reading.block.lines):
        return None
    if claims.invented:
        return f"cites what does not exist: {some(list(claims.invented))}"
    if claims.files and item.path not in claims.files:
        return f"the quotation is from {item.path}, not {some(sorted(claims.files))}"
    return None
