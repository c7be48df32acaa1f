"""Codex, through `codex exec`."""

import base64
import json
import math
import os
import re
import subprocess
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar

import tomli_w

from ....errors import InputError
from ....mirrors import mirror
from ....spec.text import read_text
from ...session import AgentSession
from ..checkout import Checkout
from ..logs.codex import Reader
from ..logs.codex_trace import SHELL
from ..logs.log import Log
from . import codex_copy
from .client import SERVER, Client, Launch, Toolset, read_settings
from .renewal import Renewal

_OF_THE_LOGIN = ("openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id")
_OF_THE_MODEL = ("model_provider", "model_reasoning_effort", "model_verbosity", "model_context_window")
_FEATURES_OFF = (
    *("apps", "goals", "hooks", "image_generation", "memories", "multi_agent", "plugins", "shell_snapshot"),
    *("sleep_tool", "tool_suggest", "unbounded_connection_retries", "view_image"),
)
SHOWN_MODEL = (
    "Codex shows the model that it asked for, unless the provider says that it rerouted the request."
)
# Only this log shows that a reply was dropped.
_LOGGED = "error,codex_api::sse::responses=debug"
_ISOLATION: dict[str, Any] = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "allow_login_shell": False,
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "agents": {"enabled": False},
    "skills": {"include_instructions": False, "bundled": {"enabled": False}},
    "tools": {"experimental_request_user_input": {"enabled": False}},
}


