"""The order in which the scheduler gives sessions their places, counted in rounds and not in seconds."""

import asyncio
from itertools import pairwise
from math import ceil
from types import SimpleNamespace

import pytest

from pytest_cbm_savings.run import scheduler


class Rounds:
    """Stands for the trial runner. Each session lasts until the round ends."""

    def __init__(self, sessions):
        self.sessions, self.running, self.history = sessions, {}, []

    async def run(self, key, grade_hook, give_way):
        for number in range(self.sessions):
            if number:
                await give_way()
            self.running[key] = asyncio.Event()
            await self.running[key].wait()

    async def end_round(self):
        for _ in range(100):
            await asyncio.sleep(0)
        running, self.running = self.running, {}
        self.history += [list(running)] if running else []
        for session in running.values():
            session.set()
        return bool(running)


async def nothing():
    pass


@pytest.fixture
def schedule(monkeypatch):
    made = []

    def start(trials, jobs, sessions):
        rounds = Rounds(sessions)
        monkeypatch.setattr(scheduler, "TrialRunner", lambda _: rounds)
        environment = SimpleNamespace(settings=SimpleNamespace(jobs=jobs), close_agents_and_servers=nothing)
        made.append(own := scheduler.Scheduler(environment))
        own.open(nothing())
        return own, rounds, [own.submit(number, None) for number in range(trials)]

    yield start
    for own in made:
        own.close()


@pytest.mark.parametrize(
    ("trials", "jobs", "sessions"),
    [(100, 32, 2), (96, 32, 2), (127, 32, 2), (33, 32, 3), (100, 32, 3), (5, 4, 2), (3, 1, 2), (3, 8, 2)],
)
def test_no_place_stands_idle_before_the_last_round(schedule, trials, jobs, sessions):
    own, rounds, futures = schedule(trials, jobs, sessions)
    while own.loop.run(rounds.end_round()):
        pass
    assert [future.result() for future in futures] == [None] * trials
    assert len(rounds.history) == max(sessions, ceil(trials * sessions / jobs))
    assert max(map(len, rounds.history)) == min(trials, jobs)
    for trial in range(trials):
        when = [number for number, running in enumerate(rounds.history) if trial in running]
        assert len(when) == sessions
        # At most one round lies between two sessions of a trial.
        assert max(later - earlier for earlier, later in pairwise(when)) <= 2


def test_a_stop_lets_a_trial_that_gave_way_finish(schedule):
    own, rounds, _ = schedule(trials=3, jobs=2, sessions=2)
    own.loop.run(rounds.end_round())

    async def play_on():
        while await rounds.end_round():
            pass

    playing = own.loop.submit(play_on())
    own.stop(at_once=False)
    playing.result()
    assert sorted(trial for running in rounds.history for trial in running) == [0, 0, 1, 1, 2, 2]
