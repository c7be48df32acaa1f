"""A CBM daemon for one session alone, on a copy of the index.

As installed, CBM has tools that delete a project, index it again or store notes. None of that may reach
another session.
"""

import asyncio
import shutil
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from itertools import count
from pathlib import Path

from ....errors import DeadServer
from .processes import end_processes
from .server import PrivateServer


@asynccontextmanager
async def session_daemon(indexed: PrivateServer, scratch: Path) -> AsyncIterator[PrivateServer]:
    home = _new_home(scratch)
    server = indexed.in_another(home)
    try:
        await asyncio.to_thread(server.make_folders)
        await asyncio.to_thread(_copy_databases, indexed.cache, server.cache)
        yield server
    finally:
        try:
            await server.close()
        finally:
            await asyncio.to_thread(_remove, home)


def _new_home(scratch: Path) -> Path:
    """Its name is as short as a worktree's, since the daemon's socket is below it."""
    for number in count():
        with suppress(FileExistsError):
            (home := scratch / f"_{number:02}").mkdir(mode=0o700)
            break
    return home


def _copy_databases(source: Path, target: Path) -> None:
    """CBM's settings too. SQLite makes a sound copy even while another session's preflight writes."""
    target.mkdir(mode=0o700)
    for path in source.glob("*.json"):
        shutil.copyfile(path, target / path.name)
    for path in source.glob("*.db"):
        try:
            with (
                closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as original,
                closing(sqlite3.connect(target / path.name)) as copy,
            ):
                original.backup(copy)
        except sqlite3.Error as error:
            raise DeadServer(f"CBM's {path.name} could not be copied for the session: {error}") from error


def _remove(home: Path) -> None:
    end_processes(home)
    shutil.rmtree(home, ignore_errors=True)
