"""Looks for the words and files of `mentions`, `cites` and `forbids`. It shows only that they occur."""

import re

from ..errors import some
from ..records import Grade
from ..source import WORD, says
from .citations import Citations, read_citations
from .claims import Claims
from .padding import padding
from .paths import UNSPACED
from .reading import AnswerReading

_UNSPACED = re.compile(f"[{UNSPACED}]")
_SYMBOL = re.compile(r"\w+(?:\.\w+)*")


def grade_keywords(reading: AnswerReading) -> Grade | None:
    expect, question = reading.expect, reading.question
    mentions, cites, forbids = expect.get("mentions", []), expect.get("cites", []), expect.get("forbids", [])
    if not (mentions or cites or forbids):
        return None
    answer = _spaced(reading.answer.replace("\\_", "_"), [*mentions, *forbids])
    if forbidden := [claim for claim in forbids if says(answer, claim)]:
        return Grade("FAIL", f"forbidden: {some(forbidden)}", method="keywords")
    if not mentions and not cites:
        return None

    if claims := reading.block_claims:
        claimed, citations = _of_block(claims, reading)
    else:
        claimed, citations = answer, read_citations(reading.answer, question.question, cites, reading.finder)
    found = [(each, says(claimed if _belongs_in_block(each, reading) else answer, each)) for each in mentions]
    found += [(path, path in citations.files) for path in cites]
    absent = [item for item, present in found if not present]
    outside = [item for item in absent if claims and (item in cites or _belongs_in_block(item, reading))]
    faults = [f"not in the block: {some(outside)}"] if outside else []
    if missing := [item for item in absent if item not in outside]:
        faults.append(f"missing: {some(missing)}")
    if citations.false:
        faults.append(f"cites what does not exist: {some(citations.false)}")
    # Items say exactly what is too much.
    if "items" not in expect and (excess := padding(claimed, question, citations.files, reading.source)):
        faults.append(excess)
    # Repeating the question shows no knowledge, so what it contains earns nothing by itself.
    earned = [present for item, present in found if not says(question.question, item)]
    if not faults and not earned and not citations.files:
        return Grade("ungraded", "the question itself has all that is expected, and the answer cites no file")
    if not faults:
        return Grade("PASS", f"has all {len(found)} expected", method="keywords")
    earned = earned or [present for _, present in found]
    return Grade(
        "PARTIAL" if 3 * sum(earned) >= len(earned) else "FAIL", "; ".join(faults), method="keywords"
    )


def _of_block(claims: Claims, reading: AnswerReading) -> tuple[str, Citations]:
    """The block's symbols, as text in which to find mentions, and its files."""
    symbols = [reading.finder.outlines.with_owners(item).names for item in claims.items if item.names]
    text = "\n".join([*(".".join(names) for names in symbols), *claims.unplaced])
    return text, Citations(claims.files, list(claims.invented))


def _belongs_in_block(mention: str, reading: AnswerReading) -> bool:
    """A symbol does, unless the question gave it. Any other word or phrase can stand only in the text."""
    if not reading.block or not _SYMBOL.fullmatch(mention) or says(reading.question.question, mention):
        return False
    names = WORD.findall(mention)
    if not reading.source.symbols.issuperset(names):
        return False
    # In a request to quote, a name shows that the quotation is there.
    target = reading.question.target
    return not (reading.question.dimension == "retrieval" or (target and target["kind"] == "source"))


def _spaced(answer: str, phrases: list[str]) -> str:
    """The answer with spaces for the unspaced letters, except where they are part of one of the phrases."""
    kept = sorted((p for p in phrases if _UNSPACED.search(p) and p in answer), key=len, reverse=True)
    pattern = "|".join([*map(re.escape, kept), f"({_UNSPACED.pattern})"])
    return re.sub(pattern, lambda match: " " if match[1] else match[0], answer)
