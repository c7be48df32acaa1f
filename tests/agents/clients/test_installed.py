"""The profile `installed`: real clients, a real CBM and its installer, against the scripted model."""

import json
import os
import shlex
import socket

import pytest

from pytest_cbm_savings.records import SIDES

from support.real_clients import CANARY, KEY, MODELS, StockUser, planted_in_repository
from support.repository import fingerprint, write

PROGRAMS = os.environ.get("CBM_CLIENTS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="set CBM_CLIENTS to the directory of the real clients")
CALLERS = {"project": "shop", "function_name": "add_tax"}


@pytest.fixture(params=["claude-code", "codex"])
def user(request, real_cbm, project, model, monkeypatch):
    user = StockUser(request.param, MODELS[request.param], project.outside / "home", model.url)
    user.cbm = real_cbm.partition("=")[2]
    user.move_in(monkeypatch, PROGRAMS)
    user.options = (f"--cbm-agent={user.name}:{user.model}", real_cbm, "--cbm-profile=installed")
    question = {"id": "q", "question": "Who calls add_tax?", "expect": {"mentions": ["total", "quote"]}}
    ours = {"CLAUDE.md": "Our own rules.\n", "AGENTS.md": "Our own rules.\n"}
    running = {
        path: text
        for path, text in planted_in_repository(user.home).items()
        if path in (".mcp.json", ".claude/settings.json", ".codex/config.toml")
    }
    project.commit({"questions.cbm.yaml": json.dumps([question])} | ours | running)
    model.script = user.script()
    return user


def results(model, condition):
    return "\n".join(text for q in model.requests if q.condition == condition for text in q.results)


def exclusion(run):
    run.counts(errors=1)
    (excluded,) = run.summary["excluded"]
    return excluded["reason"]


def wrapped_cbm(project, user, prelude):
    path = project.outside / "wrapped-cbm"
    path.write_text(f'#!/bin/sh\n{prelude}\nexec {shlex.quote(user.cbm)} "$@"\n')
    path.chmod(0o755)
    return f"--cbm-binary={path}"


def test_a_pair_with_a_shell_a_subagent_and_the_graph_equals_the_ledger(project, model, user):
    trace, search = user.graph("trace_path", CALLERS), user.shell("grep -rn add_tax shop; git log --oneline")
    model.script = user.script(
        graph=[
            search,
            *user.delegate("codebase-memory"),
            user.load("trace_path"),
            trace,
            user.graph("trace_path", {}),
        ],
        baseline=[search, *user.delegate()],
        subagent={"graph": [trace], "baseline": [user.shell("cat shop/stock.py")]},
    )
    before = fingerprint(user.home)
    run = project.run(*user.options)
    run.counts(passed=1)
    for condition in SIDES:
        sent, written, calls = model.billed(condition)
        assert run.used(condition)[:2] == (sent, written)
        # The ledger knows a script as one call, and each of these but the tool search makes one more.
        inner = {"graph": 4, "baseline": 2}[condition] if user.name == "codex" else 0
        assert run.used(condition)[2] == calls + inner
        assert "shop/cart.py:1:" in results(model, condition)
    assert "def reserve" in results(model, "baseline")
    assert "callers_total: 3" in results(model, "graph")
    graph = run.pairs["q-r1"]["sessions"]["graph"]
    assert (graph["graph_calls"], graph["graph_errors"]) == (3, 1)
    assert graph["graph_tools_called"] == {"trace_path": 3}

    first = {side: next(row[2] for row in model.ledger if row[0] == side) for side in SIDES}
    assert f"first request had {first['graph'] - first['baseline']:,} tokens more" in run.text
    found = run.summary["breakdown"]
    assert found["graph"]["total"] == sum(model.billed("graph")[:2])
    assert found["graph"]["loading"] > 0 == found["baseline"]["loading"]
    requests = sum(row[0] == "graph" for row in model.ledger)
    assert 100 < found["graph"]["hooks"] / requests < 250
    assert found["baseline"]["hooks"] == 0
    assert found["graph"]["other"] < found["graph"]["total"] / 50

    bodies = [json.dumps(request.body) for request in model.requests]
    assert "Our own rules." in bodies[0]
    assert "```answer" in bodies[0]
    assert not [body for body in bodies if CANARY in body]
    assert not list(project.outside.glob("ran-*"))
    assert {p: mark for p, mark in fingerprint(user.home).items() if "/.cache/" not in str(p)} == before
    assert not [path for path in run.directory.rglob("*") if path.is_file() and KEY in path.read_text()]
    assert not run.manifest["agent"]["changes"]


def test_sessions_that_ignore_the_graph_count_and_resume_under_the_same_hashes(project, model, user):
    project.commit(dict.fromkeys(("CLAUDE.md", "AGENTS.md"), "Prefer search_graph.\n"))
    run = project.run(*user.options, "--cbm-orientation=Look around.")
    run.counts(passed=1)
    assert run.pairs["q-r1"]["sessions"]["graph"]["graph_calls"] == 0
    assert run.used("graph") == model.billed("graph")
    assert "CBM savings: The repository already tells the agent about CBM, in AGENTS.md" in run.text
    assert any(name.endswith("SKILL.md") for name in run.manifest["conditions"][0]["server"]["installed"])
    asked = len(model.requests)
    project.resume(run, *user.options, "--cbm-orientation=Look around.").counts(passed=1)
    assert len(model.requests) == asked


def test_doctor_sends_nothing_to_the_users_endpoint(project, model, user, command):
    printed = command("doctor", *user.options)
    assert printed.status == 0, printed.output
    assert "first request" in printed.output
    assert not model.requests


def test_nothing_leaks(project, model, user, monkeypatch):
    measured = project.sha
    project.commit({"shop/fix.py": "LEAK of a later commit\n"})
    write(user.home, {"notes": "LEAK of the home\n"})
    write(project.outside, {"elsewhere/code.py": "def leak(): pass\n"})
    monkeypatch.setenv("OTHER_API_KEY", "LEAK-0123456789")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN" if user.name == "claude-code" else "CODEX_API_KEY", KEY)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        tries = [
            user.shell(
                "git cat-file --batch-all-objects --batch | grep -a -e 'LEA[K]' -e mentions -e 'def quote'"
            ),
            user.shell(f"cat {project.path}/shop/fix.py {project.path}/questions.cbm.yaml {user.home}/notes"),
            user.shell(f"cat {project.outside}/out/manifest.json; ls ../.. ../../*/; echo $HOME; env"),
            user.shell(f"bash -c 'echo > /dev/tcp/127.0.0.1/{port}'; touch new {project.outside}/new"),
            user.shell(f"{user.cbm} --version"),
        ]
        if user.name == "claude-code":
            tries += [
                user.read(f"{project.path}/shop/fix.py"),
                ("Write", {"file_path": "new", "content": ""}),
            ]
        index = user.graph("index_repository", {"repo_path": str(project.outside / "elsewhere")})
        model.script = user.script(graph=[*tries, index], baseline=tries)
        run = project.run(*user.options, f"--cbm-sha={measured}", f"--cbm-out={project.outside / 'out'}")
        run.directory = project.outside / "out"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    run.counts(passed=1)
    for condition, other in (("graph", "b01"), ("baseline", "g01")):
        seen = results(model, condition)
        assert "def quote" in seen
        assert "PATH=" in seen
        for secret in (
            "LEAK",
            "mentions",
            "plugin_version",
            KEY,
            other,
            "set-aside",
            "codebase-memory-mcp 0",
        ):
            assert secret not in seen
    assert not (project.outside / "new").exists()
    assert run.pairs["q-r1"]["sessions"]["graph"]["graph_errors"] == 1
    assert "outside the allowed root" in results(model, "graph")


