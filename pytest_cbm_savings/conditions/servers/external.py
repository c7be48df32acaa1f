"""Another MCP server in CBM's place, with as much of a preflight as any server allows."""

import asyncio
import os
import shutil
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ...errors import InputError, PreflightFailure
from ...posix import kill_group
from ...records import ServerInfo, ToolSpec
from ...redaction import Redactor
from ...spec.servers import ServerTable
from ...worktrees.environment import NO_USER_CONFIG
from ...worktrees.frozen import Slot
from .cbm.executable import sha256_of
from .connection import Connection, McpServer
from .environment import child_environment, search_path
from .pool import Pool
from .protocol import QUERY_TIMEOUT, Findings, PreflightRun

_KEPT_BYTES = 100_000


def rooted(text: str, root: Path) -> str:
    return text.replace("{root}", str(root))


def _refuse_if_missing(server: ServerTable) -> None:
    for command in filter(None, [server.command, server.index]):
        _program(server, command)
    if server.check and server.check["finds"] in str([*server.check.get("arguments", {}).values()]):
        raise InputError(
            f"{server.place}: `finds` is among the check's own arguments, so an echo of them would pass. "
            "Name something that only the index knows, such as the symbol's file."
        )
    if unset := [name for name in server.pass_env if name not in os.environ]:
        raise InputError(f"{server.place}: the server {server.name} needs {unset[0]}, which is not set.")


def _program_sha256(server: ServerTable) -> str | None:
    """`None` for a script: it names its interpreter by a path of this machine, and its code is elsewhere."""
    program = _program(server, server.command)
    with suppress(PermissionError), open(program, "rb") as file:
        return None if file.read(2) == b"#!" else sha256_of(program)
    return None


def _program(server: ServerTable, command: Sequence[str]) -> str:
    if found := shutil.which(command[0], path=search_path()):
        return os.path.abspath(found)
    raise InputError(f"{server.place}: {command[0]} was not found, or is not executable. Install it.")


class ExternalPool(Pool):
    """It runs in the worktree, with a home of its own, so that the user's own index is not touched."""

    def __init__(self, server: ServerTable, home: Path, root: Path) -> None:
        self.server = server
        self.root = root
        private = home / ".home"
        (private / "tmp").mkdir(parents=True, exist_ok=True)
        places = {"CACHE": ".cache", "CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state"}
        self.environment = {
            **NO_USER_CONFIG,
            "HOME": str(private),
            "TMPDIR": str(private / "tmp"),
            # The server may be CBM itself, set up in another way.
            "CBM_ALLOWED_ROOT": str(root),
            **{f"XDG_{name}_HOME": str(private / place) for name, place in places.items()},
            **{name: os.environ[name] for name in server.pass_env},
            **{name: rooted(value, root) for name, value in server.env.items()},
            # It marks the processes as this run's.
            "CBM_RUNTIME_DIR": str(home / ".rt"),
        }
        program, *arguments = self.resolved(server.command)
        own = McpServer(program, tuple(arguments), self.environment, str(root))
        super().__init__(own, own, home / ".stderr", f"the server {server.name}")

    def resolved(self, command: Sequence[str]) -> list[str]:
        return [_program(self.server, command), *(rooted(word, self.root) for word in command[1:])]


class ExternalPreflight(Findings):
    def __init__(self, pool: ExternalPool) -> None:
        super().__init__()
        self.project = pool.root.name
        self._pool = pool

    async def index(self, timeout: float) -> None:
        pool = self._pool
        if not pool.server.index:
            return
        call: dict[str, Any] = {"command": pool.server.index, "output": None}
        self.calls.append(call)
        started = time.perf_counter()
        # Not a pipe, which a daemon that the command starts would keep open.
        with TemporaryFile(dir=pool.root.parent) as output:
            process = await asyncio.create_subprocess_exec(
                *pool.resolved(pool.server.index),
                cwd=pool.root,
                env=child_environment(pool.environment),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                await asyncio.wait_for(process.wait(), timeout)
            except TimeoutError:
                raise PreflightFailure(f"the index command took over index-timeout = {timeout:g} s") from None
            finally:
                if process.returncode is None:
                    kill_group(process.pid)
                    await process.wait()
            output.seek(max(0, output.tell() - _KEPT_BYTES))
            said = Redactor().text(output.read().decode(errors="replace"))
        call |= {
            "output": said,
            "is_error": bool(process.returncode),
            "seconds": time.perf_counter() - started,
        }
        if process.returncode:
            raise PreflightFailure(
                f"the index command exited with {process.returncode}: {said.strip()[-300:]}"
            )
        self.index_seconds = call["seconds"]

    async def check(self, connection: Connection) -> None:
        if not (check := self._pool.server.check):
            return
        root = self._pool.root
        given = {
            k: rooted(v, root) if isinstance(v, str) else v for k, v in check.get("arguments", {}).items()
        }
        if check["finds"] not in (reply := await self.call(connection, check["tool"], given, QUERY_TIMEOUT)):
            raise PreflightFailure(f"{check['tool']} does not find {check['finds']}: {reply[:300]}")


class ExternalServer:
    on_litter = ". If the server keeps its index there, list that path under `writes`"

    def __init__(self, table: ServerTable, index_timeout: float) -> None:
        _refuse_if_missing(table)
        self.pools: dict[int, ExternalPool] = {}
        self._table = table
        self._index_timeout = index_timeout

    def begin(self, slot: Slot) -> PreflightRun:
        if not (pool := self.pools.get(slot.number)):
            pool = self.pools[slot.number] = ExternalPool(self._table, slot.home, slot.path)
        preflight = ExternalPreflight(pool)

        async def run(cold: bool) -> None:
            if cold:
                await preflight.index(self._index_timeout)
            if cold or self._table.check:
                async with pool.connection() as connection:
                    await preflight.check(connection)

        return PreflightRun(pool, preflight, run)

    def info(self, project: str, version: str) -> ServerInfo:
        return ServerInfo(
            kind="external",
            name=self._table.name,
            version=version,
            executable_sha256=_program_sha256(self._table),
            set_up=self._table.set_up,
            project=project,
        )

    async def offered(self, slot: Slot, wanted: Collection[str]) -> list[ToolSpec]:
        return await self.pools[slot.number].tools()
