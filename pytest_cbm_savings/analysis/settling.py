"""A run that stops at one of its looks, and what it did not spend."""

from collections.abc import Collection
from dataclasses import dataclass

from ..records import Plan, Run, Trial, TrialKey, Usage, added_up
from .looks import direction_is_decided, is_decided


@dataclass(frozen=True)
class Settled:
    """It stopped at `look` of `looks`, counted from 1, after `questions` of the `planned_questions`.

    The tokens and the cost are estimates, from the trials that did run. They are of all conditions and of the
    judge.
    """

    look: int
    looks: int
    questions: int
    planned_questions: int
    sessions_not_run: int
    tokens_not_spent: int | None
    cost_not_spent: float | None


def trials_after(plan: Plan, questions: int) -> set[TrialKey]:
    """Those that come after the look at that many questions."""
    later = set(plan.looks.order[questions:] if plan.looks else ())
    return {trial.key for trial in plan.trials if trial.question_id in later}


def may_stop(run: Run[Plan], questions: int, skipped: Collection[TrialKey]) -> bool:
    """At the look after that many questions. The user's tests `skipped` some trials, which are not due.

    Every trial that is due must be measured. No other may have begun, so a look that an earlier start of the
    run went past stays passed, and nothing that was paid for is left out.
    """
    plan = run.plan
    due = {trial.key for trial in plan.trials} - trials_after(plan, questions) - set(skipped)
    trials = [trial for trial in run.trials if not any(e.kind == "skipped" for e in trial.exclusions)]
    if {trial.key for trial in trials} != due or {trial.key for trial in trials if trial.settled} != due:
        return False
    return all(is_decided(run.pairs(name), plan.settings, plan.error_rate) for name in plan.names)


def settled_of(run: Run[Plan]) -> Settled | None:
    """A run that settles skips all that comes after a look. Its gates and grades may have changed since."""
    plan, looks = run.plan, run.plan.looks
    if not (looks and run.ending):
        return None
    for number, questions in enumerate(looks.after[:-1], start=1):
        left = trials_after(plan, questions)
        if left.issubset(run.ending.skipped) and direction_is_decided(
            run.primary_pairs, plan.settings.by_median, plan.error_rate
        ):
            measured = [trial for trial in run.trials if not trial.exclusions]
            spent = added_up([usage for trial in measured for usage in _paid_for(trial)])
            scale = len(left) / max(1, len(measured))
            return Settled(
                look=number,
                looks=len(looks.after),
                questions=questions,
                planned_questions=len(looks.order),
                sessions_not_run=len(left) * (len(plan.names) + 1),
                tokens_not_spent=None if spent.total_tokens is None else round(spent.total_tokens * scale),
                cost_not_spent=None if spent.cost_usd is None else spent.cost_usd * scale,
            )
    return None


def _paid_for(trial: Trial) -> list[Usage]:
    sessions = [session.full_session for session in trial.sessions.values() if not session.reused]
    return sessions + [each.usage for judgement in trial.judgements.values() for each in judgement.passes]
