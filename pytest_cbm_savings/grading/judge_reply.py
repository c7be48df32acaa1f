"""Reads the judge's verdict from its reply, and checks its evidence against the source."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ..records import FACT_FINDINGS, FactCheck, Marks, Quotation
from ..source import Source, split_lines

_START = re.compile(r'\{\s*"(?:A|B|better)"\s*:')
_MOST_OBJECTS = 100
_SCORES = ("correctness", "completeness", "specificity")
# How many lines a quotation may be off by. A shorter one than this must be a whole line.
_SLACK = 2
_SHORTEST_QUOTE = 8


class Unreadable(Exception):
    """The reply holds no verdict that can be used."""


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in islice(_START.finditer(text), _MOST_OBJECTS):
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                found = {}
            yield found


def read_verdict(
    reply: str, answers: Sequence[str], source: Source, facts: Sequence[str] = ()
) -> tuple[list[Marks], int | None]:
    """The marks of each answer, and the position of the better one. The last verdict is the final one."""
    planted = [found for answer in answers for found in _objects(answer) if found]
    own = [found for found in _objects(reply) if found not in planted]
    if not own or not (verdict := own[-1]):
        raise Unreadable("its reply does not end in a JSON verdict of its own")
    labels = list("AB"[: len(answers)])
    better = str(verdict.get("better")).strip().upper()
    marks = [_marks(label, verdict.get(label), source, facts) for label in labels]
    return marks, labels.index(better) if better in labels and len(labels) == 2 else None


def _marks(label: str, given: object, source: Source, facts: Sequence[str]) -> Marks:
    if not isinstance(given, dict):
        raise Unreadable(f"it has no marks for answer {label}")
    for name in _SCORES:
        if type(value := given.get(name)) not in (int, float) or not 0 <= given[name] <= 1:
            raise Unreadable(f"{name} of answer {label} is {value!r:.40}, not a number from 0 to 1")
    evidence, unconfirmed = (given.get(key) or [] for key in ("evidence", "unconfirmed"))
    if not (isinstance(evidence, list) and isinstance(unconfirmed, list)):
        raise Unreadable(f"the evidence and the unconfirmed claims of answer {label} must be lists")
    correctness, completeness, specificity = (float(given[name]) for name in _SCORES)
    return Marks(
        correctness,
        completeness,
        specificity,
        tuple(_checked(item, source) for item in evidence),
        tuple(str(claim) for claim in unconfirmed if claim),
        str(given.get("reason") or "")[:1000],
        tuple(_fact_checks(label, given.get("facts"), facts)),
    )


def _fact_checks(label: str, given: object, facts: Sequence[str]) -> Iterator[FactCheck]:
    if isinstance(given, list) and len(given) == len(facts):
        given = {str(number): finding for number, finding in enumerate(given, 1)}
    findings = given if isinstance(given, dict) else {}
    for number, fact in enumerate(facts, 1):
        word = str(findings.get(str(number))).strip().lower()
        if not (finding := next((each for each in FACT_FINDINGS if each == word), None)):
            raise Unreadable(f"it has no finding on fact {number} for answer {label}")
        yield FactCheck(fact, finding)


def _checked(item: object, source: Source) -> Quotation:
    cited = item if isinstance(item, dict) else {"quote": item}
    file, quote = (str(cited.get(key) or "") for key in ("file", "quote"))
    line = int(number[0]) if (number := re.search(r"\d{1,9}", str(cited.get("line")))) else 0
    # Clients show paths through the worktree.
    path = re.sub(r"^.*/cbm-\d{12}/(?:judge/)?b\d\d/[^/]+/|^\./", "", file)
    found = any(_stands_at(quote, source.lines(match), line) for match in source.ending_in(path))
    return Quotation(path, line, quote, found)


def _stands_at(quote: str, lines: Sequence[str], line: int) -> bool:
    def squeezed(text: str) -> str:
        return "".join(text.split())

    near = [
        squeezed(text)
        for text in lines[max(0, line - 1 - _SLACK) : line + len(split_lines(quote)) + _SLACK - 1]
    ]
    # File tools number the lines that they show.
    forms = map(squeezed, (quote, re.sub(r"(?m)^ *\d+[\t:|\u2192]", "", quote)))
    return 0 < line <= len(lines) and any(
        form in ("".join(near) if len(form) >= _SHORTEST_QUOTE else near)
        for form in forms
        if re.search(r"\w", form)
    )
