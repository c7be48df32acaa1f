"""What a killed run had paid for but not yet put into `pair.json`. Transcripts have it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import msgspec

from ..records import BASELINE, JudgePass, SessionRecord, Trial, Usage, added_up, known_part
from .consistency import session_problems
from .files import damaged
from .transcript import events_in

KILLED = "the run was killed during this session"


def recovered(trial: Trial, transcript: Callable[[str], Path]) -> Trial:
    if not trial.finished:
        unrecorded = [
            name for name in trial.order if name not in trial.sessions and transcript(name).exists()
        ]
        return replace(
            trial, sessions=trial.sessions | {name: _session(transcript(name)) for name in unrecorded}
        )
    for name, judgement in trial.judgements.items():
        path = transcript(f"{trial.file_stem('judge', name)}-{len(judgement.passes) + 1}")
        if trial.pair(name).awaits_judge and path.exists():
            session = _session(path)
            unread = session.answer if session.outcome == "answered" else None
            lost = JudgePass((), session.full_session, session.models, void=KILLED, unread=unread)
            completed = replace(judgement, passes=(*judgement.passes, lost))
            trial = replace(trial, judgements=trial.judgements | {name: completed})
    return trial


def _session(path: Path) -> SessionRecord:
    try:
        session = _session_in(events_in(path))
    except msgspec.ValidationError as error:
        raise damaged(path, error) from error
    for problem in session_problems(session):
        raise damaged(path, problem)
    return session


def _session_in(events: Iterable[object]) -> SessionRecord:
    replies: list[Usage] = []
    calls: int | None = 0
    for event in events:
        match event:
            # A custom client may log an event of the same name.
            case {"event": "end", "usage": _, "outcome": _, "graph_calls": _}:
                return msgspec.convert(event, SessionRecord)
            case {"event": "reply", "usage": dict(usage)}:
                replies.append(msgspec.convert(usage, Usage))
            # A coding agent's calls are counted only when its session ends.
            case {"event": "client_started"}:
                calls = None
            case {"event": "tool_call"} if calls is not None:
                calls += 1
    if not replies:
        return SessionRecord("failed", detail=KILLED)
    whole = replace(added_up(replies), tool_calls=calls)
    return SessionRecord(
        "failed",
        detail=KILLED,
        usage={"full_session": whole},
        partial_usage=known_part(replies) if whole.total_tokens is None else None,
    )


def each_session_once(attempts: list[Trial]) -> list[Trial]:
    """What a later attempt took over is that one's, so that no sum has it twice."""
    earlier = []
    for trial, later in pairwise(attempts):
        taken = {name for name, session in later.sessions.items() if session.first_in and not session.reused}
        own = {name: s for name, s in trial.sessions.items() if name not in taken and not s.reused}
        # A pair that was whole here, and moved whole, is no attempt that broke off.
        moved = trial.sessions.keys() - own.keys()
        order = tuple(name for name in trial.order if name == BASELINE or not {name, BASELINE} <= moved)
        judgements = {name: found for name, found in trial.judgements.items() if name not in later.judgements}
        earlier.append(replace(trial, order=order, sessions=own, judgements=judgements))
    return earlier + attempts[-1:]
