"""Runs pairs on a background event loop, some at once, for callers on pytest's thread."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from ..concurrency import BackgroundLoop, cancel
from ..records import Pair, PairKey
from .active import Bench
from .trial import PairRunner
from .collected import GradeHook

T = TypeVar("T")


class Scheduler:
    def __init__(self, jobs: int) -> None:
        self.loop = BackgroundLoop()
        self._cleanup = AsyncExitStack()
        self._places = asyncio.Semaphore(jobs)
        self._waiting: set[asyncio.Task[Any]] = set()
        self._running: set[asyncio.Task[Any]] = set()

    def open(self, make: Callable[[AsyncExitStack], Coroutine[Any, Any, Bench]]) -> Bench:
        bench = self.run(make(self._cleanup))
        self._runner = PairRunner(bench)
        return bench

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.loop.run(self._tracked(work))

    def submit(self, key: PairKey, grade_hook: GradeHook | None) -> Future[Pair]:
        """Pairs start in the order in which they are submitted."""
        return self.loop.submit(self._in_turn(key, grade_hook))

    async def _in_turn(self, key: PairKey, grade_hook: GradeHook | None) -> Pair:
        task = asyncio.current_task()
        assert task
        self._waiting.add(task)
        async with self._places:
            self._waiting.discard(task)
            return await self._tracked(self._runner.run(key, grade_hook))

    async def _tracked(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.current_task()
        assert task
        self._running.add(task)
        try:
            return await work
        finally:
            self._running.discard(task)

    def stop(self, *, at_once: bool) -> None:
        """Start nothing more. Pairs in flight finish, or, `at_once`, end with their usage on record."""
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
            self.loop.run(self._cleanup.aclose())
        finally:
            self.loop.close()
