"""Reads the method's usage CSV as a run, so that the same analysis applies."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ..errors import InputError
from ..records import (
    BASELINE,
    WINDOWS,
    Ending,
    Exclusion,
    Grade,
    ImportedPlan,
    PlannedTrial,
    Question,
    Run,
    SessionRecord,
    Trial,
    Usage,
    Window,
    contradiction_in,
    excess_of,
)
from ..settings import SetUp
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
_LATER_ATTEMPT = re.compile(r"-r\d+-a\d+(?:-probe)?(?:-standin)?$")


@dataclass(frozen=True)
class _Row:
    line: int
    run_id: str
    condition: str
    sha: str
    question_id: str
    window: Window
    usage: Usage
    grade: Grade


def read_usage_csv(path: Path) -> Run[ImportedPlan]:
    shown = str(path)
    cells = list(read_rows(read_text(path, shown), shown, _LAYOUT))
    counts = Counts(row.get(name, "") for _, row in cells for name in (*_COUNTS, "quality_score"))
    names = _condition_names([row for _, row in cells])
    rows: list[_Row] = []
    problems: list[tuple[int, str]] = []
    for line, row in cells:
        try:
            rows.append(_row(line, row, counts, names))
        except ValueError as error:
            problems.append((line, str(error)))
    by_id: dict[str, list[_Row]] = {}
    for entry in rows:
        by_id.setdefault(entry.run_id.casefold(), []).append(entry)
    problems += [*_other_commits(rows), *(found for group in by_id.values() for found in _conflicts(group))]
    if problems or not rows:
        listed = [f"{shown}:{line}: {text}" for line, text in sorted(problems)]
        raise InputError.listing(listed or [f"{shown}:1: the file holds no rows"])
    trials = tuple(_trials(by_id.values(), names))
    plan = _plan(path, max((row.sha for row in rows), key=len), names, trials)
    return Run(plan, trials, ending=Ending(), gap=_gap(path, trials))


def _condition_names(rows: Sequence[dict[str, str]]) -> tuple[str, ...]:
    """Those that at least half as many rows have as the most usual one. A rarer name is a typing error."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for row in rows:
        if cell := row.get("condition"):
            counts[spellings.setdefault(tidy_key(cell), cell.lower())] += 1
    if not counts.pop(BASELINE, 0) or not counts:
        return (SetUp.name,)
    return tuple(
        name for name, count in counts.items() if 2 * count > max(counts.values()) or name == SetUp.name
    )


def _gap(path: Path, trials: Sequence[Trial]) -> str | None:
    """The plugin's own usage.csv has only the pairs that counted, which alone would look like a clean run."""
    advice = "Report on the run directory instead"
    others = path.with_stem(f"{path.stem}_excluded")
    if path.name == "usage.csv" and (directory := RunDirectory(path.parent)).holds_a_run:
        run = directory.read()
        if run.plan.looks:
            return f"the run beside this file could stop early, which the file does not show. {advice}"
        whole = run.ending and not (run.ending.stop or run.plan.partial_shard)
        if not whole or any(trial.exclusions for trial in run.trials) or run.plan.picked_by_outcome:
            return f"the run beside this file has pairs or attempts that the file lacks. {advice}"
    elif others.is_file() and len(others.read_bytes().splitlines()) > 1:
        return f"{others.name} has sessions that this file lacks. {advice}"
    repeated = next((trial.run_id for trial in trials if _LATER_ATTEMPT.search(trial.run_id)), None)
    return repeated and f"{repeated} is a later attempt, and the file lacks what the earlier used. {advice}"


def _row(line: int, cells: dict[str, str], counts: Counts, names: tuple[str, ...]) -> _Row:
    def read(name: str, reader: Callable[[str], T]) -> T:
        try:
            return reader(cells.get(name, ""))
        except ValueError as error:
            raise ValueError(f"{name}: {cells[name][:40]!r} {error}") from None

    if missing := [name for name in _NAMES if name not in cells or cells[name].upper() == "N/A"]:
        raise ValueError(f"this row has no {', '.join(missing)}")
    usage = replace(Usage(), **{name: read(name, counts.read) for name in _COUNTS})
    if problem := contradiction_in(usage):
        raise ValueError(problem)
    return _Row(
        line,
        cells["run_id"],
        read("condition", lambda cell: _one_of((*names, BASELINE), cell)),
        cells["repo_sha"].lower(),
        cells["question_id"],
        read("window", lambda cell: _one_of(WINDOWS, cell)),
        usage.totalled(),
        read("quality_score", lambda cell: read_grade(cell, f"line {line}")),
    )


