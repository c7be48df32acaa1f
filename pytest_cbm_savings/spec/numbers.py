"""Numbers and grades, as spreadsheets write them in any locale."""

import re
from collections.abc import Iterable

from ..records import SCORES, Grade

_MISSING = ("", "n/a", "#n/a", "na", "n.a.", "-", "null", "none", "nan")
_WHOLE = re.compile(r"([0-9]{1,15})(?:[.,]0+)?")
_GROUPED = re.compile(
    r"([1-9][0-9]{0,2}([,.' \u00a0\u2019\u202f])(?:[0-9]{2,3}\2){0,3}[0-9]{3})(?:(?!\2)[.,]0+)?"
)
_EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])000")
_DECIMAL = re.compile(r"(?:0[.,][0-9]+|[0-9]{4,}[.,][0-9]+|[0-9]*[.,](?:[0-9]{1,2}|[0-9]{4,}))%?")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


class Counts:
    """Reads one file's whole numbers. Its other cells show whether `12.000` is twelve or twelve thousand."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._grouping: set[str] = set()
        for cell in cells:
            if cell.isdigit() or _EITHER.fullmatch(cell):
                continue
            if grouped := _GROUPED.fullmatch(cell):
                self._grouping.add(grouped[2])
            elif _DECIMAL.fullmatch(cell):
                self._grouping.add("." if "," in cell else ",")

    def read(self, cell: str) -> int | None:
        """It raises a `ValueError` that says what is wrong with the cell."""
        if is_missing(cell):
            return None
        if either := _EITHER.fullmatch(cell):
            if len(marks := self._grouping & {".", ","}) != 1:
                raise ValueError("could have a decimal mark or a thousands separator. Write only its digits")
            return int(cell[:-4]) * (1000 if either[1] in marks else 1)
        if found := _WHOLE.fullmatch(cell) or _GROUPED.fullmatch(cell):
            return int(re.sub(r"\D", "", found[1]))
        if re.fullmatch(r"[0-9.,]+e\+?[0-9]+", cell, re.IGNORECASE):
            raise ValueError("may have lost digits. Format the column as whole numbers, and save it again")
        raise ValueError("is neither a whole number from 0 up nor N/A")


def read_grade(cell: str, reason: str) -> Grade:
    """It raises a `ValueError` that says what is wrong with the cell."""
    if is_missing(cell):
        return Grade("ungraded", reason)
    if (word := cell.upper()) in SCORES:
        return Grade(Grade.of(SCORES[word]).verdict, reason)
    if number := re.fullmatch(
        r"((?:[0-9]{1,3}(?:[.,][0-9]{0,20})?|[.,][0-9]{1,20})(?:[eE][-+][0-9]{1,2})?)\s?(%?)", cell
    ):
        points = round(float(number[1].replace(",", ".")) / (100 if number[2] else 1), 6)
        if points <= 1:
            return Grade.of(points, reason)
    raise ValueError("is not PASS, PARTIAL, FAIL, a score from 0 to 1 or N/A")
