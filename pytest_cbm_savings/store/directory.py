"""Where each record lives in a run directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self, TypeVar

from ..errors import InputError
from ..names import is_finder_file
from ..posix import try_lock
from ..records import (
    BASELINE,
    PERFORMANCE_FORMAT,
    RUN_FORMAT,
    ColdIndex,
    Ending,
    Manifest,
    Performance,
    PerformanceSetup,
    Replacement,
    Run,
    RunStart,
    Trial,
    TrialKey,
)
from ..redaction import Redactor
from .consistency import manifest_problems, of_one_model, trial_problems
from .files import append, damaged, read_checked, read_record, records_in, to_json, write_record, write_text
from .performance import read_performance
from .recovery import each_session_once, recovered

T = TypeVar("T")
FORMAT_VERSION = 3
# Space that is set aside while a run goes on, for when the disk fills up.
RESERVE_BYTES = 8 * 2**20
_RESERVE = ".reserve"


@dataclass(frozen=True)
class _Format:
    format: str = ""
    format_version: int = 0


def run_id(manifest: Manifest, key: TrialKey, attempt: int) -> str:
    """The id names the probe and the stand-in, so that a usage row says so wherever it is copied."""
    question_id, replicate = key
    parts = [question_id, f"r{replicate}"]
    if attempt > 1:
        parts.append(f"a{attempt}")
    if manifest.probe:
        parts.append("probe")
    if manifest.stand_in:
        parts.append("standin")
    return "-".join(parts)


def _entries(directory: Path) -> set[str]:
    return {name for name in os.listdir(directory) if not is_finder_file(name)}


def answer_artifact(run_id: str, condition: str) -> str:
    return f"pairs/{run_id}/{condition}.answer.txt"


class RunDirectory:
    """Every record is written through `redactor`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.redactor = Redactor()

    def write(self, path: Path, record: object, *, durable: bool = True) -> None:
        write_record(path, self.redactor.record(record), durable=durable)

    @staticmethod
    def refuse_if_used(path: Path) -> None:
        if path.exists() and (not path.is_dir() or _entries(path)):
            resume = f", or go on with that run: --cbm-resume={path}" if (path / "pairs").is_dir() else ""
            raise InputError(
                f"{path} is not an empty directory, and a run is never overwritten. Name a new one{resume}."
            )

    @classmethod
    def create(cls, path: Path) -> Self:
        cls.refuse_if_used(path)
        try:
            # Making `pairs` is the claim: of two runs that start together, one fails here.
            (path / "pairs").mkdir(parents=True)
            (directory := cls(path)).furnish()
        except OSError as error:
            raise InputError(f"The run directory {path} cannot be created: {error.strerror}") from error
        return directory

    def furnish(self) -> None:
        (self.path / "pairs").mkdir(exist_ok=True)
        (self.path / ".gitignore").write_text("*\n")

    @property
    def has_manifest(self) -> bool:
        return (self.path / "manifest.json").is_file()

    @property
    def holds_a_run(self) -> bool:
        return self.has_manifest and (self.path / "pairs").is_dir()

    @property
    def has_pairs(self) -> bool:
        return any(records_in(self.path, "pairs/*"))

    def refuse_unless_begun(self) -> None:
        """A typing error must not start, and pay for, a whole new run."""
        if not self.path.is_dir():
            raise InputError(f"{self.path} does not exist, so there is no run to resume.")
        begun = {"pairs", "indexes", "replaced", ".gitignore", _RESERVE, ".manifest.json.partial"}
        if not self.has_manifest and (self.has_pairs or _entries(self.path) - begun):
            self._format()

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

    @contextmanager
    def reserving(self) -> Iterator[None]:
        try:
            try:
                (self.path / _RESERVE).write_bytes(bytes(RESERVE_BYTES))
            except OSError as error:
                needed = f"A run needs {RESERVE_BYTES // 2**20} MiB free, and room for its records"
                raise InputError(f"{self.path} cannot be written: {error.strerror}. {needed}.") from error
            yield
        finally:
            self.release_reserve()

    def begin(self, manifest: Manifest | None) -> None:
        """A resumed run keeps its manifest."""
        (self.path / "ending.json").unlink(missing_ok=True)
        if manifest:
            self.write(self.path / "manifest.json", manifest)

    def release_reserve(self) -> None:
        (self.path / _RESERVE).unlink(missing_ok=True)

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
        return read_checked(self.path / "manifest.json", Manifest, manifest_problems)

    def read_performance(self) -> Performance | None:
        path = self.path / ("manifest.json" if self.only_performance else "performance.json")
        return read_performance(self.path, read_record(path, PerformanceSetup)) if path.exists() else None

    def write_cold_index(self, index: ColdIndex) -> None:
        self._write_into("indexes", "", index)

    def write_replacement(self, replacement: Replacement) -> None:
        self._write_into("replaced", f"{replacement.condition}-", replacement)

    def write_start(self, start: RunStart) -> None:
        self._write_into("sittings", "", start)

    def _write_into(self, folder: str, prefix: str, record: object) -> None:
        """Under the next free number, since each machine and each resumed run counts its worktrees anew."""
        (self.path / folder).mkdir(exist_ok=True)
        paths = (self.path / folder / f"{prefix}{number:02}.json" for number in count(1))
        self.write(next(path for path in paths if not path.exists()), record)

    def _read_all(self, folder: str, kind: type[T]) -> tuple[T, ...]:
        return tuple(read_record(path, kind) for path in records_in(self.path, f"{folder}/*.json"))

    def pair_path(self, run_id: str) -> Path:
        return self.path / "pairs" / run_id

    def write_trial(self, trial: Trial) -> None:
        self.pair_path(trial.run_id).mkdir(exist_ok=True)
        # Indenting is slow, and only a finished trial is for people to read.
        text = to_json(self.redactor.record(trial), 1 if trial.finished else None)
        write_text(self.pair_path(trial.run_id) / "pair.json", text)

    def read_trial(self, run_id: str) -> Trial:
        return read_checked(self.pair_path(run_id) / "pair.json", Trial, partial(trial_problems, run_id))

    def write_answers(self, trial: Trial) -> None:
        for name, session in trial.sessions.items():
            if not (path := self.path / answer_artifact(trial.run_id, name)).exists():
                # pair.json holds the durable copy.
                write_text(path, self.redactor.text(session.answer), durable=False)

    def write_line(self, run_id: str, session: str, line: str) -> None:
        append(self.transcript_path(run_id, session), line.encode())

    def copy_in(self, path: Path, run_id: str) -> None:
        self.pair_path(run_id).mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            write_text(self.pair_path(run_id) / path.name, path.read_text("ascii"), durable=False)

    def take_over(self, earlier: str, trial: Trial) -> None:
        """Copy the evidence of the sessions and judgements that `trial` has from an earlier attempt."""
        for name in trial.sessions:
            self.copy_in(self.transcript_path(earlier, name), trial.run_id)
            if name in trial.names:
                self.copy_in(
                    self.pair_path(earlier) / f"{trial.file_stem('preflight', name)}.json", trial.run_id
                )
        for name, judgement in trial.judgements.items():
            for number in range(1, len(judgement.passes) + 1):
                session = f"{trial.file_stem('judge', name)}-{number}"
                self.copy_in(self.transcript_path(earlier, session), trial.run_id)

    def write_preflight(self, run_id: str, stem: str, calls: object) -> None:
        self.write(self.pair_path(run_id) / f"{stem}.json", calls, durable=False)

    def transcript_path(self, run_id: str, session: str) -> Path:
        return self.path / f"pairs/{run_id}/{session}.transcript.jsonl"

    def attempts(self, manifest: Manifest, key: TrialKey) -> Iterator[Trial]:
        names = {*manifest.names, BASELINE}
        for attempt in count(1):
            name = run_id(manifest, key, attempt)
            if not (path := self.pair_path(name) / "pair.json").exists():
                return
            trial = self.read_trial(name)
            if (trial.key, trial.attempt, set(trial.order)) != (key, attempt, names):
                raise damaged(path, "it is the record of another pair")
            yield recovered(trial, partial(self.transcript_path, name))
            if not trial.exclusions:
                return

    def write_ending(self, ending: Ending) -> None:
        self.write(self.path / "ending.json", ending)

    def read(self) -> Run[Manifest]:
        """Trials come in the order of question id, so that results never depend on scheduling."""
        manifest = self.read_manifest()
        planned = sorted(trial.key for trial in manifest.trials)
        trials = [trial for key in planned for trial in each_session_once(list(self.attempts(manifest, key)))]
        self._refuse_strays({trial.run_id for trial in trials})
        ending = self.path / "ending.json"
        return Run(
            plan=manifest,
            trials=tuple(of_one_model(trials)),
            indexes=self._read_all("indexes", ColdIndex),
            replacements=self._read_all("replaced", Replacement),
            ending=read_record(ending, Ending) if ending.exists() else None,
            performance=self.read_performance(),
            starts=self._read_all("sittings", RunStart),
        )

    def _refuse_strays(self, known: set[str]) -> None:
        """An attempt that the plan does not lead to would be left out of every sum, unseen."""
        for path in records_in(self.path, "pairs/*/pair.json"):
            # A run that is still going may have begun it just now.
            if path.parent.name not in known and (self.path / "ending.json").exists():
                raise damaged(path, "the manifest does not plan it, or the attempt before it is missing")
