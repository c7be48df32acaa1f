"""Scores what an answer claims against `expect.items`, the complete answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..errors import some
from ..records import Grade
from ..source import WORD
from ..spec.items import Item, Outlines
from .claims import Claims
from .prose import read_prose
from .reading import AnswerReading

_LONGEST_SHOWN = 200


class _Wanted:
    """Tells which of some items a claim satisfies."""

    def __init__(self, items: Iterable[Item], outlines: Outlines) -> None:
        self._outlines = outlines
        self._by_full_name: dict[Item, set[Item]] = defaultdict(set)
        for item in items:
            self._by_full_name[item].add(item)
            for definition in outlines.of(item.path).find(item.names) if item.names else ():
                self._by_full_name[Item(item.path, definition.names)].add(item)
        self._paths = {item.path for item in self._by_full_name if item.names}

    def satisfied_by(self, claim: Item) -> set[Item]:
        """The item itself, and whatever holds it: its file, its class, or the function around it."""
        holders = [claim, Item(claim.path)]
        if claim.names and claim.path in self._paths:
            outline = self._outlines.of(claim.path)
            full = outline.full_names(claim.names)
            holders += [Item(claim.path, full[:length]) for length in range(1, len(full) + 1)]
            if not outline.is_complete and not outline.find(claim.names):
                holders += [Item(claim.path, claim.names[start:]) for start in range(len(claim.names))]
        found = {item for holder in holders for item in self._by_full_name.get(holder, ())}
        return {item for item in found if not _leaves_out_owner(claim, item)}


def _leaves_out_owner(claim: Item, item: Item) -> bool:
    return len(claim.names) == 1 and len(item.names) > 1 and claim.names[-1] == item.names[-1]


def grade_items(reading: AnswerReading) -> Grade | None:
    if "items" not in reading.expect:
        return None
    items = list(dict.fromkeys(map(Item.parse, reading.expect["items"])))
    outlines = reading.finder.outlines
    claims = reading.block_claims or read_prose(reading.answer, reading.question, items, reading.finder)
    wanted = _Wanted(items, outlines)
    allowed = _Wanted(map(Item.parse, reading.expect.get("allowed", ())), outlines)

    hits: set[Item] = set()
    accepted, surplus = list[Item](), list[Item]()
    for claim in claims.items:
        satisfied = wanted.satisfied_by(claim)
        hits |= satisfied
        (accepted if satisfied or allowed.satisfied_by(claim) else surplus).append(claim)
    if not reading.block:
        surplus = _beyond_context(surplus, accepted, items, reading)
    extra = [*map(str, surplus), *claims.unplaced]
    if reading.block and claims.says_none and items:
        extra.append("none")
    missing = [str(item) for item in items if item not in hits]
    if not items and not extra and not _denies(claims, reading):
        missing = ["none"]
    return _scored(len(hits), missing, extra)


def _denies(claims: Claims, reading: AnswerReading) -> bool:
    """Where nothing is the right answer, prose must say so: silence is no answer."""
    return claims.says_none or reading.block is not None


def _beyond_context(
    surplus: Sequence[Item], accepted: Sequence[Item], items: Sequence[Item], reading: AnswerReading
) -> list[Item]:
    """Prose also names the question's own subject, and the file and class around each of its claims."""
    asked = reading.finder.find(reading.question.question)
    subjects = {name.names[-1] for name in asked.loose if name.is_code}
    subjects |= {item.names[-1] for item in (*asked.symbols, *asked.qualified)}
    if target := reading.question.target:
        subjects.update(WORD.findall(target.get("symbol", ""))[-1:])
    context = {Item(path) for path in asked.files}
    for claim in (*accepted, *surplus):
        context.update(Item(claim.path, claim.names[:length]) for length in range(len(claim.names)))
    # Where the subject's own name is the answer, as of "which module's `load`?", its namesakes are wrong.
    subjects -= {item.names[-1] for item in items if item.names}
    outline_of = reading.finder.outlines.of
    if any(not subjects.isdisjoint(outline_of(item.path).by_name) for item in items if not item.names):
        subjects = set()

    def is_subject(claim: Item) -> bool:
        if claim.names:
            return claim.names[-1] in subjects
        return not subjects.isdisjoint(outline_of(claim.path).by_name)

    return [claim for claim in surplus if claim not in context and not is_subject(claim)]


def _scored(hits: int, missing: list[str], extra: list[str]) -> Grade:
    if not missing and not extra:
        reason = f"has all {hits} expected and no other" if hits else "rightly names nothing"
        return Grade("PASS", reason, precision=1.0, recall=1.0, method="items")
    faults = [
        f"{label}: {some([each[:_LONGEST_SHOWN] for each in found], 10)}"
        for label, found in (("missing", missing), ("extra", extra))
        if found
    ]
    f1 = 2 * hits / (2 * hits + len(missing) + len(extra))
    return Grade(
        "FAIL" if Grade.of(f1).verdict == "FAIL" else "PARTIAL",
        "; ".join(faults),
        precision=hits / (hits + len(extra)) if hits else 0.0,
        recall=hits / (hits + len(missing)) if hits else 0.0,
        method="items",
    )
