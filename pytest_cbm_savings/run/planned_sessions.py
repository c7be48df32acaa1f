"""The sessions that a run would pay for: all that are planned, less those that it has or can reuse."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis.rubric import PASSES
from ..records import BASELINE, Manifest, Question, Trial, TrialKey
from ..redaction import Redactor
from ..settings import Settings
from ..store.directory import RunDirectory
from .attempts import next_attempt
from .destination import refuse_changes, refuse_waste
from .reuse import BaselineCache


@dataclass(frozen=True)
class PlannedSessions:
    """`due` has a question and a condition's name for each session. The others are counts of sessions."""

    due: tuple[tuple[Question, str], ...]
    done: int
    reused: int
    of_the_judge: int


def planned_sessions(settings: Settings, manifest: Manifest, redactor: Redactor) -> PlannedSessions:
    """It only reads. `manifest` need not have its conditions yet."""
    earlier = _earlier_attempts(settings, manifest, redactor)
    baselines = BaselineCache(settings.reuse_baseline, redactor.record(manifest))
    questions = {question.id: question for question in manifest.questions}
    due, done, reused, of_the_judge = [], 0, 0, 0
    for planned in manifest.trials:
        trial = next_attempt(manifest, planned, earlier.get(planned.key, []))
        done += len(trial.sessions)
        if trial.settled:
            continue
        lacking = [name for name in trial.order if name not in trial.sessions]
        if BASELINE in lacking and baselines.session(planned.key):
            lacking.remove(BASELINE)
            reused += 1
        due += [(questions[planned.question_id], name) for name in lacking]
        if manifest.judge:
            of_the_judge += _passes_lacking(trial)
    return PlannedSessions(tuple(due), done, reused, of_the_judge)


def _passes_lacking(trial: Trial) -> int:
    valid = sum(len(judgement.valid) for judgement in trial.judgements.values())
    return PASSES * len(trial.names) - valid


def _earlier_attempts(
    settings: Settings, manifest: Manifest, redactor: Redactor
) -> dict[TrialKey, list[Trial]]:
    if not settings.resume:
        return {}
    directory = RunDirectory(Path(settings.resume))
    directory.refuse_unless_begun()
    if not directory.has_manifest:
        return {}
    earlier = directory.read_manifest()
    now = replace(manifest, conditions=manifest.conditions or earlier.conditions)
    refuse_changes(earlier, now, redactor, f"{settings.resume} cannot be resumed")
    refuse_waste(directory, earlier, settings)
    return {trial.key: list(directory.attempts(earlier, trial.key)) for trial in earlier.trials}
