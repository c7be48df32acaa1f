"""What a killed run had paid for but not yet put into `pair.json`. Transcripts have it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import msgspec

from ..records import JudgePass, Pair, SessionRecord, Usage, added_up, known_part
from .consistency import session_problems
from .files import damaged
from .transcript import events_in

KILLED = "the run was killed during this session"


def recovered(pair: Pair, transcript: Callable[[str], Path]) -> Pair:
    if not pair.finished:
        unrecorded = (side for side in pair.order if side not in pair.sessions and transcript(side).exists())
        return replace(
            pair, sessions=pair.sessions | {side: _session(transcript(side)) for side in unrecorded}
        )
    judgement = pair.judgement
    if (
        judgement
        and pair.awaits_judge
        and (path := transcript(f"judge-{len(judgement.passes) + 1}")).exists()
    ):
        session = _session(path)
        unread = session.answer if session.outcome == "answered" else None
        lost = JudgePass((), session.full_session, session.models, void=KILLED, unread=unread)
        return replace(pair, judgement=replace(judgement, passes=(*judgement.passes, lost)))
    return pair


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


def each_session_once(attempts: list[Pair]) -> list[Pair]:
    """A session that a later attempt took over is that one's, so that no sum has it twice."""
    earlier = []
    for pair, later in pairwise(attempts):
        taken = {side for side, session in later.sessions.items() if session.first_in and not session.reused}
        own = {side: s for side, s in pair.sessions.items() if side not in taken and not s.reused}
        earlier.append(replace(pair, sessions=own))
    return earlier + attempts[-1:]
