"""Which attempt at a trial comes next, and which finished sessions it need not pay for again."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import IsolationBreach
from ..records import BASELINE, UNFINISHED, UNGRADED, Manifest, PlannedTrial, Provenance, SessionRecord, Trial
from ..store.directory import run_id


def reusable_sessions(manifest: Manifest, trial: Trial) -> dict[str, SessionRecord]:
    """Those that ended, and that no exclusion blames. Each is ready to be graded afresh."""
    if any(found.kind == IsolationBreach.kind and not found.condition for found in trial.exclusions):
        return {}
    blamed = {exclusion.condition for exclusion in trial.exclusions}
    here = Provenance(manifest.id, manifest.created, trial.run_id)
    return {
        name: replace(session, grade=UNGRADED, graded_by=None, first_in=session.first_in or here)
        for name, session in trial.sessions.items()
        if session.outcome != "failed" and name not in blamed
    }


def next_attempt(manifest: Manifest, planned: PlannedTrial, earlier: Sequence[Trial]) -> Trial:
    """The first valid attempt is the result. One that was only paused goes on where it was."""
    attempt = len(earlier) + 1
    trial = Trial(
        run_id(manifest, planned.key, attempt), *planned.key, attempt, planned.order, {}, (UNFINISHED,)
    )
    if not earlier:
        return trial
    last = earlier[-1]
    sessions = reusable_sessions(manifest, last)
    paused = last.exclusions == (UNFINISHED,) and sessions.keys() == last.sessions.keys()
    if paused or not last.exclusions:
        return last
    judgements = {
        name: found for name, found in last.judgements.items() if {name, BASELINE} <= sessions.keys()
    }
    return replace(trial, sessions=sessions, judgements=judgements)
