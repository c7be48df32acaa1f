"""What must hold among a record's own fields. One that breaks this is damaged, and is not believed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..errors import IsolationBreach
from ..records import (
    BASELINE,
    Exclusion,
    Judgement,
    Manifest,
    SessionRecord,
    Split,
    Trial,
    Usage,
    contradiction_in,
    excess_of,
)
from ..spec.schema import violations
from ..spec.settings import SETTINGS_SCHEMA


def manifest_problems(manifest: Manifest) -> Iterator[str]:
    questions = {question.id for question in manifest.questions}
    keys = [trial.key for trial in manifest.trials]
    if not keys or len(set(keys)) < len(keys):
        yield "it plans no pair, or one of them twice"
    if not manifest.conditions or not all(condition.server for condition in manifest.conditions):
        yield "it lacks a condition, or a condition's server"
    names = sorted([*manifest.names, manifest.baseline.name])
    for trial in manifest.trials:
        if trial.question_id not in questions or "/" in trial.question_id:
            yield f"it plans a pair for {trial.question_id!r}, which is not among its questions"
        if sorted(trial.order) != names:
            yield f"it plans other conditions for {trial.question_id} than it has"
    controls = {key: value for key, value in manifest.controls.items() if value is not None}
    if isinstance(gates := controls.get("gates"), dict):
        controls["gates"] = {name: _whole_if_it_is(value) for name, value in gates.items()}
    controls["conditions"] = {condition.name: condition.controls for condition in manifest.conditions}
    yield from (problem for _, problem in violations(controls, SETTINGS_SCHEMA))


def _whole_if_it_is(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def trial_problems(run_id: str, trial: Trial) -> Iterator[str]:
    if trial.run_id != run_id:
        yield f"it is the record of {trial.run_id}"
    if BASELINE not in trial.order or not {*trial.sessions, *trial.judgements} <= set(trial.order):
        yield "its order lacks a condition"
    for name in trial.sound:
        if name not in trial.sessions or trial.sessions[name].outcome == "failed":
            yield f"the {name} session is missing or failed, yet is not excluded"
    for name, session in trial.sessions.items():
        yield from (f"in the {name} session, {problem}" for problem in session_problems(session))
    for judgement in trial.judgements.values():
        yield from _judgement_problems(judgement)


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


def of_one_model(trials: Sequence[Trial]) -> Iterator[Trial]:
    """Excludes the trials that another model answered than answered most, so that two are never pooled."""
    answered_by = [trial.models for trial in trials]
    counts = Counter(filter(None, answered_by))
    usual = max(counts, key=counts.__getitem__, default=())
    for trial, models in zip(trials, answered_by, strict=True):
        if models in ((), usual):
            yield trial
        else:
            reason = f"it was answered by {', '.join(models)}, but others by {', '.join(usual)}"
            yield replace(trial, exclusions=(*trial.exclusions, Exclusion(IsolationBreach.kind, reason)))
