"""Reads the method's usage CSV as a run, so that the same analysis applies."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..errors import InputError
from ..records import (
    AGGREGATIONS,
    CONDITIONS,
    CSV_FORMAT,
    WINDOWS,
    AgentInfo,
    Budget,
    CbmInfo,
    Condition,
    Ending,
    Exclusion,
    Grade,
    Manifest,
    Pair,
    PlannedPair,
    Question,
    RepositoryInfo,
    Run,
    SessionRecord,
    Usage,
    Window,
    contradiction_in,
    excess_of,
)
from ..spec.numbers import Counts, read_grade
from ..spec.tables import Layout, read_rows
from ..spec.text import read_text, tidy_key
from .directory import RunDirectory
from .usage import HEADER

T = TypeVar("T")
Name = TypeVar("Name", bound=str)
_COUNTS = ("input_tokens", "output_tokens", "total_tokens", "tool_calls")
_NAMES = ("run_id", "condition", "repo_sha", "question_id", "window")
_LAYOUT = Layout(required=(*_NAMES, *_COUNTS, "quality_score"), known=tuple(HEADER))
_ORDER: tuple[Condition, Condition] = ("graph", "baseline")
_LATER_ATTEMPT = re.compile(r"-r\d+-a\d+(?:-probe)?(?:-standin)?$")
_UNSTATED = "not stated"


@dataclass(frozen=True)
class _Row:
    line: int
    run_id: str
    condition: Condition
    sha: str
    question_id: str
    window: Window
    usage: Usage
    grade: Grade


def read_usage_csv(path: Path) -> Run:
    shown = str(path)
    cells = list(read_rows(read_text(path, shown), shown, _LAYOUT))
    counts = Counts(row.get(name, "") for _, row in cells for name in (*_COUNTS, "quality_score"))
    rows: list[_Row] = []
    problems: list[tuple[int, str]] = []
    for line, row in cells:
        try:
            rows.append(_row(line, row, counts))
        except ValueError as error:
            problems.append((line, str(error)))
    by_id: dict[str, list[_Row]] = {}
    for entry in rows:
        by_id.setdefault(entry.run_id.casefold(), []).append(entry)
    problems += [*_other_commits(rows), *(found for group in by_id.values() for found in _conflicts(group))]
    if problems or not rows:
        listed = [f"{shown}:{line}: {text}" for line, text in sorted(problems)]
        raise InputError.listing(listed or [f"{shown}:1: the file holds no rows"])
    pairs = tuple(_pairs(by_id.values()))
    manifest = _manifest(path, max((row.sha for row in rows), key=len), pairs)
    return Run(manifest, pairs, ending=Ending(), gap=_gap(path, pairs))


def _gap(path: Path, pairs: Sequence[Pair]) -> str | None:
    """The plugin's own usage.csv has only the pairs that counted, which alone would look like a clean run."""
    advice = "Report on the run directory instead"
    others = path.with_stem(f"{path.stem}_excluded")
    if path.name == "usage.csv" and (directory := RunDirectory(path.parent)).holds_a_run:
        run = directory.read()
        whole = run.ending and not (run.ending.cut_short or run.manifest.partial_shard)
        if not whole or any(pair.excluded for pair in run.pairs) or run.manifest.picked_by_outcome:
            return f"the run beside this file has pairs or attempts that the file lacks. {advice}"
    elif others.is_file() and len(others.read_bytes().splitlines()) > 1:
        return f"{others.name} has sessions that this file lacks. {advice}"
    repeated = next((pair.run_id for pair in pairs if _LATER_ATTEMPT.search(pair.run_id)), None)
    return repeated and f"{repeated} is a later attempt, and the file lacks what the earlier used. {advice}"


def _row(line: int, cells: dict[str, str], counts: Counts) -> _Row:
    def read(name: str, reader: Callable[[str], T]) -> T:
        try:
            return reader(cells.get(name, ""))
        except ValueError as error:
            raise ValueError(f"{name}: {cells[name][:40]!r} {error}") from None

    if missing := [name for name in _NAMES if name not in cells or cells[name].upper() == "N/A"]:
        raise ValueError(f"this row has no {', '.join(missing)}")
    usage = Usage(*(read(name, counts.read) for name in _COUNTS))
    if problem := contradiction_in(usage):
        raise ValueError(problem)
    return _Row(
        line,
        cells["run_id"],
        read("condition", lambda cell: _one_of(CONDITIONS, cell)),
        cells["repo_sha"].lower(),
        cells["question_id"],
        read("window", lambda cell: _one_of(WINDOWS, cell)),
        usage.totalled(),
        read("quality_score", lambda cell: read_grade(cell, f"line {line}")),
    )


def _one_of(names: tuple[Name, ...], cell: str) -> Name:
    for name in names:
        if tidy_key(cell) == name:
            return name
    raise ValueError(f"is not {' or '.join(names)}")


