"""A run that stopped at one of its looks, and what it did not spend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settled:
    """It stopped at `look` of `looks`, counted from 1, after `questions` of the `planned_questions`.

    The tokens and the cost are estimates, from the sessions that did run. They are of all conditions.
    """

    look: int
    looks: int
    questions: int
    planned_questions: int
    sessions_not_run: int
    tokens_not_spent: int | None
    cost_not_spent: float | None
