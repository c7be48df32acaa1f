"""The capture of a client's first request."""

import os
import re
import sys
from pathlib import Path

import pytest

from pytest_cbm_savings.agents.clients import first_request

from support.model_server import Say
from support.real_clients import KEY, MODELS, StockUser, User
from support.repository import RIGHT, fingerprint

PROGRAMS = os.environ.get("CBM_CLIENTS")
# It sends a side request and then the question, and writes down what it was given for that.
SCRIPTED = f"""\
#!{sys.executable}
import json, os, sys, urllib.request
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parents[2] / "support")!r})
import scripted_client

def act(client):
    if client.graph and Path(sys.argv[0]).with_name("broken").exists():
        sys.exit("no graph today")
    seen = dict(os.environ) | {{"files": [p.name for p in Path.home().rglob("*")]}}
    Path(sys.argv[0]).with_name("seen").write_text(json.dumps(seen))
    question = {{"model": "m", "messages": [{{"role": "user", "content": "What does this repository do?"}}]}}
    for body in (question | {{"system": "word " * (194 if client.graph else 94)}}, question):
        urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode())
    return "Ready."

scripted_client.main(act, lambda client: None)
"""


@pytest.fixture
def scripted(project, model, monkeypatch):
    (path := project.outside / "bin" / "claude").parent.mkdir()
    path.write_text(SCRIPTED)
    path.chmod(0o755)
    User("claude-code", "m", project.outside / "home", model.url).move_in(monkeypatch, str(path.parent))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"x-gateway: {KEY}")
    return path.with_name("seen")


def test_only_what_the_model_is_shown_counts():
    body = {
        "model": "m",
        "metadata": {"user_id": "u"},
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "read"}, {"name": "later", "defer_loading": True}],
        "input": [{"tools": [{"name": "exec"}]}, {"role": "user", "content": "Why?"}],
    }
    texts = ["Be brief.", '{"name":"read"}', '{"name":"exec"}', "Why?"]
    assert list(first_request.shown_to_the_model(body)) == texts


def test_the_capture_has_nothing_of_the_login_and_reaches_no_endpoint(scripted, model, command):
    done = command("doctor", "--agent=claude-code")
    assert "has 100 tokens in the baseline. In graph it has 200: +100 (+100%)." in done.text
    assert "Counted with the tokenizer words.json" in done.text
    for of_the_user in (KEY, f'"{model.url}"', ".credentials.json", os.environ["HOME"]):
        assert of_the_user not in scripted.read_text()
    assert (done.status, model.requests) == (0, [])


def test_a_client_that_fails_only_with_the_graph_is_a_fault(scripted, command):
    scripted.with_name("broken").touch()
    done = command("doctor", "--agent=claude-code")
    assert (done.status, "FAULT request" in done.text, "no graph today" in done.text) == (1, True, True)


def test_under_managed_settings_the_client_is_not_started(scripted, project, command, monkeypatch):
    (managed := project.outside / "managed-settings.json").write_text("{}")
    monkeypatch.setitem(first_request.MANAGED_SETTINGS, "claude-code", (str(managed),))
    done = command("doctor", "--agent=claude-code")
    assert "could send it to a real endpoint" in done.text
    assert (done.status, "only a floor" in done.text, scripted.exists()) == (0, True, False)


@pytest.mark.skipif(not PROGRAMS, reason="set CBM_CLIENTS to the directory of the real clients")
@pytest.mark.parametrize(
    ("name", "profile"),
    [*((name, "method") for name in MODELS), ("claude-code", "installed"), ("codex", "installed")],
)
def test_a_real_client_is_captured_as_a_run_would_start_it(
    name, profile, project, model, command, monkeypatch, request
):
    options = [f"--cbm-agent={name}:{MODELS[name]}", f"--cbm-profile={profile}"]
    user = User(name, MODELS[name], project.outside / "home", model.url)
    if profile == "installed":
        options.append(request.getfixturevalue("real_cbm"))
        user = StockUser(name, MODELS[name], user.home, model.url)
        user.cbm = os.environ["CBM_BINARY"]
    user.move_in(monkeypatch, PROGRAMS)
    project.ask(1)
    before = fingerprint(user.home)
    done = command("doctor", *options)
    assert (done.status, model.requests) == (0, []), done.output
    assert fingerprint(user.home) == before
    shown = re.search(r"has ([\d,]+) tokens in the baseline. In graph it has ([\d,]+)", done.text)
    assert shown, done.output
    model.script = lambda _: Say(RIGHT)
    project.run(*options).counts(passed=1)
    for condition, count in zip(("baseline", "graph"), shown.groups(), strict=True):
        body = next(sent.body for sent in model.requests if sent.condition == condition)
        words = re.findall(r"\w+|[^\w\s]+", " ".join(first_request.shown_to_the_model(body)))
        # The questions differ by four words, and the paths by a few more.
        assert int(count.replace(",", "")) == pytest.approx(len(words), rel=0.02)
