"""Turns what the user wrote, in any format, into checked questions."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ..errors import InputError
from ..records import Question
from .schema import Place, violations
from .text import tidy_key

MAX_DEPTH = 10
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_ENUMS = ("dimension", "kind", "difficulty")
COMMIT_KEYS = ("sha", "from_commit")
LIST_KEYS = ("items", "allowed", "facts", "mentions", "cites", "forbids")
_PATH_KEYS = ("file", "cites", "items", "allowed", "source")


@dataclass(frozen=True)
class Location:
    """Where a question stands. `lines` has the line of each part, such as `expect.cites.0`, if known."""

    file: str
    line: int
    lines: dict[str, int] = field(default_factory=dict)

    def of(self, *place: str | int) -> str:
        keys = (place_key(place[:length]) for length in range(len(place), 0, -1))
        return f"{self.file}:{next((self.lines[key] for key in keys if key in self.lines), self.line)}"


@dataclass(frozen=True)
class Declared:
    question: Question
    location: Location


def place_key(place: Place) -> str:
    return ".".join(tidy_key(str(part)) for part in place)


def declare(raw: object, location: Location) -> Declared:
    """Check one question, given as a `Question`, a mapping or its bare text."""
    if isinstance(raw, Question):
        raw = asdict(raw)
    values = _tidy({"question": raw} if isinstance(raw, str) else raw, (), location)
    if problems := [f"{location.of(*place)}: {text}" for place, text in violations(values, "question")]:
        raise InputError.listing(problems)
    values.setdefault("id", _derived_id(values["question"]))
    return Declared(Question(**values), location)


def _tidy(value: object, place: Place, location: Location) -> Any:
    """Drop what is blank, and read text by what its key holds. The schema judges what remains."""
    if len(place) > MAX_DEPTH:
        raise InputError(f"{location.of(*place)}: nested deeper than the limit of {MAX_DEPTH}")
    if isinstance(value, Mapping):
        tidied = {}
        for key, item in value.items():
            name = tidy_key(str(key))
            if name in tidied:
                raise InputError(f"{location.of(*place, name)}: the key {name!r} is given twice")
            tidied[name] = _tidy(item, (*place, name), location)
        return {name: item for name, item in tidied.items() if not _is_blank(name, item)}
    if isinstance(value, list | tuple):
        entries = [_tidy(item, (*place, index), location) for index, item in enumerate(value)]
        is_none = place[-1:] == ("items",) and [str(entry).lower() for entry in entries] == ["none"]
        return [] if is_none else entries
    key = place[-1] if place else None
    if type(value) is int and key == "id":
        return str(value)
    if not isinstance(value, str) or not (text := value.strip()):
        return "" if isinstance(value, str) else value
    if key in LIST_KEYS:
        return _tidy([text], place, location)
    if key in _ENUMS:
        return tidy_key(text).replace("_", "-")
    if key in COMMIT_KEYS:
        return text.lower()
    if key in ("applies", "generated"):
        return _BOOLEANS.get(text.lower(), text)
    if key == "max_extra" and (whole := re.fullmatch(r"([0-9]{1,9})([.,]0)?", text)):
        return int(whole[1])
    if any(part in _PATH_KEYS for part in place):
        return text.removeprefix("./")
    return text


def _is_blank(key: str, value: object) -> bool:
    """An empty list of items is an expectation: that the answer is `none`."""
    return value in (None, "", {}) or (value == [] and key != "items")


def _derived_id(text: str) -> str:
    """It comes from the text, so that it survives reordering and moving to another file."""
    words = re.findall(r"[a-z0-9]+", text.lower())
    digest = hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:8]
    return f"{'-'.join(words)[:24].rstrip('-') or 'q'}-{digest}"


def duplicate_ids(declared: Iterable[Declared]) -> Iterator[str]:
    """Ids name directories, so two that differ only in letter case collide on macOS."""
    first: dict[str, Declared] = {}
    for entry in declared:
        if (other := first.setdefault(entry.question.id.casefold(), entry)) is not entry:
            yield (
                f"{entry.location.of('id')}: the id {entry.question.id!r} is already used at "
                f"{other.location.of('id')}. Give each question its own id; use replicates to repeat one."
            )