class Launcher(Client):
    name = "codex"
    executable = "codex"
    package = "@openai/codex"
    reader = Reader
    tools = Toolset(
        f"mcp__{SERVER}__",
        shell=SHELL,
        harmless=(
            *("exec", "wait", "tool_search", "update_plan", "clock__curr_time", "send_message_to_user_async"),
            # The sandbox refuses a patch, and the one MCP server has no resources.
            *("apply_patch", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
        ),
        broken=re.compile(r"bwrap: |sandbox-exec: "),
    )
    own_variables = re.compile(r"CODEX_(?!API_KEY|ACCESS_TOKEN|CA_CERTIFICATE|REFRESH_TOKEN_URL_OVERRIDE)")
    how_to_log_in = (
        'Run `codex login` with cli_auth_credentials_store = "file", or set CODEX_API_KEY or OPENAI_API_KEY.'
    )
    # A $name in a prompt loads the skill of that name, whatever the settings say.
    instruction_files = (".agents", ".codex")
    caveats: tuple[str, ...] = (
        "Codex cannot be restricted to file tools. Its baseline had a read-only shell, "
        "whose commands were audited afterwards.",
        SHOWN_MODEL,
    )

    changes: ClassVar[tuple[str, ...]] = (
        "its prompt is replaced",
        "it has no subagents or skills, and with the graph alone no shell",
        "it reads no AGENTS.md and runs no hooks",
        "tool deferral is left as it is",
    )

    def prepare(self, scratch: Path, checkout: Checkout) -> None:
        self.path = codex_copy.outside(checkout, self.path)
        super().prepare(scratch, checkout)

    def adopt_login(self) -> None:
        directory = Path(self.user_variables.get("CODEX_HOME") or self.home / ".codex")
        config = read_config(directory / "config.toml")
        self.model = self.model or config.get("model")
        self.options = {key: config[key] for key in _OF_THE_MODEL if key in config}
        self._config = self.options | {key: config[key] for key in _OF_THE_LOGIN if key in config}
        self.login.link("codex/auth.json", directory / "auth.json")
        self.endpoint = config.get("openai_base_url")
        name = config.get("model_provider", "openai")
        if provider := config.get("model_providers", {}).get(name):
            self._use_provider(name, dict(provider))
        if provider and (variable := provider.get("env_key")):
            self.credential = f"the key in {variable}"
        elif (provider or {}).get("requires_openai_auth", name == "openai"):
            self._use_openai_login(directory / "auth.json", config, own_provider=bool(provider))
        else:
            self.credential = f"the login in Codex's settings for the provider {name}"

    def _use_openai_login(self, stored: Path, config: dict[str, Any], *, own_provider: bool) -> None:
        variables, login = self.environment, read_settings(stored)
        if "CODEX_ACCESS_TOKEN" in variables and not variables.get("CODEX_API_KEY"):
            self.credential = "the token in CODEX_ACCESS_TOKEN"
        elif _is_a_subscription(login):
            # `codex exec` would prefer this key, though the user's own Codex ignores it.
            variables.pop("CODEX_API_KEY", None)
            self.credential = "the ChatGPT subscription that Codex is logged in to"
            self.login.renewal = Renewal(stored, _expiry)
        elif stored.is_file() or own_provider:
            exported = variables.get("CODEX_API_KEY")
            self.credential = "the key in CODEX_API_KEY" if exported else "the key that Codex has stored"
        else:
            self._use_exported_key(config)

    def _use_exported_key(self, config: dict[str, Any]) -> None:
        variables = self.environment
        name = "CODEX_API_KEY" if variables.get("CODEX_API_KEY") else "OPENAI_API_KEY"
        if name == "OPENAI_API_KEY" and config.get("cli_auth_credentials_store") in ("keyring", "auto"):
            raise InputError(
                "Codex keeps its login in the keychain, which a session cannot use. Run `codex login` with "
                'cli_auth_credentials_store = "file", or set CODEX_API_KEY to pay with a key.'
            )
        if not variables.get(name):
            raise self.no_login()
        variables["CODEX_API_KEY"] = variables[name]
        self.credential = f"the key in {name}"
        # Only a key from the environment may go to an address from the environment.
        if url := variables.get("OPENAI_BASE_URL"):
            self._use_provider("gateway", {"name": "gateway", "base_url": url, "env_key": "CODEX_API_KEY"})

    def _use_provider(self, name: str, provider: dict[str, Any]) -> None:
        """Its keys move to the environment, since the session's settings are a file."""
        if token := provider.pop("experimental_bearer_token", None):
            provider["env_key"] = "CBM_SAVINGS_TOKEN"
            self.environment["CBM_SAVINGS_TOKEN"] = token
        for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
            variable = f"CBM_SAVINGS_{number}_SECRET"
            provider["env_http_headers"] = {header: variable} | provider.get("env_http_headers", {})
            self.environment[variable] = value
        for variable in provider.get("env_http_headers", {}).values():
            self.login.note_secret(self.environment.get(variable, ""))
        # Codex takes these only from a file or from its command line, which other users can read.
        for parameter, value in provider.get("query_params", {}).items():
            if "version" not in parameter.lower():
                self.login.note_secret(value)
        self.login.note_secrets(provider.get("base_url", ""))
        if key_name := provider.get("env_key"):
            if not (key := (self.user_variables | self.environment).get(key_name)):
                raise InputError(f"Codex's provider {name} needs {key_name}, which is not set.")
            self.environment[key_name] = key
            self.login.secrets.add(key)
        if "base_url" in provider and "name" in provider:
            provider |= {
                "request_max_retries": self.budget.retries,
                "stream_max_retries": self.budget.retries,
            }
        self._config |= {"model_provider": name, "model_providers": {name: provider}}
        self.endpoint = provider.get("base_url")

    def private_home(self, place: Path) -> dict[str, str]:
        (place / "codex").mkdir(exist_ok=True)
        checkouts = [root.name for root in self.checkout.roots if root.parent == self.home.resolve()]
        mirror(self.home, place / "home", hide=(".agents", ".codex", *checkouts))
        return {"HOME": str(place / "home"), "CODEX_HOME": str(place / "codex")}

    def check(self, run: Callable[..., subprocess.CompletedProcess[str]]) -> None:
        # With a broken sandbox every command fails, and the baseline would answer blind.
        said = run("sandbox", "--", "true").stderr
        if self.tools.broken and self.tools.broken.search(said):
            raise InputError(f"Codex's sandbox does not work on this machine: {said.strip()[-500:]}")

    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        config = {
            **_ISOLATION,
            "model_instructions_file": str(place / "system.md"),
            "features": dict.fromkeys(_FEATURES_OFF, False) | {"shell_tool": session.has_file_tools},
        }
        if server:
            config["mcp_servers"] = {
                SERVER: {
                    "command": server[0],
                    "args": server[1:],
                    "required": True,
                    "default_tools_approval_mode": "approve",
                    "tool_timeout_sec": self.budget.request_timeout,
                }
            }
        return self.launch_with(config, place)

    def launch_with(self, settings: dict[str, Any], place: Path, *options: str) -> Launch:
        """It adds the login, and the shell's environment, which has no key."""
        # Codex itself has aliases of the checkout's programs, but those would say where they are.
        programs = self.checkout.left_out_of(self.user_variables.get("PATH", "")) or os.defpath
        shell = self.kept_apart(place) | {"HOME": str(place / "tmp"), "PATH": programs}
        config = {**self._config, **settings, "shell_environment_policy": {"inherit": "core", "set": shell}}
        for name, provider in self._config.get("model_providers", {}).items():
            if "command" in (auth := provider.get("auth", {})):
                script = self.login.overheard('"$0" "$@"', place)
                wrapped = {"command": "sh", "args": ["-c", script, auth["command"], *auth.get("args", [])]}
                config["model_providers"] = {name: provider | {"auth": auth | wrapped}}
        (place / "codex" / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
        return Launch(
            ["exec", "--json", "--ignore-rules", *options, *(("--model", self.model) if self.model else ())],
            {"CODEX_ROLLOUT_TRACE_ROOT": str(place / "trace"), "RUST_LOG": _LOGGED},
            side_logs=("codex/sessions/*/*/*/rollout-*.jsonl", "trace/*/trace.jsonl"),
        )

    def resuming(self, session_id: str) -> Sequence[str]:
        return ("resume", session_id, "-")

    def complete(self, log: Log, place: Path) -> None:
        assert isinstance(log, Reader)
        if any(turn.calls for turn in log.turns):
            log.fill_in_commands(place / "trace")


def _is_a_subscription(login: dict[str, Any]) -> bool:
    mode = login.get("auth_mode") or ("apikey" if login.get("OPENAI_API_KEY") else "chatgpt")
    return mode != "apikey" and bool(login.get("tokens"))


def _expiry(login: dict[str, Any]) -> float:
    """The access token says when it expires. Failing that, Codex refreshes it after eight days."""
    with suppress(LookupError, ValueError):
        claims = login["tokens"]["access_token"].split(".")[1]
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
    if refreshed := login.get("last_refresh"):
        return (datetime.fromisoformat(refreshed) + timedelta(days=8)).timestamp()
    return math.inf


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = tomllib.loads(read_text(path, str(path))) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    profile: dict[str, Any] = config.get("profiles", {}).get(config.get("profile"), {})
    return config | profile
