"""Where latency and soak results live in a run directory. Calls and samples are written as they happen."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..errors import InputError
from ..records import (
    LEGS,
    PERFORMANCE_FORMAT,
    Finish,
    IndexRun,
    Latency,
    Leg,
    Performance,
    PerformanceSetup,
    Sample,
    TimedCall,
)
from ..spec.numbers import is_missing
from ..spec.tables import Layout, read_rows
from .files import read_record, to_json, write_record

T = TypeVar("T")
CALLS_HEADER = ("timestamp", "tool", "duration_ms", "exit_code")
METRICS_HEADER = tuple(field.name for field in fields(Sample))
PASSED, FAILED = "=== soak-test: PASSED ===", "=== soak-test: FAILED ==="
_UNFINISHED = "it was killed, or is still going"
_NO_SUMMARY = "it has no completion summary"
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def _append_row(path: Path, header: tuple[str, ...], row: tuple[object, ...]) -> None:
    with path.open("a", encoding="utf-8", newline="") as file:
        cells = tuple("N/A" if cell is None else cell for cell in row)
        rows = [cells] if file.tell() else [header, cells]
        csv.writer(file, lineterminator="\n").writerows(rows)


def add_call(folder: Path, call: TimedCall) -> None:
    row = (round(call.timestamp, 3), call.tool, call.duration_ms, int(call.error is not None))
    _append_row(folder / "latency.csv", CALLS_HEADER, row)


def add_sample(folder: Path, sample: Sample) -> None:
    _append_row(folder / "metrics.csv", METRICS_HEADER, astuple(sample))


def add_record(path: Path, record: object) -> None:
    with path.open("a", encoding="ascii") as file:
        file.write(to_json(record, indent=None))


def write_setup(directory: Path, setup: PerformanceSetup) -> None:
    """Alone, it is the directory's manifest."""
    write_record(
        directory / ("performance.json" if (directory / "manifest.json").exists() else "manifest.json"), setup
    )


def _whole_lines(path: Path) -> Iterator[tuple[int, str]]:
    """A kill can leave the last line unfinished."""
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield from (
                (n, line.strip()) for n, line in enumerate(file, 1) if line[-1] == "\n" and line.strip()
            )


def read_lines(path: Path, kind: type[T]) -> Iterator[T]:
    for number, line in _whole_lines(path):
        try:
            yield msgspec.convert(json.loads(line), kind)
        except ValueError as error:
            raise InputError(f"{path}:{number} cannot be read: {error}") from error


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""


def _rows(path: Path, header: tuple[str, ...], finished: bool, by_script: bool) -> Iterator[list[Any]]:
    text = _text(path)
    whole = text if finished else text.rpartition("\n")[0]
    for number, row in read_rows(whole, str(path), Layout(header, header)):
        if by_script and (cell := next(filter(_GROUPED.fullmatch, row.values()), None)):
            raise InputError(
                f"{path}:{number}: the script writes whole numbers, not {cell}. Remove the point."
            )
        yield [_cell(name, row.get(name, ""), path, number) for name in header]


def _cell(name: str, cell: str, path: Path, line: int) -> object:
    if name == "tool" and cell:
        return sys.intern(cell)
    if name not in CALLS_HEADER and is_missing(cell):
        return None
    with suppress(ValueError):
        # A timestamp in milliseconds would not line up with the other file's.
        if 0 <= (number := float(cell)) < (1e11 if name == "timestamp" else math.inf):
            return number
    wanted = {"tool": "a name", "timestamp": "seconds since 1970"}.get(name, "a plain number from 0 up")
    raise InputError(f"{path}:{line}: {name} must be {wanted}, not {cell[:40]!r}")


def _optional(path: Path, kind: type[T]) -> T | None:
    return read_record(path, kind) if path.exists() else None


def _latency(folder: Path) -> Latency:
    return Latency(
        tuple(read_lines(folder / "indexes.jsonl", IndexRun)),
        tuple(read_lines(folder / "calls.jsonl", TimedCall)),
        _optional(folder / "before.json", dict[str, Any]),
        _optional(folder / "after.json", dict[str, Any]),
        _optional(folder / "finish.json", Finish) or Finish(_UNFINISHED),
    )


def _script_failure(folder: Path) -> str | None:
    lines = [line.strip() for line in _text(folder / "summary.txt").splitlines()]
    if FAILED in lines:
        return "; ".join(line for line in lines if line.startswith("FAIL")) or "its summary says FAILED"
    return None if PASSED in lines else _NO_SUMMARY


def _leg(folder: Path, by_script: bool) -> Leg:
    finish = _optional(folder / "finish.json", Finish)
    if by_script:
        starts = sum("msg=daemon.start " in line for _, line in _whole_lines(folder / "cbm-daemon.log"))
        finish = Finish(
            _script_failure(folder) or (finish.failure if finish else None), starts - 1 if starts else None
        )
    # A kill can leave the last line unfinished.
    finished = finish is not None and finish.failure != _NO_SUMMARY
    calls = _rows(folder / "latency.csv", CALLS_HEADER, finished, by_script)
    return Leg(
        tuple(
            TimedCall(at, tool, duration, "it failed" if status else None)
            for at, tool, duration, status in calls
        ),
        tuple(Sample(*row) for row in _rows(folder / "metrics.csv", METRICS_HEADER, finished, by_script)),
        finish or Finish(_UNFINISHED),
    )


def read_performance(directory: Path, setup: PerformanceSetup) -> Performance:
    legs = {
        name: _leg(directory / folder, setup.soak != "plugin") for name, folder in LEGS.items() if setup.soak
    }
    return Performance(setup, _latency(directory / "latency") if setup.rounds else None, legs)


def read_script_results(directory: Path) -> Performance:
    """What `soak-legs.sh` left in the directory where it ran."""
    if not any((directory / folder).is_dir() for folder in LEGS.values()):
        raise InputError(
            f"{directory} has neither {' nor '.join(LEGS.values())}. Name the folder that holds them."
        )
    if any((directory / folder / "finish.json").exists() for folder in LEGS.values()):
        raise InputError(f"{directory} is a run of this plugin. Read it with `cbm-savings report`.")
    return read_performance(directory, PerformanceSetup(PERFORMANCE_FORMAT, 0, soak="soak-legs.sh"))
