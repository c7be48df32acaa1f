"""A blind, shuffled sheet on which a person grades answers."""

import csv
import hashlib
import io
from collections.abc import Iterator
from itertools import zip_longest

from ..errors import InputError
from ..records import CONDITIONS, Condition, Grade, Pair, Run
from ..spec.numbers import read_grade
from ..spec.tables import Layout, read_rows
from ..spec.text import tidy_key
from .blinding import Blinder
from .judge_prompt import reference_of

# Excel holds 32,767 UTF-16 units in a cell.
_LONGEST_CELL = 16_000
_HEADER = ("item", "verdict", "notes", "question", "reference", "answer")
_LAYOUT = Layout(required=("item", "verdict"), known=_HEADER)


def _items(run: Run) -> dict[str, tuple[Pair, Condition]]:
    """Each answer under a name that hides its pair and condition. Their order is the shuffle."""

    def name(pair: Pair, condition: Condition) -> str:
        seed = ascii([run.manifest.created, pair.run_id, condition, pair.sessions[condition].answer])
        # The letter keeps a spreadsheet from reading it as a number.
        return "x" + hashlib.sha256(seed.encode()).hexdigest()[:12]

    answered = (
        (p, c) for p in run.pairs if p.counted for c in CONDITIONS if p.sessions[c].outcome == "answered"
    )
    return dict(sorted((name(*entry), entry) for entry in answered))


def _cells(text: str) -> Iterator[str]:
    for start in range(0, len(text) or 1, _LONGEST_CELL):
        part = text[start : start + _LONGEST_CELL]
        # A spreadsheet would run these as formulas.
        yield f"'{part}" if part.lstrip().startswith(("=", "+", "-", "@")) else part


def sheet_text(run: Run, blinder: Blinder) -> str:
    questions = {question.id: question for question in run.manifest.questions}
    rows = []
    for item, (pair, condition) in _items(run).items():
        question = questions[pair.question_id]
        texts = (
            question.question,
            reference_of(question),
            blinder.blind(question, pair.sessions[condition].answer),
        )
        # What one cell cannot hold goes on in the rows below, which have no item.
        for number, cells in enumerate(zip_longest(*map(_cells, texts), fillvalue="")):
            rows.append(["" if number else item, "", "", *cells])
    if not rows:
        raise InputError("The run has no answers to grade.")
    # Without a BOM, Excel takes UTF-8 for a local code page.
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([_HEADER, *rows])
    return "\ufeff" + text.getvalue()


def read_sheet(text: str, shown: str, run: Run) -> dict[str, dict[Condition, Grade]]:
    """The grades by run id. A blank verdict leaves its answer out."""
    items, problems = _items(run), []
    lines: dict[str, int] = {}
    grades: dict[str, dict[Condition, Grade]] = {}
    for line, cells in read_rows(text, shown, _LAYOUT):
        if not (verdict := cells.get("verdict")):
            continue
        item, where = cells.get("item", "").lower(), f"{shown}:{line}"
        if item not in items:
            problems.append(
                f"{where}: {item[:40]!r} is not an item of this run. Give the verdict on the item's row."
            )
        elif lines.setdefault(item, line) != line:
            problems.append(f"{where}: {item} is already graded on line {lines[item]}")
        else:
            pair, condition = items[item]
            try:
                grades.setdefault(pair.run_id, {})[condition] = _grade(
                    verdict, cells.get("notes", "on the sheet")
                )
            except ValueError as error:
                problems.append(f"{where}: verdict: {verdict[:40]!r} {error}")
    if problems or not grades:
        raise InputError.listing(problems or [f"{shown}: no row has a verdict. Write PASS, PARTIAL or FAIL."])
    return grades


def _grade(verdict: str, notes: str) -> Grade:
    if tidy_key(verdict) in ("n/a", "not_applicable"):
        return Grade("not_applicable", notes)
    return read_grade(verdict, notes)
