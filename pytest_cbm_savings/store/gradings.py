"""Later grades of a run. Each grading and each sheet is added beside the earlier ones, and changes none."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..records import BASELINE, Grading, Judgement, Manifest, Run, SecondOpinion, Sheet, TrialKey
from .directory import RunDirectory
from .files import read_record, records_in


def basis_of(run: Run[Manifest]) -> str:
    """A digest of the run's own grades."""
    own = []
    for trial in run.trials:
        if sound := trial.sound:
            sessions = [trial.sessions[name] for name in (*run.plan.names, BASELINE) if name in sound]
            own.append((trial.run_id, [(session.grade.verdict, session.score) for session in sessions]))
    return hashlib.sha256(ascii(own).encode()).hexdigest()


class Gradings:
    def __init__(self, directory: RunDirectory) -> None:
        self._directory = directory

    def _numbered(self, folder: str) -> dict[int, Path]:
        found = (path for path in self._directory.path.glob(f"{folder}/*") if path.name.isdecimal())
        return dict(sorted((int(path.name), path) for path in found))

    def _claim(self, folder: str) -> Path:
        for number in count(max(self._numbered(folder), default=0) + 1):
            path = self._directory.path / folder / f"{number:02}"
            try:
                with suppress(FileExistsError):
                    path.mkdir(parents=True)
                    break
            except OSError as error:
                raise InputError(f"{path} cannot be created: {error.strerror}") from error
        return path

    def begin(self) -> RunDirectory:
        """Where a new grading's pairs go. It has no effect until it is finished."""
        target = RunDirectory.create(self._claim("grades"))
        target.redactor = self._directory.redactor
        return target

    def finish(self, target: RunDirectory, grading: Grading) -> None:
        target.write(target.path / "grading.json", grading)

    def add_sheet(self, sheet: Sheet) -> None:
        self._directory.write(self._claim("sheets") / "sheet.json", sheet)

    def _finished(self) -> dict[int, Path]:
        return {n: path for n, path in self._numbered("grades").items() if (path / "grading.json").exists()}

    @property
    def last_finished(self) -> int:
        return max(self._finished(), default=0)

    def judgements(self, *, after: int) -> dict[tuple[TrialKey, str], list[Judgement]]:
        """Of the gradings with a higher number, by trial and condition, the latest first. The run's is 0."""
        places = {0: self._directory.path} | self._numbered("grades")
        found: dict[tuple[TrialKey, str], list[Judgement]] = {}
        for place in reversed([path for number, path in places.items() if number > after]):
            for path in reversed(records_in(place, "pairs/*/pair.json")):
                trial = RunDirectory(place).read_trial(path.parent.name)
                for name, judgement in trial.judgements.items():
                    found.setdefault((trial.key, name), []).append(judgement)
        return found

    def read_all(self) -> Run[Manifest]:
        """The run with its own grades, once every later grading and sheet has proved readable too."""
        self.judgements(after=0)
        self.read()
        return self._directory.read()

    def read(self, number: int | None = None) -> Run[Manifest]:
        """The run with its latest grades, or with those of one grading alone."""
        run, finished = self._directory.read(), self._finished()
        # A resumed run may have more pairs or newer grades than a grading saw, and graders must not be mixed.
        basis = basis_of(run) if finished else ""
        finished = {
            n: p for n, p in finished.items() if read_record(p / "grading.json", Grading).basis == basis
        }
        chosen = max(finished, default=0) if number is None else number
        if chosen and chosen not in finished:
            known = ", ".join(map(str, [0, *finished]))
            raise InputError(
                f"{self._directory.path} has no grading {chosen} of its present pairs. It has {known}."
            )
        if chosen:
            run = _regraded(run, chosen, RunDirectory(finished[chosen]))
        paths = (path / "sheet.json" for path in self._numbered("sheets").values())
        sheets = [read_record(path, Sheet) for path in paths if path.exists()]
        return _with_sheets(run, sheets, adopt=number is None) if sheets else run


def _regraded(run: Run[Manifest], number: int, place: RunDirectory) -> Run[Manifest]:
    grading = read_record(place.path / "grading.json", Grading)
    manifest = replace(
        run.plan, grade_hooks=grading.grade_hooks, judge=grading.judge, questions=grading.questions
    )
    trials = tuple(place.read_trial(trial.run_id) if trial.sound else trial for trial in run.trials)
    return replace(run, plan=manifest, trials=trials, grading=number)


def _with_sheets(run: Run[Manifest], sheets: list[Sheet], adopt: bool) -> Run[Manifest]:
    """Of two sheets that grade one answer, the later counts."""
    graded = [
        ((run_id, condition), grade, sheet.adopted and adopt)
        for sheet in sheets
        for run_id, grades in sheet.grades.items()
        for condition, grade in grades.items()
        if grade.verdict != "ungraded"
    ]
    latest = {key: grade for key, grade, _ in graded}
    adopted = {key: grade if taken else None for key, grade, taken in graded}
    opinions, trials = [], []
    for trial in run.trials:
        sessions = dict(trial.sessions)
        for name in sorted(trial.counted):
            session = trial.sessions[name]
            if grade := latest.get((trial.run_id, name)):
                opinions.append(SecondOpinion(trial.run_id, name, session.grade, grade))
            if grade := adopted.get((trial.run_id, name)):
                sessions[name] = replace(session, grade=grade, graded_by="person")
        mended = all(sessions[name].grade.verdict != "ungraded" for name in trial.sound)
        trials.append(replace(trial, sessions=sessions, grader_error=None if mended else trial.grader_error))
    return replace(run, trials=tuple(trials), second_opinions=tuple(opinions))
