"""What must hold among a record's own fields. One that breaks this is damaged, and is not believed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..errors import IsolationBreach
from ..records import (
    AGGREGATIONS,
    CONDITIONS,
    Exclusion,
    Judgement,
    Manifest,
    Pair,
    SessionRecord,
    Split,
    Usage,
    contradiction_in,
    excess_of,
)
from ..spec.schema import violations


def manifest_problems(manifest: Manifest) -> Iterator[str]:
    questions = {question.id for question in manifest.questions}
    keys = [pair.key for pair in manifest.pairs]
    if not keys or len(set(keys)) < len(keys):
        yield "it plans no pair, or one of them twice"
    for question, _ in keys:
        if question not in questions or "/" in question:
            yield f"it plans a pair for {question!r}, which is not among its questions"
    if manifest.conditions.keys() != set(CONDITIONS):
        yield "it lacks a condition"
    if manifest.aggregation not in AGGREGATIONS.values():
        yield f"there is no aggregation {manifest.aggregation!r}"
    gates = {name: int(value) if value == int(value) else value for name, value in manifest.gates.items()}
    for _, problem in violations({"gates": gates, "gate-on": manifest.gate_on}, "settings"):
        yield problem


def pair_problems(run_id: str, pair: Pair) -> Iterator[str]:
    if pair.run_id != run_id:
        yield f"it is the record of {pair.run_id}"
    if set(pair.order) != set(CONDITIONS):
        yield "its order lacks a condition"
    if not pair.excluded and pair.sessions.keys() != set(CONDITIONS):
        yield "it lacks a session, yet is not excluded"
    for condition, session in pair.sessions.items():
        if session.outcome == "failed" and not pair.excluded:
            yield f"the {condition} session failed, yet the pair is not excluded"
        yield from (f"in the {condition} session, {problem}" for problem in session_problems(session))
    if pair.judgement:
        yield from _judgement_problems(pair.judgement)


def session_problems(session: SessionRecord) -> Iterator[str]:
    for usage in [*session.usage.values(), session.partial_usage or Usage()]:
        if problem := contradiction_in(usage):
            yield problem
    excess = excess_of(session.usage.get("answering", Usage()), session.full_session)
    # A client that reported this has failed for it.
    if excess and session.outcome != "failed":
        yield excess
    if session.split and (parts := _total_of(session.split)) != session.full_session.total_tokens:
        yield f"the breakdown adds up to {parts}, but total_tokens is {session.full_session.total_tokens}"
    if session.split and not session.split.context:
        yield "the breakdown has no request"
    if session.outcome != "answered" and session.score and session.graded_by != "person":
        yield "there is a score, but no answer"


def _total_of(split: Split) -> int:
    return split.fixed + sum(split.results.values()) + split.output + split.other


def _judgement_problems(judgement: Judgement) -> Iterator[str]:
    for attempt in judgement.passes:
        if problem := contradiction_in(attempt.usage):
            yield f"in a pass of the judge, {problem}"
    for attempt in judgement.valid:
        shown = set(attempt.shown)
        if attempt.marks.keys() != shown or attempt.better not in (None, *shown):
            yield "a pass of the judge marks other answers than it was shown"


def of_one_model(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Excludes the pairs that another model answered than answered most. Release 0.2.0 counted them."""
    counts = Counter(pair.models for pair in pairs if pair.counted and pair.models)
    usual = max(counts, key=counts.__getitem__, default=())
    for pair in pairs:
        if pair.counted and pair.models not in ((), usual):
            reason = f"it was answered by {', '.join(pair.models)}, but others by {', '.join(usual)}"
            yield replace(pair, excluded=Exclusion(IsolationBreach.kind, reason))
        else:
            yield pair
