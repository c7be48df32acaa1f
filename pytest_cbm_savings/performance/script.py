"""Runs `scripts/soak-legs.sh` of a CBM source checkout, apart from the user's own daemon."""

import asyncio
import shlex
import subprocess
from pathlib import Path

from ..conditions.servers.cbm.binary import run_command
from ..conditions.servers.cbm.processes import end_processes
from ..conditions.servers.cbm.server import PrivateServer
from ..conditions.servers.environment import child_environment
from ..errors import DeadServer, InputError
from ..records import LEGS
from ..settings import Settings
from .steps import finished
from .timed_server import Job

# A leg takes some two minutes more than it is asked to.
_SPARE_MINUTES = 15


def script_in(settings: Settings) -> Path:
    path = Path(settings.checkout or "", "scripts", "soak-legs.sh")
    if not path.is_file():
        raise InputError(
            f"{settings.places['checkout']}: {path} does not exist. Name a source checkout of CBM."
        )
    if settings.soak and settings.soak % 1:
        raise InputError(f"soak-legs.sh takes whole minutes, not {settings.soak:g}.")
    return path


def _script_projects(home: Path) -> Path:
    """The script makes its project with `mktemp -d`, which on macOS does not go by TMPDIR."""
    (home / ".tmp").mkdir(mode=0o700)
    named = run_command(["mktemp", "-d", "-u"], {"TMPDIR": str(home / ".tmp")}, home).stdout
    return Path(named.strip()).parent


async def run_script(job: Job, minutes: int) -> None:
    home = job.frozen.scratch / "script"
    (home / "work").mkdir(parents=True, mode=0o700)
    folders = [job.directory / name for name in LEGS.values()]
    with finished(*folders):
        server = PrivateServer(
            job.binary, home, _script_projects(home), job.settings.primary.cbm_env, diagnostics=True
        )
        await asyncio.to_thread(server.set_up)
        for folder in folders:
            (home / "work" / folder.name).symlink_to(folder.absolute())
        # The script makes caches of its own, and in a new cache a release opens its web UI on a fixed port.
        launcher = home / "codebase-memory-mcp"
        config = shlex.quote(str(server.cache / "config.json"))
        launcher.write_text(
            f'#!/bin/sh\n[ -e "$CBM_CACHE_DIR/config.json" ] || cp {config} "$CBM_CACHE_DIR" 2>/dev/null\n'
            f'exec {shlex.join(job.binary.command)} "$@"\n'
        )
        launcher.chmod(0o700)
        process = await asyncio.create_subprocess_exec(
            *("bash", script_in(job.settings), launcher, str(minutes)),
            cwd=home / "work",
            env=child_environment(server.environment | {"CBM_PROFILE": "0"}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            limit=2**24,
        )
        assert process.stdout
        try:
            async with asyncio.timeout(60 * len(LEGS) * (minutes + _SPARE_MINUTES)):
                with (job.directory / "soak-legs.log").open("wb", buffering=0) as log:
                    async for line in process.stdout:
                        log.write(line)
                        job.say(line.decode(errors="replace").rstrip())
                status = await process.wait()
        except TimeoutError:
            raise DeadServer("soak-legs.sh did not end in time") from None
        finally:
            await asyncio.to_thread(end_processes, home)
            await process.wait()
        if status:
            raise DeadServer(f"soak-legs.sh exited with status {status}; see soak-legs.log")
