"""Where runs on questions like a pilot's would settle, found by drawing such runs from the pilot."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ..records import Plan, Trial
from .looks import looks_for, stops_after

# Larger plans would take too long to draw.
MAX_DRAWN_QUESTIONS = 2_000
_MOST_RUNS, _FEWEST_RUNS, _QUESTIONS_IN_ALL = 100, 10, 10_000


def drawn_stops(plan: Plan, trials: Sequence[Trial], questions: int) -> list[int]:
    """The questions asked in each drawn run, of that many with one replicate. Empty if none can be drawn."""
    if not trials or questions > MAX_DRAWN_QUESTIONS:
        return []
    if not (looks := looks_for([str(number) for number in range(questions)], seed=0)):
        return []
    by_question: dict[str, list[Trial]] = {}
    for trial in trials:
        by_question.setdefault(trial.question_id, []).append(trial)
    pilot, random = list(by_question.values()), Random(0)
    stops = []
    for _ in range(max(_FEWEST_RUNS, min(_MOST_RUNS, _QUESTIONS_IN_ALL // questions))):
        drawn = [replace(random.choice(random.choice(pilot)), question_id=name) for name in looks.order]
        pairs = [[trial.pair(name) for trial in drawn] for name in plan.names]
        stops.append(stops_after(pairs, looks, plan.settings))
    return stops
