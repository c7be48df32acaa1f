"""What a run has spent and finished so far."""

from dataclasses import dataclass

from ..records import JudgePass, Manifest, Outcome, SessionRecord, Trial, TrialKey


@dataclass(frozen=True)
class Progress:
    """In trials. `done` leaves out the `earlier` ones, which a resumed run found finished."""

    done: int
    earlier: int
    planned: int
    tokens: int | None
    cost: float | None


class RunTotals:
    def __init__(self, manifest: Manifest) -> None:
        self._planned = len(manifest.trials)
        # By what was paid for, so that what a later attempt takes over counts once.
        self._spent: dict[tuple[object, ...], tuple[int, float]] = {}
        self._tokens, self._cost = 0, 0.0
        self._uncounted = self._unpriced = False
        self._done: set[TrialKey] = set()
        self._earlier: set[TrialKey] = set()

    def note(self, trial: Trial, *, earlier: bool = False) -> None:
        """Take in the latest state of one attempt."""
        for name, session in trial.sessions.items():
            if not session.first_in:
                self._note_spending((trial.run_id, name), session)
        for name, judgement in trial.judgements.items():
            for number, attempt in enumerate(judgement.passes):
                self._note_spending((trial.key, name, judgement.key, number), _as_session(attempt))
        if earlier and trial.settled:
            self._earlier.add(trial.key)
        elif not earlier and is_done(trial):
            self._done.add(trial.key)

    def _note_spending(self, key: tuple[object, ...], session: SessionRecord) -> None:
        if session.never_began:
            return
        self._uncounted |= session.full_session.total_tokens is None
        self._unpriced |= session.full_session.cost_usd is None
        tokens_before, cost_before = self._spent.get(key, (0, 0.0))
        tokens, cost = session.least_usage.total_tokens or 0, session.least_usage.cost_usd or 0.0
        self._spent[key] = tokens, cost
        self._tokens += tokens - tokens_before
        self._cost += cost - cost_before

    @property
    def progress(self) -> Progress:
        return Progress(
            done=len(self._done),
            earlier=len(self._earlier),
            planned=self._planned,
            tokens=None if self._uncounted else self._tokens,
            cost=None if self._unpriced else self._cost,
        )


def is_done(trial: Trial) -> bool:
    """Whether this start of the run has nothing more to do for it."""
    return trial.finished and bool(trial.grader_error or not trial.awaits_judge)


def _as_session(attempt: JudgePass) -> SessionRecord:
    outcome: Outcome = "failed" if attempt.void else "answered"
    return SessionRecord(outcome, usage={"full_session": attempt.usage}, models=attempt.models)
