"""Codex with its own prompt, tools and subagents, inside its own sandbox."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from ....errors import InputError
from ...session import AgentSession
from ..launchers.client import Launch, Toolset
from ..launchers.codex import SHOWN_MODEL, Launcher, read_config
from ..logs.log import Log
from ..logs.turns import Call
from .codex_log import StockReader
from .confinement import own_files
from .stock import SERVER, StockClient

_NAMESPACE = f"mcp__{SERVER.replace('-', '_')}"
_PROFILE = "session"
# The first three would bring in what belongs to the user's account or shell.
_FEATURES_OFF = ("apps", "plugins", "shell_snapshot", "unbounded_connection_retries")
_HEADLESS = {
    "approval_policy": "never",
    "allow_login_shell": False,
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
}


class StockLauncher(StockClient, Launcher):
    reader = StockReader
    tools = Toolset(f"{_NAMESPACE}__", shell=Launcher.tools.shell, broken=Launcher.tools.broken)
    reads = ("AGENTS.md", "AGENTS.override.md", "**/.agents/**/*.md", "**/.codex/**/*.md")
    caveats = (SHOWN_MODEL,)

    def check(self, run: Callable[..., subprocess.CompletedProcess[str]]) -> None:
        """Try a session's own permissions: one file must be readable, and its neighbour must not."""
        with TemporaryDirectory(dir=self.confinement.history.parent) as directory:
            place = Path(directory)
            (worktree := place / "worktree").mkdir()
            (place / "tmp").mkdir()
            for folder in (place, worktree):
                (folder / "file").write_text(f"{folder.name}\n")
            files = self._permissions(worktree, place)["permissions"][_PROFILE]["filesystem"]
            table = ", ".join(tomli_w.dumps({path: access}).strip() for path, access in files.items())
            profile = ("--config", f"permissions.{_PROFILE}.filesystem={{{table}}}", "-P", _PROFILE)
            done = run("sandbox", *profile, "-C", str(worktree), "--", "cat", "file", str(place / "file"))
        if done.stdout.split() != [worktree.name]:
            raise InputError(
                f"Codex's sandbox does not confine a session on this machine: {done.stderr.strip()[-500:]}\n"
                "Upgrade Codex. On Linux, install bubblewrap and allow it to create user namespaces."
            )

    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        self.install(session, place)
        config = read_config(place / "codex" / "config.toml")
        for entry in config.get("mcp_servers", {}).values():
            # With `required`, Codex does not begin unless the server has connected.
            entry |= {"required": True, "default_tools_approval_mode": "approve"}
        config |= _HEADLESS | self._permissions(session.worktree, place)
        config["features"] = config.get("features", {}) | dict.fromkeys(_FEATURES_OFF, False)
        config["developer_instructions"] = session.system_prompt
        # Only the installer's hooks can load, and a user would have to trust those once.
        return self.launch_with(config, place, "--dangerously-bypass-hook-trust")

    def _permissions(self, worktree: Path, place: Path) -> dict[str, Any]:
        """Codex cannot open a folder for reading below one that it denies, so it starts from the least."""
        program = own_files(self.path)
        helpers = program.parent.glob("codex-*") if program.is_file() else ()
        readable = [worktree, self.confinement.history, place / "codex/skills", program, *helpers]
        denied = [
            path
            for path in self.confinement.hidden
            if not any(needed.is_relative_to(path) for needed in readable)
        ]
        files = {
            ":minimal": "read",
            **dict.fromkeys(map(str, denied), "deny"),
            **dict.fromkeys(map(str, readable), "read"),
            str(place / "tmp"): "write",
        }
        return {"default_permissions": _PROFILE, "permissions": {_PROFILE: {"filesystem": files}}}

    def complete(self, log: Log, place: Path) -> None:
        """The whole text of each command matters only to an audit."""

    def loaded_by(self, call: Call, session: AgentSession) -> str | None:
        searched = call.name == "tool_search" or (call.name == "exec" and "ALL_TOOLS" in str(call.arguments))
        if searched and _NAMESPACE in call.output:
            return call.output
        return super().loaded_by(call, session)
