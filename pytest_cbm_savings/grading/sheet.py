"""A blind, shuffled sheet on which a person grades answers."""

import csv
import hashlib
import io
from collections.abc import Iterator
from itertools import zip_longest

from ..errors import InputError
from ..records import Grade, Manifest, Run, Trial
from ..spec.numbers import read_grade
from ..spec.tables import Layout, read_rows
from ..spec.text import tidy_key
from .blinding import Blinder
from .judge_prompt import reference_of

# Excel holds 32,767 UTF-16 units in a cell.
_LONGEST_CELL = 16_000
_HEADER = ("item", "verdict", "notes", "question", "reference", "answer")
_LAYOUT = Layout(required=("item", "verdict"), known=_HEADER)


def _items(run: Run[Manifest]) -> dict[str, tuple[Trial, str]]:
    """Each answer's trial and condition, under a name that hides both. Their order is the shuffle."""
    items = {}
    for trial in run.trials:
        for condition in trial.counted:
            if (session := trial.sessions[condition]).outcome == "answered":
                seed = ascii([run.plan.created, trial.run_id, condition, session.answer])
                # The letter keeps a spreadsheet from reading it as a number.
                items["x" + hashlib.sha256(seed.encode()).hexdigest()[:12]] = trial, condition
    return dict(sorted(items.items()))


def _cells(text: str) -> Iterator[str]:
    for start in range(0, len(text) or 1, _LONGEST_CELL):
        part = text[start : start + _LONGEST_CELL]
        # A spreadsheet would run these as formulas.
        yield f"'{part}" if part.lstrip().startswith(("=", "+", "-", "@")) else part


def sheet_text(run: Run[Manifest], blinder: Blinder) -> str:
    questions = {question.id: question for question in run.plan.questions}
    rows = []
    for item, (trial, condition) in _items(run).items():
        question = questions[trial.question_id]
        texts = (
            question.question,
            reference_of(question),
            blinder.blind(question, trial.sessions[condition].answer),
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


def read_sheet(text: str, shown: str, run: Run[Manifest]) -> dict[str, dict[str, Grade]]:
    """The grades by run id. A blank verdict leaves its answer out."""
    items, problems = _items(run), []
    lines: dict[str, int] = {}
    grades: dict[str, dict[str, Grade]] = {}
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
            trial, condition = items[item]
            try:
                grades.setdefault(trial.run_id, {})[condition] = _grade(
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
