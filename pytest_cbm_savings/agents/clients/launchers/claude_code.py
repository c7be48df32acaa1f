"""Claude Code, in print mode."""

import json
import re
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ....errors import ClientFailure, DeadServer, IsolationBreach, some
from ...session import Session
from ..logs.claude_code import Reader
from ..logs.log import Log
from .client import SERVER, Client, Launch, Toolset, read_settings, write_json

_LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_LOGIN_VARIABLES = re.compile(
    r"ANTHROPIC_|AWS_|CLOUD_ML_|GOOGLE_|VERTEX_|CLAUDE_|NODE_EXTRA_CA|\w+_PROXY$", re.I
)
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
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
        self.login.note_secrets_of(directory / ".credentials.json")
        # A Console login keeps its key among the client's state.
        with suppress(OSError, ValueError, LookupError):
            state = json.loads(Path(chosen or self.home, ".claude.json").read_bytes())
            self.environment.setdefault("ANTHROPIC_API_KEY", state["primaryApiKey"] + "")
        # A command may hold a key, so it travels in the environment.
        commands = {f"CBM_SAVINGS_{key}": str(settings[key]) for key in _LOGIN_COMMANDS if key in settings}
        self.environment |= commands
        self._settings = {name.removeprefix("CBM_SAVINGS_"): f'eval "${name}"' for name in commands}
        self.model = self.model or self.environment.get("ANTHROPIC_MODEL") or settings.get("model")
        self.endpoint = self.environment.get("ANTHROPIC_BASE_URL")
        if effort := self.environment.get("CLAUDE_CODE_EFFORT_LEVEL") or settings.get("effortLevel"):
            self.options["effort"] = self.environment["CLAUDE_CODE_EFFORT_LEVEL"] = str(effort)

    def private_home(self, place: Path) -> dict[str, str]:
        return _SWITCHES | {"CLAUDE_CONFIG_DIR": str(place / "claude"), "XDG_CACHE_HOME": str(place / "xdg")}

    def check(self, run: Callable[..., subprocess.CompletedProcess[str]]) -> None:
        if not self._settings and re.search(r'"loggedIn":\s*false', run("auth", "status").stdout):
            raise self.no_login()

    def launch(self, session: Session, place: Path, server: Sequence[str] | None) -> Launch:
        arguments = [
            *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
            *(
                "--include-partial-messages",
                "--restricted",
                "--strict-mcp-config",
                "--disable-slash-commands",
            ),
            *("--no-session-persistence", "--permission-mode", "dontAsk"),
            *("--max-turns", str(self.budget.max_turns), "--system-prompt-file", str(place / "system.md")),
            *("--tools", ",".join(self.tools.files) if session.has_file_tools else ""),
        ]
        if server:
            servers = {"mcpServers": {SERVER: {"command": server[0], "args": server[1:]}}}
            arguments += ["--mcp-config", json.dumps(servers), "--allowedTools", f"mcp__{SERVER}"]
        if self._settings:
            commands = dict(self._settings)
            if helper := commands.get("apiKeyHelper"):
                commands["apiKeyHelper"] = self.login.overheard(helper, place)
            arguments += ["--settings", write_json(place / "settings.json", commands)]
        if self.model:
            arguments += ["--model", self.model]
        limits = {
            "CLAUDE_CODE_MAX_RETRIES": self.budget.retries,
            "API_TIMEOUT_MS": round(1000 * self.budget.request_timeout),
            # Past this the client saves a result to a file, which the graph condition cannot read.
            "MAX_MCP_OUTPUT_TOKENS": 4 * self.budget.max_tool_output_chars,
        }
        return Launch(arguments, {name: str(limit) for name, limit in limits.items()})

    def message(self, prompt: str) -> str:
        # Without `client_composed`, an @path in the prompt sends that file, and no call shows it.
        message = {"type": "user", "message": {"role": "user", "content": prompt}, "client_composed": True}
        return json.dumps(message) + "\n"

    def graph_offered(self, log: Log, session: Session) -> bool:
        assert isinstance(log, Reader)
        if not log.start:
            return False
        graph = session.condition == "graph"
        servers = {server.get("name"): server.get("status") for server in log.start.get("mcp_servers", [])}
        if graph and (status := servers.pop(SERVER, "missing")) != "connected":
            raise DeadServer(f"{log.client} says that the graph's server is {status}")
        if servers:
            raise IsolationBreach(f"{log.client} has other MCP servers: {some(sorted(map(str, servers)))}")
        due = [
            self.tools.graph_prefix * (graph and t.name in session.graph_tools) + t.name
            for t in session.tools
        ]
        if missing := [name for name in due if name not in log.start.get("tools", [])]:
            raise (DeadServer if graph else ClientFailure)(f"{log.client} does not offer {some(missing)}")
        return graph
