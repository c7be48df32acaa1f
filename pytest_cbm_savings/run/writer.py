"""The one writer of a run directory, which also says when to stop. xdist's workers reach it over a link."""

import errno
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..errors import Halted
from ..records import (
    ColdIndex,
    Exclusion,
    Judgement,
    Manifest,
    Pair,
    PairKey,
    Replacement,
    SessionRecord,
    Sitting,
)
from ..spec.settings import Settings
from ..store.directory import RunDirectory
from ..store.gradings import Gradings
from .attempts import next_attempt
from .totals import Meter
from .reuse import Donors

P = ParamSpec("P")
T = TypeVar("T")
DISK_FULL = "the disk is full"
# Another plugin can skip an item whose pair has already started.
_SKIPPED = Exclusion("skipped", "its test was skipped after the pair had started")


def _in_turn(method: Callable[Concatenate["Clerk", P], T]) -> Callable[Concatenate["Clerk", P], T]:
    """On a full disk, the space that was set aside lets the sessions in flight end on record."""

    @wraps(method)
    def guarded(clerk: "Clerk", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        with clerk.lock:
            for _ in range(2):
                try:
                    return method(clerk, *arguments, **keywords)
                except OSError as error:
                    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                        raise
                    clerk.halt(DISK_FULL)
                    clerk.directory.release_reserve()
            clerk.stopped = DISK_FULL
            raise Halted(DISK_FULL)

    return guarded


class Clerk:
    """`stopped` says why some work was not done, if any was not."""

    def __init__(
        self, directory: RunDirectory, manifest: Manifest, settings: Settings, donors: Donors
    ) -> None:
        self.directory = directory
        self.meter = Meter(manifest, settings)
        self.lock = threading.RLock()
        self.stopped: str | None = None
        self._manifest = manifest
        self._donors = donors
        self._begun: set[str] = set()
        self._planned = {pair.key: pair for pair in manifest.pairs}
        self._halt: str | None = None
        self._models: tuple[str, ...] = ()
        for key in self._planned if settings.resume else ():
            for pair in directory.attempts(manifest, *key):
                self.meter.note(pair, earlier=True)
                if pair.counted:
                    self._models = self._models or pair.models

    def halt(self, reason: str) -> None:
        self._halt = self._halt or self.directory.redactor.text(reason)

    @_in_turn
    def admit_models(self, models: tuple[str, ...]) -> str | None:
        """Why a pair that these answered cannot join the run's other pairs, if it cannot."""
        self._models = self._models or models
        if not models or models == self._models:
            return None
        problem = f"the model that answers changed from {', '.join(self._models)} to {', '.join(models)}"
        self.halt(problem)
        return problem

    @_in_turn
    def permit(self) -> None:
        """Asked before each session."""
        if reason := self._halt or self.meter.reason_to_stop():
            self.stopped = self._halt = reason
            raise Halted(reason)

    @_in_turn
    def open_pair(self, key: PairKey) -> Pair:
        earlier = list(self.directory.attempts(self._manifest, *key))
        pair = next_attempt(self._manifest, self._planned[key], earlier)
        if pair.settled:
            return pair
        if len(pair.sessions) < 2:
            self.permit()
        if earlier:
            # It may have been completed from its transcripts.
            self._store(earlier[-1])
            if pair is not earlier[-1]:
                self.directory.take_over(earlier[-1].run_id, pair)
        # Only the graph session shows whether the model's name still means the same model.
        if not pair.sessions and self._donors.session(key):
            pair = replace(pair, order=("graph", "baseline"))
        self._store(pair)
        if not earlier:
            self._begun.add(pair.run_id)
        return pair

    def skip(self, key: PairKey) -> bool:
        """Whether the pair is left out as skipped. What an earlier sitting measured, or failed to, stands."""
        attempts = list(self.directory.attempts(self._manifest, *key))
        if attempts and attempts[0].run_id not in self._begun:
            return all(pair.excluded == _SKIPPED for pair in attempts)
        for pair in attempts:
            if not (pair.excluded and pair.finished):
                self.directory.write_pair(replace(pair, excluded=_SKIPPED))
        return True

    @_in_turn
    def earlier_baseline(self, pair: Pair) -> SessionRecord | None:
        found = self._donors.session(pair.key)
        if not found or "graph" not in pair.sessions or not found[0].same_model_as(pair.graph):
            return None
        # First, or after a kill the transcript would pass for one of this run.
        self._store(replace(pair, sessions=pair.sessions | {"baseline": found[0]}))
        self.directory.copy_in(found[1], pair.run_id)
        return found[0]

    @cached_property
    def _later_judgements(self) -> dict[str, list[Judgement]]:
        return Gradings(self.directory).judgements(after=0)

    @_in_turn
    def judgements(self, run_id: str) -> list[Judgement]:
        """Those that `cbm-savings grade` has paid for."""
        return self._later_judgements.get(run_id, [])

    def _store(self, pair: Pair) -> None:
        self.directory.write_pair(pair)
        self.directory.write_answers(pair)

    @_in_turn
    def write_pair(self, pair: Pair) -> None:
        self._store(pair)
        self.meter.note(pair)

    @_in_turn
    def write_line(self, run_id: str, session: str, line: str) -> None:
        self.directory.write_line(run_id, session, line)

    @_in_turn
    def write_preflight(self, run_id: str, calls: list[dict[str, Any]]) -> None:
        self.directory.write_preflight(run_id, calls)

    @_in_turn
    def write_cold_index(self, index: ColdIndex) -> None:
        self.directory.write_cold_index(index)

    @_in_turn
    def write_replacement(self, retired: Replacement) -> None:
        self.directory.write_replacement(retired)

    @_in_turn
    def write_sitting(self, sitting: Sitting) -> None:
        self.directory.write_sitting(sitting)
