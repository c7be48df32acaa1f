"""One client process and the lines that it writes, to its output and to files."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from ... import posix
from ...conditions.servers.cbm.processes import end_processes, unless_unreadable
from ...errors import ClientFailure
from .logs.log import MAX_LINE_BYTES

_KEPT_OF_ERRORS = 8192


class Lines:
    def __init__(self) -> None:
        self._rest = bytearray()

    def add(self, data: bytes) -> list[str]:
        """The lines that the data completes."""
        self._rest += data
        if len(self._rest) > MAX_LINE_BYTES:
            raise ClientFailure(f"the client wrote a line of over {MAX_LINE_BYTES // 2**20} MiB")
        if b"\n" not in data:
            return []
        *lines, self._rest = self._rest.split(b"\n")
        return [line.decode(errors="replace") for line in lines]


class SideLogs:
    """Follows the files that match some patterns."""

    def __init__(self, place: Path, patterns: Sequence[str]) -> None:
        self._place = place
        self._patterns = patterns
        self._read: dict[Path, tuple[int, Lines]] = {}

    def new_lines(self) -> Iterator[tuple[str, str]]:
        """Each with its file."""
        for path in (path for pattern in self._patterns for path in sorted(self._place.glob(pattern))):
            offset, lines = self._read.get(path) or (0, Lines())
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(offset)
                data = file.read()
                self._read[path] = (offset + len(data), lines)
                yield from ((line, str(path)) for line in lines.add(data))


class ClientProcess(asyncio.SubprocessProtocol):
    """Streams would tie the process's end to that of its pipes, which a child of it may hold open."""

    _transport: asyncio.SubprocessTransport

    def __init__(self, place: Path) -> None:
        self._place = place
        self._news = asyncio.Event()
        self._exit = asyncio.Event()
        self._closed = asyncio.Event()
        self._output: list[bytes] = []
        self._lines = Lines()
        self._errors = b""
        self._new_errors: list[bytes] = []
        self._error_lines = Lines()

    @classmethod
    async def start(
        cls, command: Sequence[str], environment: Mapping[str, str], cwd: Path, place: Path
    ) -> Self:
        try:
            # In a session of its own, Ctrl-C does not reach it before its usage is safe.
            transport, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(place), *command, env=environment, cwd=cwd, start_new_session=True
            )
        except OSError as error:
            raise ClientFailure(f"{command[0]} could not be started: {error}") from error
        process._transport = transport
        return process

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._output.append(data)
            self._news.set()
        else:
            self._new_errors.append(data)
            self._errors = (self._errors + data)[-_KEPT_OF_ERRORS:]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.pipe_data_received(1, b"\n")

    def process_exited(self) -> None:
        self._exit.set()
        self._news.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()

    @property
    def status(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def errors(self) -> str:
        return self._errors.decode(errors="replace")

    def send(self, text: str, *, last: bool) -> None:
        pipe = self._transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        pipe.write(text.encode(errors="replace"))
        if last:
            pipe.close()

    def new_lines(self) -> list[str]:
        data, self._output = b"".join(self._output), []
        return self._lines.add(data)

    def new_error_lines(self) -> list[str]:
        data, self._new_errors = b"".join(self._new_errors), []
        return self._error_lines.add(data)

    async def news(self, seconds: float) -> None:
        await _wait(self._news, seconds)
        self._news.clear()

    async def end(self, patience: float, *, interrupt: bool) -> None:
        """End it and all that it started. Interrupted, a client may still report its usage."""
        pid, family = self._transport.get_pid(), []
        try:
            if self.status is None:
                with unless_unreadable():
                    family = psutil.Process(pid).children(recursive=True)
                if interrupt:
                    posix.interrupt_group(pid)
                    self.send("", last=True)
                await _wait(self._exit, patience)
        finally:
            posix.kill_group(pid)
            for child in family:
                with unless_unreadable():
                    child.kill()
        # Those that left both the group and the family still have the session's environment.
        await asyncio.to_thread(end_processes, self._place)
        await _wait(self._closed, 2)
        self._transport.close()


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
