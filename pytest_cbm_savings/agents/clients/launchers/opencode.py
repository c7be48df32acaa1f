"""opencode, through `opencode run`."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....errors import InputError
from ....mirrors import mirror
from ...session import AgentSession
from ..logs.log import Log
from ..logs.opencode import Reader
from .client import SERVER, Client, Launch, Toolset, parse_settings, read_settings
from .login import HOLDS_SECRET
from .renewal import Renewal

_OF_THE_LOGIN = ("provider", "model", "enabled_providers", "disabled_providers")
_PLACES = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}
_SWITCHES = ("AUTOUPDATE", "CLAUDE_CODE", "EXTERNAL_SKILLS", "LSP_DOWNLOAD", "PROJECT_CONFIG")
_ISOLATION = {"share": "disabled", "autoupdate": False, "snapshot": False, "lsp": False, "formatter": False}
_AGENT = "measure"


class Launcher(Client):
    name = "opencode"
    executable = "opencode"
    package = "opencode-ai"
    reader = Reader
    tools = Toolset(
        f"{SERVER}_", files=("glob", "grep", "read"), broken=re.compile("ripgrep execution failed")
    )
    own_variables = re.compile(r"OPENCODE_(?!API_KEY|AUTH_CONTENT|MODELS_|DISABLE_MODELS_FETCH)")
    how_to_log_in = "Run `opencode auth login`, and name a model as --cbm-agent=opencode:PROVIDER/MODEL."
    # `read` adds the one in a file's directory to its result.
    changes = (
        "its prompt is replaced",
        "it has no shell, subagents or skills",
        "it reads no AGENTS.md and runs no plugins",
    )
    instruction_files = ("AGENTS.md", "CONTEXT.md")
    caveats = ("opencode shows the model that it asked for, not the one that answered.",)

    def _real(self, variable: str) -> Path:
        return Path(self.user_variables.get(variable) or self.home / _PLACES[variable])

    def adopt_login(self) -> None:
        directory = self._real("XDG_CONFIG_HOME") / "opencode"
        paths = [directory / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
        paths += map(Path, filter(None, [self.user_variables.get("OPENCODE_CONFIG")]))
        layers = [_anchored(read_settings(path), path.absolute().parent) for path in paths]
        inline = "OPENCODE_CONFIG_CONTENT"
        layers.append(_anchored(parse_settings(self.user_variables.get(inline, ""), inline), Path.cwd()))
        self._config: dict[str, Any] = {}
        for layer in layers:
            self._config = _merged(self._config, {key: layer[key] for key in _OF_THE_LOGIN if key in layer})
        self._note_secrets(json.dumps(self._config, ensure_ascii=False))
        auth = self._real("XDG_DATA_HOME") / "opencode" / "auth.json"
        self.login.link("XDG_DATA_HOME/opencode/auth.json", auth)
        self.model = self.model or self._config.get("model") or self._last_used()
        if not self.model:
            # Left to choose, the client may send the source to a free hosted model.
            raise InputError(f"opencode has no default model. {self.how_to_log_in}")
        if "/" not in self.model:
            raise InputError(
                f"opencode names a model as PROVIDER/MODEL, not {self.model}. See `opencode models`."
            )
        name = self.model.partition("/")[0]
        options = self._config.get("provider", {}).get(name, {}).get("options", {})
        self.endpoint = options.get("baseURL")
        self._note_credential(name, options, auth)

    def _note_credential(self, provider: str, options: dict[str, Any], auth: Path) -> None:
        """In the client's order of precedence, in which an exported key comes last."""
        inline = self.environment.get("OPENCODE_AUTH_CONTENT")
        self.login.note_secrets(inline or "")
        logins = parse_settings(inline, "OPENCODE_AUTH_CONTENT") if inline else read_settings(auth)
        stored = logins.get(provider, {})
        usual_variable = f"{provider.upper().replace('-', '_')}_API_KEY"
        if stored.get("type") == "oauth":
            self.credential = f"the {provider} subscription that opencode is logged in to"
            # Copilot's token is never refreshed.
            if not inline and not provider.startswith("github-copilot"):
                self.login.renewal = Renewal(auth, lambda logins: logins[provider]["expires"] / 1000)
        elif key := options.get("apiKey"):
            variable = re.fullmatch(r"\{env:(\w+)\}", key)
            self.credential = f"the key in {variable[1]}" if variable else "the key in opencode's settings"
        elif stored:
            self.credential = f"the key that opencode has stored for {provider}"
        elif usual_variable in self.environment:
            self.credential = f"the key in {usual_variable}"
        else:
            self.credential = f"whatever login opencode finds for {provider} in the environment"

    def _note_secrets(self, config: str) -> None:
        self.login.note_secrets(config)
        for setting, source, name in re.findall(r""""([^"]*)": "[^"]*\{(env|file):([^}"]+)\}""", config):
            if source == "file":
                with suppress(OSError):
                    self.login.note_secret(Path(name).expanduser().read_text("utf-8", errors="replace"))
            elif HOLDS_SECRET.search(setting):
                self.login.note_secret(self.environment.get(name, ""))

    def _last_used(self) -> str | None:
        with suppress(LookupError, TypeError):
            last = read_settings(self._real("XDG_STATE_HOME") / "opencode" / "model.json")["recent"][0]
            return f"{last['providerID']}/{last['modelID']}"
        providers = self._config.get("provider", {}).items()
        declared = [f"{name}/{model}" for name, provider in providers for model in provider.get("models", {})]
        return declared[0] if len(declared) == 1 else None

    def private_home(self, place: Path) -> dict[str, str]:
        mirror(self.home, place / "home", hide=(".opencode",))
        for variable in _PLACES:
            mirror(self._real(variable), place / variable, hide=("opencode",))
        return {
            **{variable: str(place / variable) for variable in _PLACES},
            **{f"OPENCODE_DISABLE_{switch}": "1" for switch in _SWITCHES},
            "HOME": str(place / "home"),
            "OPENCODE_DB": str(place / "opencode.db"),
        }

    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        agent = {
            "mode": "primary",
            # Inline, the client would expand any {file:...} in the user's prompt.
            "prompt": f"{{file:{place / 'system.md'}}}",
            "permission": {"*": "deny"} | dict.fromkeys(self.allowed(session), "allow"),
        }
        config = self._config | _ISOLATION | {"agent": {_AGENT: agent}}
        if server:
            timeout = round(1000 * self.budget.request_timeout)
            config["mcp"] = {SERVER: {"type": "local", "command": server, "timeout": timeout}}
        # Without a title the client asks a model for one, and does not report that request.
        arguments = ["run", "--format", "json", "--pure", "--agent", _AGENT, "--title", "run"]
        arguments += ["--print-logs", "--log-level", "ERROR"]
        return Launch(
            [*arguments, "--model", str(self.model)], {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
        )

    def resuming(self, session_id: str) -> Sequence[str]:
        return ("--session", session_id)

    def complete(self, log: Log, place: Path) -> None:
        for turn in log.turns:
            turn.answered_by.add(str(self.model).partition("/")[2])


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict))
    return base | over | {key: _merged(base[key], over[key]) for key in both}


def _anchored(settings: dict[str, Any], directory: Path) -> dict[str, Any]:
    """A {file:PATH} is relative to the file that holds it."""
    prefix = json.dumps(f"{directory}{os.sep}")[1:-1]
    anchored: dict[str, Any] = json.loads(
        re.sub(r"\{file:(?![/~])", lambda m: m[0] + prefix, json.dumps(settings))
    )
    return anchored
