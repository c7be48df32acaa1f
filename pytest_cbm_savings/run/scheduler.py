"""Runs trials on a background event loop, `jobs` sessions at once, for callers on pytest's thread."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from ..concurrency import BackgroundLoop, cancel
from ..records import Trial, TrialKey
from .active import ActiveRun
from .collected import GradeHook
from .environment import RunEnvironment
from .trial import TrialRunner

T = TypeVar("T")


class Scheduler:
    def __init__(self, environment: RunEnvironment) -> None:
        self.loop = BackgroundLoop()
        self._environment = environment
        self._places = asyncio.Semaphore(environment.settings.jobs)
        self._waiting: set[asyncio.Task[Any]] = set()
        self._running: set[asyncio.Task[Any]] = set()

    def open(self, opening: Coroutine[Any, Any, ActiveRun]) -> ActiveRun:
        run = self.run(opening)
        self._runner = TrialRunner(run)
        return run

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.loop.run(self._tracked(work))

    def submit(self, key: TrialKey, grade_hook: GradeHook | None) -> Future[Trial]:
        """Trials start in the order in which they are submitted."""
        return self.loop.submit(self._in_turn(key, grade_hook))

    async def _in_turn(self, key: TrialKey, grade_hook: GradeHook | None) -> Trial:
        task = asyncio.current_task()
        assert task
        self._waiting.add(task)
        async with self._places:
            self._waiting.discard(task)
            return await self._tracked(self._runner.run(key, grade_hook, self._give_way))

    async def _give_way(self) -> None:
        """Called between a trial's sessions.

        A trial keeps its place, so that its sessions are close in time. But once too few trials are left to
        fill another round, each queues again behind them, or the last would run with most places idle.
        """
        if len(self._waiting) < self._environment.settings.jobs:
            self._places.release()
            # If this is cancelled, the place is released twice. By then nothing more may start.
            await self._places.acquire()

    async def _tracked(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.current_task()
        assert task
        self._running.add(task)
        try:
            return await work
        finally:
            self._running.discard(task)

    def stop(self, *, at_once: bool) -> None:
        """Start nothing more. Trials in flight finish, or, `at_once`, end with their usage on record."""
        self.loop.run(self._stop(at_once))

    async def _stop(self, at_once: bool) -> None:
        await cancel(set(self._waiting))
        if at_once:
            await cancel(set(self._running))
        elif self._running:
            await asyncio.wait(self._running)

    def close(self) -> None:
        try:
            self.stop(at_once=True)
            self.loop.run(self._environment.close_agents_and_servers())
        finally:
            self.loop.close()
