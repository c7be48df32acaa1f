"""Claude Code, in print mode."""

import json
import math
import re
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from ....errors import ClientFailure, DeadServer, InputError, IsolationBreach, some
from ...session import AgentSession
from ..logs.claude_code import Reader
from ..logs.log import Log
from .client import SERVER, Client, Launch, Toolset, read_settings, write_json
from .renewal import Renewal

_KEY = "ANTHROPIC_API_KEY"
_CLOUD = re.compile(r"CLAUDE_CODE_USE_\w+")
# A subscription's token may go to these without the user's say.
_TRUSTED_HOSTS = (None, "api.anthropic.com", "localhost", "127.0.0.1", "::1")
_LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_LOGIN_VARIABLES = re.compile(
    r"ANTHROPIC_|AWS_|CLOUD_ML_|GOOGLE_|VERTEX_|CLAUDE_|NODE_EXTRA_CA|\w+_PROXY$", re.I
)
_OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "ENABLE_TOOL_SEARCH": "false",
}


class Launcher(Client):
    name = "claude-code"
    executable = "claude"
    package = "@anthropic-ai/claude-code"
    reader = Reader
    tools = Toolset(f"mcp__{SERVER}__", files=("Glob", "Grep", "Read"))
    own_variables = re.compile(
        r"MCP_|CLAUDE(?!_CODE_(?:OAUTH_TOKEN$|USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)$"
        r"|SKIP_\w+_AUTH|CLIENT_(?:CERT|KEY)|CERT_STORE|API_KEY_HELPER|EFFORT_LEVEL|DISABLE_EXPERIMENTAL_BETAS))"
    )
    how_to_log_in = "Run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN."
    changes: ClassVar[tuple[str, ...]] = (
        "its prompt is replaced",
        "it has no shell, subagents or skills",
        "tool deferral is off, so every schema goes with each request",
        "it reads no CLAUDE.md and runs no hooks",
    )
    stays_running = True

    def adopt_login(self) -> None:
        chosen = self.user_variables.get("CLAUDE_CONFIG_DIR", "")
        directory = Path(chosen or self.home / ".claude")
        settings = read_settings(directory / "settings.json")
        variables = {n: str(v) for n, v in settings.get("env", {}).items() if _LOGIN_VARIABLES.match(n)}
        self.environment |= self.inheritable(variables)
        # The client's own way to keep a login, in a file or the keychain, apart from its settings.
        storage = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
        self.environment[storage] = self.user_variables.get(storage, chosen)
        self._stored = Path(self.environment[storage] or self.home / ".claude", ".credentials.json")
        self.login.note_secrets_of(self._stored)
        self._key_is_a_setting = _KEY in variables
        self._state: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._state = json.loads(Path(chosen or self.home, ".claude.json").read_bytes())
        # A command may hold a key, so it travels in the environment.
        commands = {f"CBM_SAVINGS_{key}": str(settings[key]) for key in _LOGIN_COMMANDS if key in settings}
        self.environment |= commands
        self._settings = {name.removeprefix("CBM_SAVINGS_"): f'eval "${name}"' for name in commands}
        self.model = self.model or self.environment.get("ANTHROPIC_MODEL") or settings.get("model")
        self.endpoint = self.environment.get("ANTHROPIC_BASE_URL")
        if effort := self.environment.get("CLAUDE_CODE_EFFORT_LEVEL") or settings.get("effortLevel"):
            self.options["effort"] = self.environment["CLAUDE_CODE_EFFORT_LEVEL"] = str(effort)

    def private_home(self, place: Path) -> dict[str, str]:
        return _OFFLINE | {"CLAUDE_CONFIG_DIR": str(place / "claude"), "XDG_CACHE_HOME": str(place / "xdg")}

    def check(self, run: Callable[..., subprocess.CompletedProcess[str]]) -> None:
        status = run("auth", "status", without=_KEY).stdout
        subscribed = bool(re.search(r'"authMethod":\s*"(?:claude\.ai|oauth_token)"', status))
        rejected = self._drop_unwanted_key(other_login=subscribed or "apiKeyHelper" in self._settings)
        self.credential = self._explicit_credential()
        if self.credential:
            return
        # A Console login keeps its key among the client's state.
        if not subscribed and (key := self._state.get("primaryApiKey")):
            self.environment[_KEY] = key
            self.login.note_secret(key)
            self.credential = "the Console account that Claude Code is logged in to"
        elif re.search(r'"loggedIn":\s*false', status) and rejected:
            raise InputError(
                f"Claude Code was told not to use the key in {_KEY}, and has no other login. "
                "Run `claude auth login`, or allow the key under /config."
            )
        elif re.search(r'"loggedIn":\s*false', status):
            raise self.no_login()
        else:
            paying = "subscription" if subscribed else "account"
            self.credential = f"the {paying} that Claude Code is logged in to"
            if self._stored.is_file():
                self.login.renewal = Renewal(self._stored, _expiry)

    def _drop_unwanted_key(self, *, other_login: bool) -> bool:
        """Print mode takes any exported key, but the user's own client only one that they have allowed."""
        if not (key := self.environment.get(_KEY, "").strip()):
            return False
        # The client remembers each answer by the key's last 20 characters.
        answers = self._state.get("customApiKeyResponses") or {}
        if key[-20:] in answers.get("approved", []):
            return False
        meant = self._key_is_a_setting or urlsplit(self.endpoint or "").hostname not in _TRUSTED_HOSTS
        unwanted = key[-20:] in answers.get("rejected", []) or (other_login and not meant)
        if unwanted:
            del self.environment[_KEY]
        return unwanted

    def _explicit_credential(self) -> str | None:
        """In the client's order of precedence."""
        variables = {name for name, value in self.environment.items() if value not in ("", "0", "false")}
        if cloud := sorted(filter(_CLOUD.match, variables)):
            return f"the cloud account that {cloud[0]} selects"
        if "ANTHROPIC_AUTH_TOKEN" in variables:
            return "the token in ANTHROPIC_AUTH_TOKEN"
        if _KEY in variables:
            return f"the key in {_KEY}"
        if "apiKeyHelper" in self._settings:
            return "the key from Claude Code's apiKeyHelper"
        if "CLAUDE_CODE_OAUTH_TOKEN" in variables:
            return "the subscription whose token is in CLAUDE_CODE_OAUTH_TOKEN"
        return None

    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        arguments = [
            *self.headless(),
            *("--restricted", "--strict-mcp-config", "--disable-slash-commands"),
            *("--no-session-persistence", "--permission-mode", "dontAsk"),
            *("--system-prompt-file", str(place / "system.md")),
            *("--tools", ",".join(self.tools.files) if session.has_file_tools else ""),
        ]
        if server:
            servers = {"mcpServers": {SERVER: {"command": server[0], "args": server[1:]}}}
            arguments += ["--mcp-config", json.dumps(servers), "--allowedTools", f"mcp__{SERVER}"]
        if commands := self.login_commands(place):
            arguments += ["--settings", write_json(place / "settings.json", commands)]
        # Past this the client saves a result to a file, which the graph condition cannot read.
        longest = {"MAX_MCP_OUTPUT_TOKENS": str(4 * self.budget.max_tool_output_chars)}
        return Launch(arguments, _SWITCHES | self.request_limits() | longest)

    def headless(self) -> list[str]:
        return [
            *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
            *("--include-partial-messages", "--max-turns", str(self.budget.max_turns)),
            *(("--model", self.model) if self.model else ()),
        ]

    def login_commands(self, place: Path) -> dict[str, str]:
        commands = dict(self._settings)
        if helper := commands.get("apiKeyHelper"):
            commands["apiKeyHelper"] = self.login.overheard(helper, place)
        return commands

    def request_limits(self) -> dict[str, str]:
        return {
            "CLAUDE_CODE_MAX_RETRIES": str(self.budget.retries),
            "API_TIMEOUT_MS": str(round(1000 * self.budget.request_timeout)),
        }

    def message(self, prompt: str) -> str:
        # Without `client_composed`, an @path in the prompt sends that file, and no call shows it.
        message = {"type": "user", "message": {"role": "user", "content": prompt}, "client_composed": True}
        return json.dumps(message) + "\n"

    def graph_offered(self, log: Log, session: AgentSession) -> bool:
        assert isinstance(log, Reader)
        if not log.start:
            return False
        graph = session.has_graph
        servers = {server.get("name"): server.get("status") for server in log.start.get("mcp_servers", [])}
        if graph and (status := servers.pop(SERVER, "missing")) != "connected":
            raise DeadServer(f"{log.client} says that the graph's server is {status}")
        if servers:
            raise IsolationBreach(f"{log.client} has other MCP servers: {some(sorted(map(str, servers)))}")
        due = [
            self.tools.graph_prefix + tool.name if graph and tool.name in session.graph_tools else tool.name
            for tool in session.tools
        ]
        if missing := [name for name in due if name not in log.start.get("tools", [])]:
            raise (DeadServer if graph else ClientFailure)(f"{log.client} does not offer {some(missing)}")
        return graph


def _expiry(login: dict[str, Any]) -> float:
    return float(login.get("claudeAiOauth", {}).get("expiresAt") or math.inf) / 1000
