"""Small pieces of asyncio plumbing."""

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from .posix import try_lock

T = TypeVar("T")


class BackgroundLoop:
    """An event loop on its own thread, since pytest's protocol must stay on the main one."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        # The threads mostly wait for git or the disk, so the number of cores is no guide.
        self._loop.set_default_executor(ThreadPoolExecutor(32))
        self._thread = threading.Thread(target=self._loop.run_forever, name="cbm-savings", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.submit(work).result()

    def close(self) -> None:
        self.run(self._cancel_the_rest())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _cancel_the_rest(self) -> None:
        await cancel(asyncio.all_tasks() - {asyncio.current_task()})
        await self._loop.shutdown_asyncgens()
        await self._loop.shutdown_default_executor()


async def cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class SharedCall(Generic[T]):
    """Callers that wait at the same time share one call, which always begins after they asked.

    Calls begin at least `spacing` seconds apart, so that more callers share each under load.
    """

    def __init__(self, call: Callable[[], Awaitable[T]], spacing: float = 0) -> None:
        self._spacing = spacing
        self._free_at = 0.0
        self._call = call
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[T] | None = None

    async def __call__(self) -> T:
        if self._next is None:
            self._next = asyncio.create_task(self._take_turn())
            # If every caller was cancelled, nobody else reads the error.
            self._next.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._next)

    async def _take_turn(self) -> T:
        async with self._turn:
            await asyncio.sleep(self._free_at - time.monotonic())
            self._next, self._free_at = None, time.monotonic() + self._spacing
            return await self._call()


@asynccontextmanager
async def file_lock(path: Path) -> AsyncIterator[None]:
    """Exclude other tasks and other processes."""
    with path.open("ab") as file:
        while not try_lock(file):
            await asyncio.sleep(0.02)
        yield


async def call_user_code(call: Callable[[], object], grace: Callable[[], float] = lambda: 0) -> object:
    """Run a hook, sync or async.

    A sync one cannot be cancelled. It gets `grace()` seconds to return, and is then left behind.
    """
    done: Future[object] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            with _only_ordinary_errors():
                done.set_result(call())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    returned = asyncio.wrap_future(done)
    try:
        result = await asyncio.shield(returned)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(returned, grace())
        raise
    with _only_ordinary_errors():
        return await result if inspect.isawaitable(result) else result


@contextmanager
def _only_ordinary_errors() -> Iterator[None]:
    """SystemExit and pytest's outcomes would stop the event loop, and StopIteration cannot cross a future."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, Exception | asyncio.CancelledError) and not isinstance(error, StopIteration):
            raise
        raise RuntimeError(f"{type(error).__name__}: {error}") from error
