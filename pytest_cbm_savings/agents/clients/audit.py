"""Finds contamination in the calls of one session, whatever the client was told to refuse."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from ...errors import ClientFailure, IsolationBreach
from ..session import AgentSession
from .launchers.client import Toolset
from .logs.log import excerpt
from .logs.turns import Call
from .programs import CBM_PROGRAMS, plain_name
from .withheld import Withheld

_PATH_ARGUMENTS = ("file_path", "filePath", "path", "dir_path", "absolute_path")
_DEVICES = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty", "/dev/zero")
_NOT_INSTALLED = re.compile(r"command not found|: not found$", re.MULTILINE)
_MOST_MATCHES = 10_000


class Audit:
    def __init__(
        self,
        tools: Toolset,
        session: AgentSession,
        place: Path,
        withheld: Withheld,
        servers: Mapping[str, str] = CBM_PROGRAMS,
    ) -> None:
        """`servers` gives the server that each program belongs to."""
        self._servers = servers
        self.graph_tools = {tools.graph_prefix + name for name in session.graph_tools}
        self._has_files = session.has_file_tools
        self._tools = tools
        self._condition = session.condition.name
        self._has_graph = session.has_graph
        self._worktree = session.worktree
        # Beside the baseline's worktree there are only marker files, but beside the graph's is its index.
        # A client saves a long result in its own directory, and tells the model to read it there.
        root = session.worktree.resolve()
        self._allowed = (root if session.has_graph else root.parent, place.resolve())
        self._home = place / "tmp"
        self._withheld = withheld
        self._git_arguments: list[str] = []

    def check(self, calls: Iterable[Call]) -> None:
        for call in calls:
            broken = self._tools.broken
            if broken and call.name in self._tools.files + self._tools.shell and broken.match(call.output):
                raise ClientFailure(f"the client's {call.name} does not work here: {excerpt(call.output)}")
            if offence := self._offence(call):
                raise IsolationBreach(f"contaminated: the {self._condition} session {offence}")

    def _offence(self, call: Call) -> str | None:
        tools, graph = self._tools, self._has_graph
        if call.name in self.graph_tools:
            return f"called CBM's {call.name}" if not graph and call.status in ("ran", "failed") else None
        # A tool that failed gave the model an error and nothing else.
        if call.status != "ran" or call.name in tools.harmless:
            return None
        if not self._has_files or call.name not in tools.files + tools.shell:
            return f"used {call.name}, which is not one of its tools"
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        if call.name in tools.shell:
            return self._in_shell(call, arguments)
        paths = [str(arguments[key]) for key in _PATH_ARGUMENTS if arguments.get(key)]
        if call.name.lower() == "glob":
            # Clients differ in what a pattern is anchored to, so the matches tell where it looked.
            paths += {os.path.dirname(line) for line in call.output.splitlines()}
        return self._reads(os.path.join(self._worktree, os.path.expanduser(path)) for path in paths)

    def _in_shell(self, call: Call, arguments: dict[str, object]) -> str | None:
        from .shell import MAX_SCRIPT, Script

        text = str(arguments.get("cmd", arguments.get("chars", call.arguments)))
        start = self._worktree / unquote(str(arguments.get("workdir") or ".").removeprefix("file://"))
        if len(text) > MAX_SCRIPT:
            return "ran a command that is too long to audit"
        try:
            script = Script(text, str(start), str(self._worktree), str(self._home))
        except RecursionError:
            return "ran a command that is nested too deeply to audit"
        offence = self._reads(script.paths)
        for name in map(plain_name, script.programs + script.launched):
            # A server's module may be run by way of its package.
            server = self._servers.get(name) or self._servers.get(name.partition(".")[0])
            if server and not _NOT_INSTALLED.search(call.output):
                offence = f"ran {server}"
        # The output of a slow command comes with a later call.
        self._git_arguments += script.git_arguments
        if not offence and (path := self._withheld.shown_by(self._git_arguments, text, call.output)):
            offence = f"read the withheld file {path}"
        return offence and f"{offence}, with `{excerpt(text, 300)}`"

    def _reads(self, paths: Iterable[str]) -> str | None:
        """Only what exists can have been read. Links are followed, so one that leads out is caught."""
        for pattern in paths:
            if "\0" in pattern or pattern.startswith(_DEVICES):
                continue
            for path in (pattern, *islice(glob.iglob(pattern), _MOST_MATCHES)):
                real = Path(os.path.realpath(path))
                if os.access(path, os.R_OK) and not any(map(real.is_relative_to, self._allowed)):
                    return f"read {real}, outside its worktree"
        return None
