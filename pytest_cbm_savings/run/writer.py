"""The one writer of a run directory. xdist's workers reach it over a link."""

import errno
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..errors import Halted
from ..records import (
    BASELINE,
    ColdIndex,
    Exclusion,
    Judgement,
    Manifest,
    Replacement,
    RunStart,
    SessionRecord,
    Stop,
    Trial,
    TrialKey,
)
from ..store.directory import RunDirectory
from ..store.gradings import Gradings
from .attempts import next_attempt
from .reuse import BaselineCache
from .stopping import StopPolicy

P = ParamSpec("P")
T = TypeVar("T")
DISK_FULL = "the disk is full"
# Another plugin can skip an item whose trial has already started.
_SKIPPED = Exclusion("skipped", "its test was skipped after the pair had started")


def _in_turn(method: Callable[Concatenate["RunWriter", P], T]) -> Callable[Concatenate["RunWriter", P], T]:
    """On a full disk, the space that was set aside lets the sessions in flight end on record."""

    @wraps(method)
    def guarded(writer: "RunWriter", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        with writer.lock:
            for _ in range(2):
                try:
                    return method(writer, *arguments, **keywords)
                except OSError as error:
                    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                        raise
                    writer.policy.halt(DISK_FULL)
                    writer.directory.release_reserve()
            writer.policy.stop = Stop(DISK_FULL)
            raise Halted(DISK_FULL)

    return guarded


class RunWriter:
    def __init__(
        self, directory: RunDirectory, manifest: Manifest, policy: StopPolicy, baselines: BaselineCache
    ) -> None:
        self.directory = directory
        self.policy = policy
        self.lock = threading.RLock()
        self._manifest = manifest
        self._baselines = baselines
        self._begun: set[str] = set()
        self._planned = {trial.key: trial for trial in manifest.trials}
        self._machines: list[dict[str, str]] = []

    def attempts(self, key: TrialKey) -> list[Trial]:
        return list(self.directory.attempts(self._manifest, key))

    @_in_turn
    def open_trial(self, key: TrialKey) -> Trial:
        earlier = self.attempts(key)
        trial = next_attempt(self._manifest, self._planned[key], earlier)
        if trial.settled:
            return trial
        if len(trial.sessions) < len(trial.order):
            self.policy.permit()
        if earlier:
            # It may have been completed from its transcripts.
            self._store(earlier[-1])
            if trial is not earlier[-1]:
                self.directory.take_over(earlier[-1].run_id, trial)
        # Only a new session shows whether the model's name still means the same model.
        if not trial.sessions and self._baselines.session(key):
            trial = replace(trial, order=(*trial.names, BASELINE))
        self._store(trial)
        if not earlier:
            self._begun.add(trial.run_id)
        return trial

    def skip(self, key: TrialKey) -> bool:
        """Whether the trial is left out as skipped. What an earlier start measured, or failed to, stands."""
        attempts = self.attempts(key)
        if attempts and attempts[0].run_id not in self._begun:
            return all(trial.exclusions == (_SKIPPED,) for trial in attempts)
        for trial in attempts:
            if trial.sound or not trial.finished:
                self.directory.write_trial(replace(trial, exclusions=(_SKIPPED,)))
        return True

    @_in_turn
    def earlier_baseline(self, trial: Trial) -> SessionRecord | None:
        if not (trial.sessions and (found := self._baselines.session(trial.key))):
            return None
        session, transcript = found
        if not all(map(session.same_model_as, trial.sessions.values())):
            return None
        # First, or after a kill the transcript would pass for one of this run.
        self._store(replace(trial, sessions=trial.sessions | {BASELINE: session}))
        self.directory.copy_in(transcript, trial.run_id)
        return session

    @cached_property
    def _later_judgements(self) -> dict[tuple[TrialKey, str], list[Judgement]]:
        return Gradings(self.directory).judgements(after=0)

    @_in_turn
    def judgements(self, key: TrialKey, name: str) -> list[Judgement]:
        """Those that `cbm-savings grade` has paid for."""
        return self._later_judgements.get((key, name), [])

    def _store(self, trial: Trial) -> None:
        self.directory.write_trial(trial)
        self.directory.write_answers(trial)

    @_in_turn
    def write_trial(self, trial: Trial) -> None:
        self._store(trial)
        self.policy.note(trial)

    @_in_turn
    def write_line(self, run_id: str, session: str, line: str) -> None:
        self.directory.write_line(run_id, session, line)

    @_in_turn
    def write_preflight(self, run_id: str, stem: str, calls: list[dict[str, Any]]) -> None:
        self.directory.write_preflight(run_id, stem, calls)

    @_in_turn
    def write_cold_index(self, index: ColdIndex) -> None:
        self.directory.write_cold_index(index)

    @_in_turn
    def write_replacement(self, retired: Replacement) -> None:
        self.directory.write_replacement(retired)

    @_in_turn
    def write_start(self, start: RunStart) -> None:
        """Of another machine. Each of its workers reports it."""
        if start.machine not in self._machines:
            self._machines.append(start.machine)
            self.directory.write_start(start)
