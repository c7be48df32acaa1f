"""Gemini CLI, headless."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....errors import ApiFailure
from ...session import AgentSession
from ..logs.gemini import Reader
from ..logs.log import Log
from .client import SERVER, Client, Launch, Toolset, read_settings, write_json

_LOGIN_FILES = (".env", "gemini-credentials.json", "google_accounts.json", "oauth_creds.json")
_OTHER_LOGINS = (
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_GENAI_USE_GCA",
    "GEMINI_CLI_USE_COMPUTE_ADC",
    "CLOUD_SHELL",
)
_ISOLATION = {
    "advanced": {"ignoreLocalEnv": True},
    "context": {"includeDirectoryTree": False},
    "experimental": {"enableAgents": False},
    "hooksConfig": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "skills": {"enabled": False},
}
_PAYS = {
    "oauth-personal": "the Google account that Gemini CLI is signed in to",
    "vertex-ai": "the Google Cloud project of Vertex AI",
    "compute-default-credentials": "this machine's Google Cloud credentials",
}
_CHOSEN_BY = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
    "GEMINI_CLI_USE_COMPUTE_ADC": "compute-default-credentials",
    "CLOUD_SHELL": "compute-default-credentials",
}
_TELEMETRY = "telemetry.log"
_FINISH_REASONS = re.compile(r'"finish_reasons":\s*\[([^\]]*)\]')


class Launcher(Client):
    name = "gemini"
    executable = "gemini"
    package = "@google/gemini-cli"
    reader = Reader
    tools = Toolset(f"mcp_{SERVER}_", files=("list_directory", "glob", "grep_search", "read_file"))
    own_variables = re.compile(r"GEMINI_(?!API_KEY|CLI_CUSTOM_HEADERS|CLI_USE_COMPUTE_ADC|FORCE_)")
    how_to_log_in = "Run `gemini` once to sign in, or export GEMINI_API_KEY."
    # The client loads these whatever its settings say.
    changes = (
        "its prompt is replaced",
        "it has no shell, subagents or skills",
        "it reads no GEMINI.md and runs no hooks",
    )
    instruction_files = ("GEMINI.md", ".gemini")

    def adopt_login(self) -> None:
        home = Path(self.user_variables.get("GEMINI_CLI_HOME") or self.home)
        settings = read_settings(home / ".gemini" / "settings.json")
        for name in _LOGIN_FILES:
            self.login.link(f"gemini/.gemini/{name}", home / ".gemini" / name)
        self.login.link("gemini/.env", home / ".env")
        self._auth: dict[str, Any] = settings.get("security", {}).get("auth", {})
        if "selectedType" not in self._auth and self.environment.keys().isdisjoint(_OTHER_LOGINS):
            if "GEMINI_API_KEY" in self.environment:
                self._auth["selectedType"] = "gemini-api-key"
            elif not any(name.endswith(".env") for name in self.login.links):
                raise self.no_login()
        self.credential = self._credential()
        chosen = self.user_variables.get("GEMINI_MODEL") or settings.get("model", {}).get("name") or "auto"
        # "auto" picks a model for each prompt, so the two sides of a pair would often differ.
        self.model = self.model or ("pro" if chosen.startswith("auto") else chosen)
        self.endpoint = self.environment.get("GOOGLE_GEMINI_BASE_URL")

    def _credential(self) -> str:
        exported = (way for variable, way in _CHOSEN_BY.items() if variable in self.environment)
        way = self._auth.get("selectedType") or next(exported, "")
        if way in _PAYS:
            return _PAYS[way]
        if "GEMINI_API_KEY" in self.environment:
            return "the key in GEMINI_API_KEY"
        return "the key that Gemini CLI has stored"

    def private_home(self, place: Path) -> dict[str, str]:
        return {
            "GEMINI_CLI_HOME": str(place / "gemini"),
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
            "NO_BROWSER": "true",
        }

    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        settings: dict[str, Any] = {
            **_ISOLATION,
            "security": {"auth": self._auth},
            # It goes to this file alone, which is the only record of why a reply ended.
            "telemetry": {
                "enabled": True,
                "target": "local",
                "outfile": str(place / _TELEMETRY),
                "logPrompts": False,
            },
            "general": {"enableAutoUpdate": False, "maxAttempts": min(self.budget.retries + 1, 10)},
            # Loop detection drops a billed reply from the statistics.
            "model": {"maxSessionTurns": self.budget.max_turns, "disableLoopDetection": True},
            "tools": {"core": self.allowed(session)},
        }
        if server:
            timeout = round(1000 * self.budget.request_timeout)
            how = {"command": server[0], "args": server[1:], "trust": True, "timeout": timeout}
            settings["mcpServers"] = {SERVER: how}
        write_json(place / "gemini" / ".gemini" / "settings.json", settings)
        arguments = ["--output-format", "stream-json", "--skip-trust", "--extensions", "none"]
        return Launch(
            [*arguments, "--allowed-mcp-server-names", SERVER, "--model", str(self.model)],
            {"GEMINI_SYSTEM_MD": str(place / "system.md")},
            side_logs=("gemini/.gemini/tmp/*/chats/*.jsonl",),
        )

    def resuming(self, session_id: str) -> Sequence[str]:
        return ("--resume", session_id)

    def message(self, prompt: str) -> str:
        # An @path would send that file, and a leading slash would run a command.
        escaped = re.sub(r"(?<!\\)@", r"\\@", prompt)
        return f" {escaped}" if prompt.startswith("/") else escaped

    def refuse_hidden_failure(self, log: Log, place: Path) -> None:
        if log.stopped or not (place / _TELEMETRY).is_file():
            return
        reasons = _FINISH_REASONS.findall((place / _TELEMETRY).read_text("utf-8", errors="replace"))
        # A prompt that is blocked gets a reply with no candidate, and so with no reason.
        if reasons and ("content_filter" in reasons[-1] or not (reasons[-1].strip() or log.turn.answer)):
            raise ApiFailure(f"{log.client}: the provider's content filter stopped the reply")
