"""What each side spent on attempts that did not count. Repeating a runaway must not make it free."""

from collections.abc import Sequence
from dataclasses import replace

from ..records import Pair, SessionRecord, Side, TrialKey, Usage, added_up


def charged_pairs(attempts: Sequence[Pair]) -> list[Pair] | None:
    """The pairs that count, with each side's earlier attempts added to its `full_session`.

    It is `None` if there is nothing to add. An attempt that is unfinished was interrupted, which is no
    side's doing.
    """
    lost: dict[tuple[TrialKey, Side], list[Usage]] = {}
    for pair in attempts:
        if pair.excluded and pair.finished:
            for side, session in pair.sessions.items():
                if not (session.never_began or session.reused):
                    lost.setdefault((pair.key, side), []).append(_charge(session, side))

    def charged(pair: Pair) -> Pair:
        sessions = dict(pair.sessions)
        for side, session in pair.sessions.items():
            if extra := lost.get((pair.key, side)):
                whole = added_up([session.full_session, *extra])
                sessions[side] = replace(session, usage={"full_session": whole})
        return replace(pair, sessions=sessions)

    counted = [pair for pair in attempts if pair.counted]
    if not any((pair.key, side) in lost for pair in counted for side in pair.sessions):
        return None
    return list(map(charged, counted))


def _charge(session: SessionRecord, side: Side) -> Usage:
    """What is unknown never helps the graph: its own total becomes N/A, and the baseline pays the least."""
    if side == "graph":
        return session.full_session
    return replace(session.least_usage, tool_calls=session.full_session.tool_calls or 0)
