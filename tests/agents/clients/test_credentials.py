"""Which credential pays, and that only one session at a time can refresh it."""

import asyncio
import base64
import json
import os
import time
from types import SimpleNamespace

import pytest

from pytest_cbm_savings.agents.clients import client_class
from pytest_cbm_savings.agents.clients.checkout import Checkout
from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.settings import Budget

from support.repository import write

KEY = "sk-exported-0123456789abcdefghij"
PROGRAM = """#!/bin/sh
if [ -n "$ANTHROPIC_API_KEY" ]; then echo '1.0 "authMethod": "api_key"'
elif [ -f "$HOME/.claude/.credentials.json" ]; then echo '1.0 "authMethod": "claude.ai"'
else echo '1.0 "loggedIn": false'; fi
"""
CLAUDE, CODEX, OPENCODE = ".claude/.credentials.json", ".codex/auth.json", ".local/share/opencode/auth.json"


def subscription(path, expires=4102444800):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode().rstrip("=")
    logins = {
        CLAUDE: {"claudeAiOauth": {"expiresAt": 1000 * expires}},
        CODEX: {"tokens": {"access_token": f"head.{claims}.signature"}},
        OPENCODE: {"openai": {"type": "oauth", "expires": 1000 * expires}},
    }
    return {path: json.dumps(logins[path])}


def state(answer):
    return {".claude.json": json.dumps({"customApiKeyResponses": {answer: [KEY[-20:]]}})}


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    def prepare(name, files, variables):
        launcher = client_class(name)
        write(tmp_path / "home", files)
        write(tmp_path / "bin", {launcher.executable: PROGRAM})
        (tmp_path / "bin" / launcher.executable).chmod(0o755)
        for variable in list(os.environ):
            monkeypatch.delenv(variable)
        for variable, value in {"HOME": tmp_path / "home", "PATH": tmp_path / "bin", **variables}.items():
            monkeypatch.setenv(variable, str(value))
        client = launcher("openai/model", SimpleNamespace(budget=Budget(), request_options={}))
        client.prepare(tmp_path, Checkout([], tmp_path))
        return client

    return prepare


@pytest.mark.parametrize(
    ("files", "more", "pays", "key"),
    [
        ({}, {}, "the key in ANTHROPIC_API_KEY", KEY),
        (subscription(CLAUDE), {}, "the subscription", None),
        (subscription(CLAUDE) | state("rejected"), {}, "the subscription", None),
        (subscription(CLAUDE) | state("approved"), {}, "the key in ANTHROPIC_API_KEY", KEY),
        (subscription(CLAUDE) | {".claude.json": '{"primaryApiKey": "old"}'}, {}, "the subscription", None),
        (subscription(CLAUDE), {"ANTHROPIC_BASE_URL": "https://gateway.test"}, "the key in", KEY),
        ({".claude/settings.json": '{"apiKeyHelper": "true"}'}, {}, "the key from", None),
        ({}, {"CLAUDE_CODE_USE_BEDROCK": "1"}, "the cloud account", KEY),
    ],
)
def test_claude_pays_as_the_users_own_would(prepared, files, more, pays, key):
    client = prepared("claude-code", files, {"ANTHROPIC_API_KEY": KEY, **more})
    assert client.credential.startswith(pays)
    assert client.environment.get("ANTHROPIC_API_KEY") == key


@pytest.mark.parametrize(
    ("name", "files", "variable", "pays"),
    [
        ("codex", subscription(CODEX), "CODEX_API_KEY", "the ChatGPT subscription"),
        ("codex", subscription(CODEX), "OPENAI_API_KEY", "the ChatGPT subscription"),
        ("codex", {CODEX: '{"OPENAI_API_KEY": "k"}'}, "OPENAI_API_KEY", "the key that Codex has stored"),
        ("codex", {}, "OPENAI_API_KEY", "the key in OPENAI_API_KEY"),
        ("opencode", subscription(OPENCODE), "OPENAI_API_KEY", "the openai subscription"),
        ("opencode", {}, "OPENAI_API_KEY", "the key in OPENAI_API_KEY"),
        ("gemini", {}, "GEMINI_API_KEY", "the key in GEMINI_API_KEY"),
        (
            "gemini",
            {".gemini/settings.json": '{security: {auth: {selectedType: "oauth-personal"}}}'},
            "GEMINI_API_KEY",
            "the Google account",
        ),
    ],
)
def test_the_other_clients_say_what_pays(prepared, name, files, variable, pays):
    client = prepared(name, files, {variable: KEY})
    assert client.credential.startswith(pays)
    assert ("CODEX_API_KEY" in client.environment) == (name == "codex" and not files)


@pytest.mark.parametrize(
    ("name", "files", "phrase"),
    [
        ("claude-code", state("rejected"), "was told not to use the key"),
        ("codex", {".codex/config.toml": 'cli_auth_credentials_store = "keyring"'}, "in the keychain"),
    ],
)
def test_a_key_that_the_users_own_client_would_not_use_is_never_billed(prepared, name, files, phrase):
    with pytest.raises(InputError, match=phrase):
        prepared(name, files, {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY})


@pytest.mark.parametrize(
    ("name", "path"), [("claude-code", CLAUDE), ("codex", CODEX), ("opencode", OPENCODE)]
)
@pytest.mark.parametrize("seconds_left", [-60, 60])
def test_one_session_refreshes_the_token_and_then_all_run_together(
    prepared, tmp_path, name, path, seconds_left
):
    renewal = prepared(name, subscription(path, int(time.time()) + seconds_left), {}).login.renewal
    refreshes, given_back = [], []
    session = SimpleNamespace(budget=Budget(), extend_deadline=given_back.append)

    async def run(together):
        async with renewal.one_at_a_time(session):
            if renewal.due_within(0):
                await asyncio.sleep(0.01)
                refreshes.append(1)
                write(tmp_path / "home", subscription(path))
            await asyncio.wait_for(together.wait(), 30)

    async def three():
        together = asyncio.Barrier(3)
        await asyncio.gather(*(run(together) for _ in range(3)))

    asyncio.run(three())
    assert len(refreshes) == 1
    assert len(given_back) >= 2