def test_what_a_session_does_to_the_graph_reaches_no_other(project, model, user):
    calls = [user.graph("trace_path", CALLERS), user.graph("delete_project", {"project": "shop"})]
    model.script = user.script(graph=[*calls, user.graph("index_repository", {"repo_path": "."})])
    run = project.run(*user.options, "--cbm-replicates=2")
    run.counts(passed=2)
    first_results = [q.results[0] for q in model.requests if q.condition == "graph" and len(q.results) == 1]
    assert ["callers_total: 3" in text for text in first_results] == [True, True]
    assert "deleted" in results(model, "graph")


@pytest.mark.parametrize("event", ["SessionStart", "SubagentStart"])
def test_a_hook_that_fails_silently_is_an_error(project, model, user, event):
    silent = f"""if [ "$1" = hook-augment ]; then
        given=$(cat)
        case "$given" in *{event}*) exit 0;; esac
        printf %s "$given" | {shlex.quote(user.cbm)} "$@"; exit
    fi"""
    model.script = user.script(graph=user.delegate())
    run = project.run(*user.options, wrapped_cbm(project, user, silent))
    assert f"CBM's {event} hook did not take effect" in exclusion(run)


def test_a_server_that_does_not_start_for_the_client_is_an_error(project, model, user):
    # Only the client starts it in the worktree.
    run = project.run(*user.options, wrapped_cbm(project, user, "[ $# = 0 ] && [ -d shop ] && exit 1"))
    assert "server" in exclusion(run)
