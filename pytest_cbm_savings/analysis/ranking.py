"""Several conditions side by side, and whether the data shows that one of them is best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb

from ..records import BASELINE, ERROR_RATE, Pair, Plan, Run, SessionRecord, TrialKey, total_of
from .charges import charged_pairs
from .intervals import MIN_QUESTIONS, ratio_of_totals_interval
from .quality import mean_of
from .result import ConditionResult

# Each condition's session in each trial.
_Sessions = Mapping[str, Mapping[TrialKey, SessionRecord]]
_CANNOT_RANK = "The data cannot rank the conditions"


@dataclass(frozen=True)
class Standing:
    """Totals of `full_session`, the mean score, and the first cold index."""

    tokens: int | None
    cost: float | None
    quality: float | None
    index_seconds: float | None


@dataclass(frozen=True)
class Ranking:
    """Over the `trials` that count for every condition.

    `best` uses fewer tokens than each other whose quality did not fail, and its own quality held. That claim
    allows for all `comparisons` between two conditions, since the winner is picked after the fact.
    """

    trials: int
    standings: dict[str, Standing]
    comparisons: int
    best: str | None
    text: str


def ranking_of(run: Run[Plan], results: Mapping[str, ConditionResult]) -> Ranking:
    attempts = {name: run.pairs(name) for name in results}
    counted = {name: [pair for pair in pairs if pair.counted] for name, pairs in attempts.items()}
    sessions = _shared_sessions(counted)
    charged = _shared_sessions({name: charged_pairs(attempts[name]) or counted[name] for name in results})
    standings = {name: _standing(list(own.values()), results.get(name)) for name, own in sessions.items()}
    comparisons = comb(len(standings), 2)
    looks = len(run.plan.looks.after) if run.plan.looks else 1
    best, text = _claim(results, standings, [sessions, charged], comparisons, looks)
    return Ranking(len(sessions[BASELINE]), standings, comparisons, best, text)


def _shared_sessions(pairs: Mapping[str, Sequence[Pair]]) -> _Sessions:
    shared = set.intersection(*({pair.key for pair in own} for own in pairs.values()))
    first = next(iter(pairs.values()))
    sessions = {BASELINE: {pair.key: pair.baseline for pair in first if pair.key in shared}}
    return sessions | {name: {p.key: p.graph for p in own if p.key in shared} for name, own in pairs.items()}


def _standing(sessions: Sequence[SessionRecord], result: ConditionResult | None) -> Standing:
    scores = [session.score for session in sessions if session.score is not None]
    return Standing(
        tokens=total_of(session.full_session.total_tokens for session in sessions),
        cost=total_of(session.full_session.cost_usd for session in sessions),
        quality=mean_of(scores) if len(scores) == len(sessions) else None,
        index_seconds=next(iter(result.index.cold_seconds), None) if result else None,
    )


def _claim(
    results: Mapping[str, ConditionResult],
    standings: Mapping[str, Standing],
    countings: Sequence[_Sessions],
    comparisons: int,
    looks: int,
) -> tuple[str | None, str]:
    """A lead must hold in each of the `countings`: as measured, and with failed attempts charged."""
    if obstacle := _obstacle(results, standings, countings[0]):
        return None, f"{_CANNOT_RANK}: {obstacle}."
    failed = [name for name, result in results.items() if result.verdict.quality == "not_held"]
    aside = f" Quality did not hold for {', '.join(failed)}, so no claim is made there." if failed else ""
    first, *others = sorted(set(standings) - set(failed), key=lambda name: (standings[name].tokens, name))
    if not others:
        return None, "No condition is better than the baseline, since quality held for none of them."
    close = [
        other
        for other in others
        if not all(
            _uses_fewer(each[first], each[other], ERROR_RATE / comparisons / looks) for each in countings
        )
    ]
    allowing = f"allowing for {comparisons} comparisons" + (f" at {looks} looks" if looks > 1 else "")
    if close:
        return None, (
            f"{_CANNOT_RANK}: {first} used the fewest tokens, but {allowing}, it cannot be told from "
            f"{', '.join(close)}.{aside}"
        )
    if first == BASELINE:
        return first, f"The baseline uses the fewest tokens, {allowing}.{aside}"
    if results[first].verdict.kind != "saves":
        return (
            None,
            f"{first} uses the fewest tokens, {allowing}, but no saving is established for it.{aside}",
        )
    return first, f"The best condition is {first}: it uses the fewest tokens, {allowing}.{aside}"


def _obstacle(
    results: Mapping[str, ConditionResult], standings: Mapping[str, Standing], sessions: _Sessions
) -> str | None:
    for name, result in results.items():
        if result.incomplete:
            return f"for {name}, {result.incomplete}"
    if len({question for question, _ in sessions[BASELINE]}) < MIN_QUESTIONS:
        return f"that needs {MIN_QUESTIONS} questions"
    return next((f"{name} lacks token counts" for name, own in standings.items() if own.tokens is None), None)


def _uses_fewer(
    first: Mapping[TrialKey, SessionRecord], second: Mapping[TrialKey, SessionRecord], error_rate: float
) -> bool:
    by_question: dict[str, list[tuple[float, float]]] = {}
    for key, session in first.items():
        own, other = session.full_session.total_tokens, second[key].full_session.total_tokens
        if own is None or other is None:
            return False
        by_question.setdefault(key[0], []).append((other, own))
    interval = ratio_of_totals_interval(list(by_question.values()), error_rate)
    return bool(interval and interval[0] > 1)
