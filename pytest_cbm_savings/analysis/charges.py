"""What each condition spent on attempts that did not count. Repeating a runaway must not make it free."""

from collections.abc import Sequence
from dataclasses import replace

from ..records import Condition, Pair, PairKey, SessionRecord, Usage, added_up


def charged_pairs(attempts: Sequence[Pair]) -> list[Pair] | None:
    """The pairs that count, with each condition's earlier attempts added to its `full_session`.

    It is `None` if there is nothing to add. An attempt that is unfinished was interrupted, which is no
    condition's doing.
    """
    lost: dict[tuple[PairKey, Condition], list[Usage]] = {}
    for pair in attempts:
        if pair.excluded and pair.finished:
            for condition, session in pair.sessions.items():
                if not (session.never_began or session.reused):
                    lost.setdefault((pair.key, condition), []).append(_charge(session, condition))

    def charged(pair: Pair) -> Pair:
        sessions = dict(pair.sessions)
        for condition, session in pair.sessions.items():
            if extra := lost.get((pair.key, condition)):
                whole = added_up([session.full_session, *extra])
                sessions[condition] = replace(session, usage={"full_session": whole})
        return replace(pair, sessions=sessions)

    counted = [pair for pair in attempts if pair.counted]
    if not any((pair.key, condition) in lost for pair in counted for condition in pair.sessions):
        return None
    return list(map(charged, counted))


def _charge(session: SessionRecord, condition: Condition) -> Usage:
    """What is unknown never helps the graph: its own total becomes N/A, and the baseline pays the least."""
    if condition == "graph":
        return session.full_session
    return replace(session.least_usage, tool_calls=session.full_session.tool_calls or 0)