def _other_commits(rows: list[_Row]) -> Iterator[tuple[int, str]]:
    """A commit may be abbreviated in some rows."""
    usual = Counter(row.sha for row in rows).most_common(1)
    longest = next((row for row in rows if row.sha == usual[0][0]), None)
    for row in rows:
        assert longest
        short, long = sorted((row.sha, longest.sha), key=len)
        if short != long and not (len(short) >= 7 and long.startswith(short)):
            yield (
                row.line,
                (
                    f"{row.run_id} has the commit {row.sha[:40]}, but line {longest.line} has "
                    f"{longest.sha[:40]}. Pairs cannot span two commits; keep each in a file of its own"
                ),
            )
        elif len(row.sha) > len(longest.sha):
            longest = row


def _conflicts(group: list[_Row]) -> Iterator[tuple[int, str]]:
    """Among the rows of one run id."""
    seen: dict[tuple[Condition, Window], _Row] = {}
    for row in group:
        if (first := seen.setdefault((row.condition, row.window), row)) is not row:
            yield row.line, f"duplicate of line {first.line}: {row.run_id}, {row.condition}, {row.window}"
        elif row.question_id.casefold() != group[0].question_id.casefold():
            yield (
                row.line,
                (
                    f"{row.run_id} has the question {row.question_id}, but {group[0].question_id} on line "
                    f"{group[0].line}. A run_id is one pair, on one question"
                ),
            )
    for condition in CONDITIONS:
        if (whole := seen.get((condition, "full_session"))) and (part := seen.get((condition, "answering"))):
            if excess := excess_of(part.usage, whole.usage):
                yield part.line, f"{excess} (line {whole.line})"
            if len({whole.grade.score, part.grade.score} - {None}) > 1:
                yield part.line, f"quality_score differs from line {whole.line}, which is of the same answer"


def _pairs(groups: Iterable[list[_Row]]) -> Iterator[Pair]:
    """A row without a partner, or without tokens, is excluded. If it is a whole session, so is its pair."""
    replicates: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for group in groups:
        question = spellings.setdefault(group[0].question_id.casefold(), group[0].question_id)
        replicates[question] += 1
        sides = Counter(row.window for row in group if not row.usage.is_placeholder)
        paired = {window for window, count in sides.items() if count == 2}
        if any(row.window == "full_session" and row.window not in paired for row in group):
            paired = set()
        if paired:
            sessions = {c: _session([row for row in group if row.condition == c], paired) for c in CONDITIONS}
            yield Pair(group[0].run_id, question, replicates[question], 1, _ORDER, sessions)
        for row in group:
            if row.window not in paired:
                alone = {row.condition: _session([row], {row.window})}
                # Replicate 0 is in no plan.
                replicate = 0 if paired else replicates[question]
                yield Pair(row.run_id, question, replicate, 1, _ORDER, alone, excluded=_exclusion(row))


def _exclusion(row: _Row) -> Exclusion:
    if row.usage.is_placeholder:
        return Exclusion("no count", f"line {row.line} has 0 tokens, which is N/A", row.condition)
    other = CONDITIONS[1 - CONDITIONS.index(row.condition)]
    return Exclusion("no partner", f"line {row.line} has no {other} row for {row.window}", row.condition)


def _session(rows: list[_Row], windows: set[Window]) -> SessionRecord:
    calls = [row.usage.tool_calls for row in rows if row.usage.tool_calls is not None]
    return SessionRecord(
        "answered",
        usage={row.window: row.usage for row in rows if row.window in windows},
        graph_calls=max(calls, default=None) if rows[0].condition == "graph" else 0,
        grade=next((row.grade for row in rows if row.grade.score is not None), rows[0].grade),
    )


def _manifest(path: Path, sha: str, pairs: tuple[Pair, ...]) -> Manifest:
    planned = list(dict.fromkeys(pair.key for pair in pairs if pair.replicate))

    def labelled(label: str) -> bool:
        """The plugin's own run ids say when the probe or the stand-in made them."""
        return any(re.search(rf"-r\d+(?:-\w+)*-{label}\b", pair.run_id, re.IGNORECASE) for pair in pairs)

    return Manifest(
        format=CSV_FORMAT,
        format_version=0,
        plugin_version=_UNSTATED,
        created=_UNSTATED,
        repository=RepositoryInfo(f"The repository of {path.name}", None, sha, False, False),
        machine={},
        cbm=CbmInfo(_UNSTATED, labelled("standin"), _UNSTATED, "", {}, (), (), 0),
        agent=AgentInfo("probe" if labelled("probe") else _UNSTATED, None, _UNSTATED),
        system_prompt=_UNSTATED,
        orientation=None,
        budget=Budget(),
        seed=0,
        replicates=max(replicate for _, replicate in planned),
        jobs=1,
        condition_order=_UNSTATED,
        warm_up=_UNSTATED,
        aggregation=AGGREGATIONS["totals"],
        grader="the file's quality_score",
        gates={},
        subset=None,
        picked_by_outcome=None,
        withheld=(),
        questions=tuple(Question("", id=name) for name in sorted({question for question, _ in planned})),
        not_applicable={},
        pairs=tuple(PlannedPair(*key, _ORDER) for key in planned),
        conditions={},
    )
