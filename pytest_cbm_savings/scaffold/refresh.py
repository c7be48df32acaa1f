"""Replaces generated questions in the text of a question file, so that every other byte stays."""

import codecs
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError
from ..records import Question
from ..source import Source
from ..spec.question_files import read_questions
from ..spec.questions import declare
from ..spec.yaml_questions import read_yaml
from ..truth.derivation import Lapsed, derive
from ..truth.selection import draw
from . import question_file


@dataclass(frozen=True)
class Refreshed:
    """`content` is `None` if nothing is to change. `lapsed` also has the user's own, which stay."""

    content: bytes | None
    lapsed: list[Lapsed]
    removed: int
    wanted: int
    drawn: list[Question]


@dataclass(frozen=True)
class _Entry:
    """One item of the list, from the start of its first line to the end of its last."""

    start: int
    end: int
    indent: int
    comments: list[str]


def refresh(path: Path, shown: str, source: Source, at_least: int, seed: int) -> Refreshed:
    """Works out the new content, with `at_least` generated questions if it can. It writes nothing."""
    questions = [each.question for each in read_questions(path, shown)]
    results = derive([each for each in questions if each.applies and not each.sha], source)
    lapsed = [each for each in results if isinstance(each, Lapsed)]
    outdated = [_is_outdated(each, lapsed) for each in questions]
    kept = [each for each, goes in zip(questions, outdated, strict=True) if not goes]
    wanted = max(sum(outdated), at_least - sum(each.generated for each in kept))
    if not wanted:
        return Refreshed(None, lapsed, 0, 0, [])
    drawn = draw(source, wanted, seed, kept)
    if not kept and not drawn:
        raise InputError(f"{shown} was left alone: no question can be proved to take the place of its own.")
    before = path.read_bytes()
    text = _rewritten(before.decode("utf-8-sig"), outdated, drawn)
    if text is None or not _holds(text, [*kept, *drawn]):
        raise InputError(
            f"{shown} was left alone: its generated questions cannot be replaced without changing others. "
            "Start each question with '- ' on a line of its own, and alias nothing in a generated one."
        )
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    return Refreshed(mark + text.encode(), lapsed, sum(outdated), wanted, drawn)


def _is_outdated(question: Question, lapsed: Sequence[Lapsed]) -> bool:
    is_from_0_2 = bool(question.expect) and not question.difficulty
    has_lapsed = any(each.question is question for each in lapsed)
    return question.generated and question.applies and (is_from_0_2 or has_lapsed)


def _rewritten(text: str, outdated: Sequence[bool], drawn: Sequence[Question]) -> str | None:
    """New questions take the places of outdated ones, and any more follow the last entry."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text if text.endswith("\n") else text + newline
    if len(entries := list(_entries(text))) != len(outdated):
        return None

    def written(lines: str, entry: _Entry) -> str:
        return textwrap.indent(lines, " " * entry.indent).replace("\n", newline)

    new, parts, position = map(question_file.entry, drawn), [], 0
    for entry, goes in zip(entries, outdated, strict=True):
        parts.append(text[position : entry.start if goes else entry.end])
        if goes:
            parts.append(written("".join(f"{line}\n" for line in entry.comments) + next(new, ""), entry))
        position = entry.end
    parts += [written(f"\n{each}", entries[-1]) for each in new]
    header = question_file.HEADER.replace("\n", newline)
    return question_file.OLD_HEADER.sub(header, "".join(parts) + text[position:], count=1)


def _entries(text: str) -> Iterator[_Entry]:
    scanned: Iterator[Any] = yaml.scan(text, yaml.BaseLoader)
    tokens = [each for each in scanned if each.end_mark.index > each.start_mark.index]
    dashes: list[Any] = [each for each in tokens if isinstance(each, yaml.BlockEntryToken)]
    if not dashes:
        return
    indent = dashes[0].start_mark.column
    groups: list[list[Any]] = []
    is_inside = False
    for token in tokens:
        if token.start_mark.column <= indent:
            is_inside = isinstance(token, yaml.BlockEntryToken)
            if is_inside:
                groups.append([token])
        elif is_inside:
            groups[-1].append(token)
    for group in groups:
        # A block of text ends after the blank lines below it, which are not its own.
        last = len(text[: group[-1].end_mark.index].rstrip())
        end = text.index("\n", last) + 1
        gaps = [text[one.end_mark.index : other.start_mark.index] for one, other in pairwise(group)]
        lines = "\n".join([*gaps, text[last:end]]).splitlines()
        comments = [line.strip() for line in lines if line.strip()]
        yield _Entry(group[0].start_mark.index - indent, end, indent, comments)


def _holds(text: str, questions: Sequence[Question]) -> bool:
    try:
        read = [declare(raw, location).question for raw, location in read_yaml(text, "")]
    except InputError:
        return False
    return len(read) == len(questions) and all(each in read for each in questions)
