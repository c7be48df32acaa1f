"""Where each record lives in a run directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from ..errors import InputError
from ..posix import try_lock
from ..records import (
    PERFORMANCE_FORMAT,
    RUN_FORMAT,
    ColdIndex,
    Condition,
    Ending,
    Manifest,
    Pair,
    Performance,
    PerformanceSetup,
    Replacement,
    Run,
)
from .files import read_record, write_record, write_text
from .performance import read_performance

FORMAT_VERSION = 2


@dataclass(frozen=True)
class _Format:
    format: str = ""
    format_version: int = 0


def run_id(manifest: Manifest, question_id: str, replicate: int, attempt: int) -> str:
    """The id names the probe and the stand-in, so that a usage row says so wherever it is copied."""
    parts = [question_id, f"r{replicate}"]
    parts += [f"a{attempt}"] * (attempt > 1) + ["probe"] * manifest.agent.probe
    return "-".join(parts + ["standin"] * manifest.cbm.stand_in)


def answer_artifact(run_id: str, condition: Condition) -> str:
    return f"pairs/{run_id}/{condition}.answer.txt"


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def refuse_if_used(path: Path) -> None:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(
                f"{path} is not an empty directory, and a run is never overwritten. Name a new one."
            )

    @classmethod
    def create(cls, path: Path) -> Self:
        cls.refuse_if_used(path)
        try:
            # Making `pairs` is the claim: of two runs that start together, one fails here.
            (path / "pairs").mkdir(parents=True)
            (path / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(f"The run directory {path} cannot be created: {error.strerror}") from error
        return cls(path)

    @classmethod
    def create_under(cls, parent: Path, name: str) -> Self:
        """A directory of that name, numbered if another run has it."""
        for number in count(1):
            path = parent / (name if number == 1 else f"{name}-{number}")
            try:
                with suppress(FileExistsError):
                    path.mkdir(parents=True)
                    break
            except OSError as error:
                raise InputError(
                    f"{path} cannot be created: {error.strerror}. Pass --cbm-out=DIR."
                ) from error
        return cls.create(path)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps every other writer out, until this one ends or dies."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            if not try_lock(descriptor):
                raise InputError(f"{self.path} is in use by another run or grading. Wait until that ends.")
            yield
        finally:
            os.close(descriptor)

    def write_manifest(self, manifest: Manifest) -> None:
        write_record(self.path / "manifest.json", manifest)

    def _format(self) -> str:
        path = self.path / "manifest.json"
        found = read_record(path, _Format) if path.is_file() else _Format()
        if found.format not in (RUN_FORMAT, PERFORMANCE_FORMAT):
            raise InputError(f"{self.path} is not a run directory: it has no manifest.json of this plugin.")
        if found.format_version > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {found.format_version}. Upgrade pytest-cbm-savings.")
        return found.format

    @property
    def only_performance(self) -> bool:
        return self._format() == PERFORMANCE_FORMAT

    def read_manifest(self) -> Manifest:
        if self.only_performance:
            raise InputError(f"{self.path} holds latency or a soak, and no pairs.")
        return read_record(self.path / "manifest.json", Manifest)

    def read_performance(self) -> Performance | None:
        path = self.path / ("manifest.json" if self.only_performance else "performance.json")
        return read_performance(self.path, read_record(path, PerformanceSetup)) if path.exists() else None

    def write_cold_index(self, index: ColdIndex) -> None:
        self._write_into("indexes", f"{index.worktree:02}.json", index)

    def write_replacement(self, replacement: Replacement) -> None:
        self._write_into("replaced", f"{replacement.condition}-{replacement.worktree:02}.json", replacement)

    def _write_into(self, folder: str, name: str, record: object) -> None:
        (self.path / folder).mkdir(exist_ok=True)
        write_record(self.path / folder / name, record)

    def pair_path(self, run_id: str) -> Path:
        return self.path / "pairs" / run_id

    def write_pair(self, pair: Pair) -> None:
        self.pair_path(pair.run_id).mkdir(exist_ok=True)
        write_record(self.pair_path(pair.run_id) / "pair.json", pair)

    def write_answer(self, run_id: str, condition: Condition, answer: str) -> None:
        # pair.json holds the durable copy.
        write_text(self.path / answer_artifact(run_id, condition), answer, durable=False)

    def write_preflight(self, run_id: str, calls: object) -> None:
        write_record(self.pair_path(run_id) / "preflight.json", calls, durable=False)

    def transcript_path(self, run_id: str, session: str) -> Path:
        return self.pair_path(run_id) / f"{session}.transcript.jsonl"

    def attempts(self, manifest: Manifest, question_id: str, replicate: int) -> Iterator[Pair]:
        for attempt in count(1):
            path = self.pair_path(run_id(manifest, question_id, replicate, attempt)) / "pair.json"
            if not path.exists():
                return
            yield read_record(path, Pair)

    def write_ending(self, ending: Ending) -> None:
        write_record(self.path / "ending.json", ending)

    def read(self) -> Run:
        """Pairs come in the order of question id, so that results never depend on scheduling."""
        manifest = self.read_manifest()
        planned = sorted((pair.question_id, pair.replicate) for pair in manifest.pairs)
        ending = self.path / "ending.json"
        return Run(
            manifest,
            tuple(pair for key in planned for pair in self.attempts(manifest, *key)),
            tuple(read_record(path, ColdIndex) for path in sorted(self.path.glob("indexes/*.json"))),
            tuple(read_record(path, Replacement) for path in sorted(self.path.glob("replaced/*.json"))),
            read_record(ending, Ending) if ending.exists() else None,
            performance=self.read_performance(),
        )
