"""Claude Code with its own prompt, tools and subagents, inside its own sandbox."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ....errors import ClientFailure, DeadServer, InputError, IsolationBreach, some
from ....mirrors import mirror
from ...session import AgentSession
from ..launchers.claude_code import Launcher
from ..launchers.client import Launch, Toolset, write_json
from ..logs.log import Log
from ..logs.turns import Call
from .claude_code_log import StockReader
from .confinement import own_files
from .stock import SERVER, SKILL, StockClient

# Claude Code would run these outside its sandbox, and give its shell what they define.
_SHELL_FILES = (
    *(".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".profile"),
    *(".zshrc", ".zshenv", ".zprofile", ".zlogin"),
)
_SHELL_FILE_VARIABLES = ("BASH_ENV", "ENV", "ZDOTDIR")
# The shell gets no other variable of the user's, since any may hold a key.
_FOR_THE_SHELL = re.compile(r"(?:PATH|HOME|PWD|TMPDIR|SHELL|TERM|USER|LOGNAME|TZ|LANG|LC_\w+)$")
# They reach the network or write to git, from outside the sandbox.
_UNCONFINED_TOOLS = "WebFetch,WebSearch,RemoteTrigger,EnterWorktree"
_TRANSCRIPTS = ("claude/projects/*/*.jsonl", "claude/projects/*/*/subagents/**/agent-*.jsonl")
_SANDBOX_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat"}


class StockLauncher(StockClient, Launcher):
    reader = StockReader
    tools = Toolset(f"mcp__{SERVER}__", shell=("Bash",), broken=re.compile(r"(?:Exit code \d+\s+)?bwrap: "))
    reads = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "**/.claude/**/*.md")

    def adopt_login(self) -> None:
        super().adopt_login()
        for name in _SHELL_FILE_VARIABLES:
            self.environment.pop(name, None)

    def private_home(self, place: Path) -> dict[str, str]:
        """Its login may need the rest of the user's home. It would write to the user's settings for git."""
        home, config = place / "home", place / "home/.config"
        mirror(self.home, home, hide=(*_SHELL_FILES, ".config", ".gitconfig"))
        mirror(
            Path(self.user_variables.get("XDG_CONFIG_HOME") or self.home / ".config"), config, hide=["git"]
        )
        return super().private_home(place) | {"HOME": str(home), "XDG_CONFIG_HOME": str(config)}

    def check(self, run: Callable[..., subprocess.CompletedProcess[str]]) -> None:
        super().check(run)
        if sys.platform == "linux":
            refuse_without_sandbox(self.environment.get("PATH"))

    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        self.install(session, place)
        settings = self.login_commands(place) | self._confined(session.worktree, place)
        arguments = [
            *self.headless(),
            *("--include-hook-events", "--permission-mode", "acceptEdits", "--permission-prompts", "none"),
            # Nobody is there to approve a command, and the sandbox holds for each.
            *("--allowedTools", f"Bash,mcp__{SERVER}", "--disallowedTools", _UNCONFINED_TOOLS),
            *("--append-system-prompt-file", str(place / "system.md")),
            *("--settings", write_json(place / "settings.json", settings)),
        ]
        own = {"CLAUDE_CODE_TMPDIR": str(place / "tmp"), "ENABLE_CLAUDEAI_MCP_SERVERS": "false"}
        return Launch(arguments, self.request_limits() | own, _TRANSCRIPTS)

    def _confined(self, worktree: Path, place: Path) -> dict[str, Any]:
        """Sessions share a worktree, so none may write to it."""
        repository = [str(worktree), str(self.confinement.history)]
        own = [str(place / "tmp"), str(place / "claude"), str(own_files(self.path))]
        hidden_variables = [name for name in self.environment if not _FOR_THE_SHELL.match(name)]
        above = [f"{folder}/{name}" for folder in worktree.parents for name in ("CLAUDE*.md", ".claude/**")]
        return {
            "claudeMdExcludes": [pattern.replace("//", "/") for pattern in above],
            "permissions": {"deny": [f"Edit(/{worktree}/**)"]},
            "sandbox": {
                "enabled": True,
                "failIfUnavailable": True,
                "autoAllowBashIfSandboxed": True,
                "allowUnsandboxedCommands": False,
                "filesystem": {
                    "denyRead": list(map(str, self.confinement.hidden)),
                    "allowRead": repository + own,
                    "denyWrite": repository,
                },
                "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in hidden_variables]},
            },
        }

    def graph_offered(self, log: Log, session: AgentSession) -> bool:
        assert isinstance(log, StockReader)
        if not log.start:
            return False
        servers = {server.get("name"): server.get("status") for server in log.start.get("mcp_servers", [])}
        if session.has_graph and (status := servers.pop(SERVER, "missing")) not in ("connected", "pending"):
            raise DeadServer(f"{log.client} says that CBM's server is {status}")
        if servers:
            raise IsolationBreach(f"{log.client} has other MCP servers: {some(sorted(map(str, servers)))}")
        return any(name.startswith(self.tools.graph_prefix) for name in log.offered)

    def loaded_by(self, call: Call, session: AgentSession) -> str | None:
        if call.name == "Skill" and call.status == "ran" and session.has_graph:
            return call.output if str(call.arguments.get("skill")).lstrip("/") == SKILL else None
        if call.name == "ToolSearch":
            # The result only names the tools. The API puts their schemas in its place.
            found = call.output.split()
            schemas = [vars(tool) for tool in session.tools if self.tools.graph_prefix + tool.name in found]
            return json.dumps(schemas) if session.has_graph and schemas else None
        return super().loaded_by(call, session)

    def started_subagents(self, log: Log) -> set[str]:
        assert isinstance(log, StockReader)
        return log.subagents

    def verify(self, log: Log, session: AgentSession) -> None:
        assert isinstance(log, StockReader)
        if session.has_graph and log.requests and not self.graph_offered(log, session):
            raise DeadServer(f"CBM's server never connected to {log.client}")
        if log.failed_hooks and log.turn.ended:
            raise ClientFailure(f"a hook of CBM's failed in {log.client}: {log.failed_hooks[0]}")
        super().verify(log, session)


def refuse_without_sandbox(path: str | None) -> None:
    programs = {name: shutil.which(name, path=path) for name in _SANDBOX_PACKAGES}
    if missing := [package for name, package in _SANDBOX_PACKAGES.items() if not programs[name]]:
        raise InputError(
            f"The profile `installed` needs Claude Code's sandbox. Install {' and '.join(missing)}, "
            f"as with `apt install {' '.join(missing)}`."
        )
    trial = ["--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "/bin/sh", "-c", ":"]
    done = subprocess.run([str(programs["bwrap"]), *trial], capture_output=True, errors="replace", env={})
    if done.returncode:
        raise InputError(
            f"Claude Code's sandbox does not work on this machine: {done.stderr.strip()[-500:]}. "
            "Allow bubblewrap to create user namespaces."
        )