def _one_of(names: tuple[Name, ...], cell: str) -> Name:
    for name in names:
        if tidy_key(cell) == tidy_key(name):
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
    seen: dict[tuple[str, Window], _Row] = {}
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
    for condition in dict.fromkeys(row.condition for row in group):
        if (whole := seen.get((condition, "full_session"))) and (part := seen.get((condition, "answering"))):
            if excess := excess_of(part.usage, whole.usage):
                yield part.line, f"{excess} (line {whole.line})"
            if len({whole.grade.score, part.grade.score} - {None}) > 1:
                yield part.line, f"quality_score differs from line {whole.line}, which is of the same answer"


def _trials(groups: Iterable[list[_Row]], names: tuple[str, ...]) -> Iterator[Trial]:
    replicates: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for group in groups:
        question = spellings.setdefault(group[0].question_id.casefold(), group[0].question_id)
        replicates[question] += 1
        paired = {name: _paired_windows(group, name) for name in names}
        paired[BASELINE] = set().union(*paired.values())
        sessions, exclusions = {}, []
        for name, windows in paired.items():
            if rows := [row for row in group if row.condition == name]:
                sessions[name] = _session(rows, windows or {row.window for row in rows})
            if not windows and name != BASELINE:
                exclusions.append(_exclusion(group, name))
        order = (*names, BASELINE)
        yield Trial(group[0].run_id, question, replicates[question], 1, order, sessions, tuple(exclusions))
        for row in group:
            if paired[row.condition] and row.window not in paired[row.condition]:
                yield _stray_window(row, question, group, names)


def _paired_windows(group: list[_Row], name: str) -> set[Window]:
    """Those with tokens on both sides. There are none if a whole session lacks its tokens or its partner."""
    rows = [row for row in group if row.condition in (name, BASELINE)]
    sides = Counter(row.window for row in rows if not row.usage.is_placeholder)
    paired = {window for window, count in sides.items() if count == 2}
    return set() if any(row.window == "full_session" and row.window not in paired for row in rows) else paired


def _exclusion(group: list[_Row], name: str, window: Window | None = None) -> Exclusion:
    rows = [row for row in group if row.condition in (name, BASELINE) and window in (None, row.window)]
    if empty := next((row for row in rows if row.usage.is_placeholder), None):
        return Exclusion("no count", f"line {empty.line} has 0 tokens, which is N/A", name)
    row = min(rows or group, key=lambda row: row.window != "full_session")
    other = BASELINE if row.condition == name else name
    return Exclusion("no partner", f"line {row.line} has no {other} row for {row.window}", name)


def _stray_window(row: _Row, question: str, group: list[_Row], names: tuple[str, ...]) -> Trial:
    """It is listed, but as replicate 0 it is in no plan, and so leaves no pair unmeasured."""
    name = names[0] if row.condition == BASELINE else row.condition
    sessions = {row.condition: _session([row], {row.window})}
    return Trial(
        row.run_id, question, 0, 1, (name, BASELINE), sessions, (_exclusion(group, name, row.window),)
    )


def _session(rows: list[_Row], windows: set[Window]) -> SessionRecord:
    calls = [row.usage.tool_calls for row in rows if row.usage.tool_calls is not None]
    return SessionRecord(
        "answered",
        usage={row.window: row.usage for row in rows if row.window in windows},
        graph_calls=0 if rows[0].condition == BASELINE else max(calls, default=None),
        grade=next((row.grade for row in rows if row.grade.score is not None), rows[0].grade),
    )


def _plan(path: Path, sha: str, names: tuple[str, ...], trials: tuple[Trial, ...]) -> ImportedPlan:
    planned = tuple(PlannedTrial(*trial.key, trial.order) for trial in trials if trial.replicate)

    def labelled(label: str) -> bool:
        return any(re.search(rf"-r\d+(?:-\w+)*-{label}\b", trial.run_id, re.IGNORECASE) for trial in trials)

    return ImportedPlan(
        file=path.name,
        sha=sha,
        names=names,
        probe=labelled("probe"),
        stand_in=labelled("standin"),
        controls={"replicates": max(trial.replicate for trial in planned)},
        questions=tuple(Question("", id=name) for name in sorted({trial.question_id for trial in planned})),
        trials=planned,
    )
