"""What the user's own CBM installer sets up for one client. It runs once, and each session gets a copy."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from ....errors import InputError, some
from ....mirrors import mirror
from ..connection import McpServer
from ..environment import child_environment
from .binary import EXECUTABLE, Binary, run_command


class _Client(NamedTuple):
    """`name` is the installer's for the client, and that of its settings folder in a session's directory."""

    name: str
    folder_variable: str


INSTALLABLE = {"claude-code": _Client("claude", "CLAUDE_CONFIG_DIR"), "codex": _Client("codex", "CODEX_HOME")}
# Stands for the directory that the files are in, so that their hashes are the same in every run.
_PLACE = b"{directory}"
_PROGRAMS = "bin"
# All that CBM's launchers need to find the executable.
_INHERITED = ("PATH", "LANG", "LC_ALL", "XDG_CACHE_HOME")


class _File(NamedTuple):
    content: bytes
    mode: int


@dataclass(frozen=True)
class Installation:
    """`files` go by their paths under a session's directory."""

    files: Mapping[str, _File]

    @classmethod
    def by_installer(cls, binary: Binary, agent: str, scratch: Path) -> Self:
        """The installer ends the CBM sessions of its runtime directory, so it has one of its own."""
        client = INSTALLABLE[agent]
        with TemporaryDirectory(dir=scratch, prefix="") as directory:
            place = Path(directory)
            for name in (client.name, "home", "tmp", _PROGRAMS):
                (place / name).mkdir()
            # CBM's PyPI launcher keeps the executable in the user's cache.
            caches = (".cache", "Library")
            user_home = Path.home()
            mirror(user_home, place / "home", hide={e.name for e in user_home.glob("*")} - set(caches))
            private = {
                "HOME": str(place / "home"),
                "XDG_CONFIG_HOME": str(place / "home/.config"),
                "TMPDIR": str(place / "tmp"),
                "CBM_RUNTIME_DIR": str(place),
                "CBM_CACHE_DIR": str(place / "cache"),
                **{each.folder_variable: str(place / each.name) for each in INSTALLABLE.values()},
            }
            options = ("-y", f"--clients={client.name}", "--skip-binary", f"--dir={place / _PROGRAMS}")
            done = run_command([*binary.command, "install", *options], private, place)
            files = {
                path.relative_to(place).as_posix(): _File(
                    path.read_bytes().replace(os.fsencode(place), _PLACE), path.stat().st_mode & 0o700
                )
                for path in sorted(_files_under(place / client.name))
            }
            # A session's home is a mirror of the user's, through which nothing may be written.
            elsewhere = [path.relative_to(place).as_posix() for path in _files_under(place / "home")]
        if elsewhere:
            raise InputError(
                f"CBM's installer wrote outside {client.folder_variable}, which a session cannot be given: "
                f"{some(elsewhere)}."
            )
        if not any(_PLACE + f"/{_PROGRAMS}/{EXECUTABLE}".encode() in file.content for file in files.values()):
            said = " ".join((done.stdout + done.stderr).split())[-500:]
            raise InputError(f"CBM's installer set up no server for {agent}. It said: {said}")
        return cls(files)

    @property
    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(file.content).hexdigest() for name, file in self.files.items()}

    def has_hook(self, event: str) -> bool:
        settings = (file for name, file in self.files.items() if name.endswith((".json", ".toml")))
        return any(event.encode() in file.content for file in settings)

    def copy_into(self, place: Path, server: McpServer) -> None:
        """The files name a script in the place of CBM.

        So whatever a client passes on to a server, a hook or a subagent's server, they reach the session's
        own daemon, and get no key.
        """
        for name, file in self.files.items():
            _write(place / name, file.content.replace(_PLACE, os.fsencode(place)), file.mode)
        inherited = {name: value for name, value in child_environment({}).items() if name in _INHERITED}
        variables = [f"{name}={value}" for name, value in (inherited | server.env).items()]
        command = shlex.join(["/usr/bin/env", "-i", *variables, server.command, *server.args])
        _write(place / _PROGRAMS / EXECUTABLE, os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'), 0o700)


def _files_under(folder: Path) -> list[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [path for path in paths if not path.is_symlink()]


def _write(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    path.chmod(mode)
