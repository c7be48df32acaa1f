"""Which attempt at a pair comes next, and which finished sessions it need not pay for again."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import IsolationBreach
from ..records import UNFINISHED, UNGRADED, Condition, Manifest, Pair, PlannedPair, Provenance, SessionRecord
from ..store.directory import run_id


def sound_sessions(manifest: Manifest, pair: Pair) -> dict[Condition, SessionRecord]:
    """Those that ended, and that the pair's exclusion does not touch. Each is ready to be graded afresh."""
    excluded = pair.excluded
    if excluded and excluded.kind == IsolationBreach.kind and not excluded.condition:
        return {}
    here = Provenance(manifest.identity, manifest.created, pair.run_id)
    return {
        side: replace(session, grade=UNGRADED, graded_by=None, first_in=session.first_in or here)
        for side, session in pair.sessions.items()
        if session.outcome != "failed" and not (excluded and excluded.condition == side)
    }


def next_attempt(manifest: Manifest, planned: PlannedPair, earlier: Sequence[Pair]) -> Pair:
    """The first valid attempt is the result. One that was only paused goes on where it was."""
    sound = sound_sessions(manifest, earlier[-1]) if earlier else {}
    if earlier:
        last = earlier[-1]
        if not last.excluded or (not last.finished and sound.keys() == last.sessions.keys()):
            return last
    key, attempt = planned.key, len(earlier) + 1
    pair = Pair(run_id(manifest, *key, attempt), *key, attempt, planned.order, sound, excluded=UNFINISHED)
    if "graph" in sound:
        pair = replace(pair, refresh_seconds=last.refresh_seconds, refresh_class=last.refresh_class)
    return pair
