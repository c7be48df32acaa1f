"""A client as a user without any login would have it: in an empty home, with a model server on loopback."""

import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from ...errors import InputError
from ...records import AgentInfo
from .launchers.client import Client

_NO_KEY = "sk-no-key-0000000000000000000000"
_PROVIDER = "loopback"
# All other variables are left out, since any of them may hold a key or name an endpoint.
_INHERITED = re.compile(
    r"(?:PATH|(?:DY)?LD_LIBRARY_PATH|LANG|LC_\w+|TZ|SHELL|USER|LOGNAME"
    r"|CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS|ANTHROPIC_DEFAULT_\w+_MODEL)$"
)
# An administrator's settings, which rank above any that a session is given.
MANAGED_SETTINGS = {
    "claude-code": (
        "/etc/claude-code/managed-settings*",
        "/Library/Application Support/ClaudeCode/managed-settings*",
        "/Library/Managed Preferences/**/com.anthropic.claudecode.plist",
    ),
    "codex": ("/etc/codex/*.toml", "/Library/Managed Preferences/**/com.openai.codex.plist"),
    "gemini": ("/etc/gemini-cli/*.json", "/Library/Application Support/GeminiCli/*.json"),
    "opencode": (
        "/etc/opencode/opencode.json*",
        "/Library/Application Support/opencode/opencode.json*",
        "/Library/Managed Preferences/**/ai.opencode.managed.plist",
    ),
}


def send_to_loopback(client: Client, like: AgentInfo, url: str, home: Path) -> None:
    """Of the user's set-up, the client keeps only the model and its options. It must not be prepared yet."""
    for pattern in MANAGED_SETTINGS[client.name]:
        if managed := glob.glob(pattern, recursive=True):
            raise InputError(f"The managed settings in {managed[0]} could send it to a real endpoint.")
    variables = {name: value for name, value in client.user_variables.items() if _INHERITED.match(name)}
    # The server refuses to be a proxy, so what the client tries elsewhere goes nowhere.
    proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": "127.0.0.1"}
    variables |= proxies | {name.lower(): value for name, value in proxies.items()}
    client.model = like.model
    client.home = home
    client.user_variables = variables | {"HOME": str(home)} | _SET_UPS[client.name](client, like, url)
    client.environment = client.inheritable(client.user_variables)


def _claude_code(client: Client, like: AgentInfo, url: str) -> dict[str, str]:
    effort = like.request_options.get("effort")
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": _NO_KEY,
        # With the usual directory, the client would look in the keychain for the user's login.
        "CLAUDE_CONFIG_DIR": str(client.home / ".claude"),
        **({"CLAUDE_CODE_EFFORT_LEVEL": effort} if effort else {}),
    }


def _codex(client: Client, like: AgentInfo, url: str) -> dict[str, str]:
    provider = {"name": _PROVIDER, "base_url": f"{url}/v1", "env_key": "CODEX_API_KEY"}
    config = like.request_options | {"model_provider": _PROVIDER, "model_providers": {_PROVIDER: provider}}
    (client.home / ".codex").mkdir()
    (client.home / ".codex" / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
    return {"CODEX_API_KEY": _NO_KEY}


def _gemini(client: Client, like: AgentInfo, url: str) -> dict[str, str]:
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": _NO_KEY}


def _opencode(client: Client, like: AgentInfo, url: str) -> dict[str, str]:
    model = (like.model or "").partition("/")[2]
    client.model = f"{_PROVIDER}/{model}"
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": _NO_KEY},
        "models": {model: {}},
    }
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {_PROVIDER: provider}}),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
    }


_SET_UPS = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini, "opencode": _opencode}


def shown_to_the_model(part: object) -> Iterator[str]:
    """The texts in a request's body, of any of the four APIs, and each tool's definition as compact JSON."""
    if isinstance(part, list):
        for item in part:
            yield from shown_to_the_model(item)
    elif isinstance(part, dict):
        for key, value in part.items():
            if key == "tools":
                # The provider holds a deferred definition back until the model searches for it.
                loaded = (tool for tool in value or () if not tool.get("defer_loading"))
                yield from (json.dumps(tool, separators=(",", ":"), ensure_ascii=False) for tool in loaded)
            elif key in ("system", "instructions", "content", "text") and isinstance(value, str):
                yield value
            else:
                yield from shown_to_the_model(value)
