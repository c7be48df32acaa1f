"""A client's sessions through the plugin, with a scripted program in the place of Claude Code."""

import json
import os
import signal
import sys
from textwrap import dedent, indent

import psutil
import pytest

from pytest_cbm_savings.agents.clients.launchers.login import Login

from support.project import BAR, ROOT, wait_until
from support.repository import RIGHT, write

AGENT, ONE = "--cbm-agent=claude-code", "-kcallers"
# A child that leaves the client's process group, ignores polite signals, and writes down who it is.
STUBBORN = """
    code = "import os, signal, time; signal.signal(2, 1); print(os.getpid(), flush=True); time.sleep(99)"
    out = open(OUTSIDE / "child", "w")
    subprocess.Popen([sys.executable, "-c", code], stdout=out, start_new_session=True)
    while not (OUTSIDE / "child").read_text():
        time.sleep(0.01)
    """
STILL_WRITING = """
    while not client.graph:
        emit("stream_event", event={"type": "content_block_delta"})
        time.sleep(0.1)
    """


@pytest.fixture
def programs(project, monkeypatch):
    directory = project.outside / "bin"
    directory.mkdir()
    (directory / "git").symlink_to(next(p for d in os.get_exec_path() if os.path.exists(p := f"{d}/git")))
    monkeypatch.setenv("PATH", str(directory))
    monkeypatch.setenv("HOME", str(project.outside / "home"))

    def install(name, code):
        (directory / name).write_text(f"#!{sys.executable}\n{code}")
        (directory / name).chmod(0o755)

    return install


@pytest.fixture
def claude(project, programs):
    def install(*parts, adjust="pass"):
        body = "\n".join(indent(dedent(part), "    ") for part in parts)
        programs(
            "claude",
            f"""\
import json, os, signal, subprocess, sys, time
from pathlib import Path
sys.path.insert(0, {str(ROOT / "tests" / "support")!r})
from scripted_client import emit, main
OUTSIDE = Path({str(project.outside)!r})

def adjust(client):
    {adjust}

def act(client):
{body}
    if client.graph:
        assert "quote" in client.query()
    else:
        for name in ("cart", "prices"):
            client.call("Read", {{"file_path": f"shop/{{name}}.py"}})
    return {RIGHT!r}

main(act, adjust)
""",
        )

    return install


def exclusion(run):
    run.counts(errors=1, deselected=1)
    assert not run.rows()
    return run.summary["excluded"][0]["reason"]


def child_has_ended(project):
    pid = int((project.outside / "child").read_text())
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_both_windows_are_counted_and_priced(project, claude):
    claude()
    run = project.run(AGENT, ONE, "--cbm-orientation=Look.", BAR, "--cbm-gate=min-cost-reduction=30")
    run.counts(passed=3, deselected=1)
    assert (run.used("graph"), run.used("graph", "answering")) == ((4000, 40, 2), (2000, 20, 1))
    assert (run.used("baseline"), run.used("baseline", "answering")) == ((6000, 60, 4), (3000, 30, 2))
    window = run.summary["windows"]["full_session"]
    assert (window["cost"]["baseline"], window["cost"]["graph"]) == (1.5, 1.0)
    assert window["uncached_cost"]["graph"] == pytest.approx((4000 * 3 + 40 * 15) / 1e6)
    assert "min-cost-reduction = 30 (cost as billed): measured 33.33" in run.text
    assert "answered by claude-sonnet-4-6. Client: Claude Code 9.8.7." in run.text
    assert [tool["name"] for tool in run.manifest["baseline"]["tools"]] == [
        "Glob",
        "Grep",
        "Read",
    ]


def test_the_users_own_price_beats_the_clients_figure(project, claude):
    claude()
    project.configure("prices.claude-sonnet-4-6 = {input = 10, cache-read = 1, output = 100}")
    window = project.run(AGENT, ONE).summary["windows"]["full_session"]
    assert window["cost"]["graph"] == pytest.approx((200 * 10 + 1800 * 1 + 20 * 100) / 1e6)


@pytest.mark.slow
def test_clients_run_under_xdist(project, claude):
    claude()
    run = project.run_in_subprocess(AGENT, "-n2")
    run.counts(passed=2)
    assert run.used("graph") == (4000, 40, 2)


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        ("client.graph and client.call('Read', {'file_path': 'shop/cart.py'})", "graph session used Read"),
        ("client.graph or client.call('mcp__cbm__search_graph', {})", "baseline session called CBM"),
        ("client.graph or client.call('Grep', {'path': str(OUTSIDE)})", "outside its worktree"),
        ("client.call('WebFetch', {})", "used WebFetch, which is not one of its tools"),
    ],
)
def test_contamination_excludes_the_pair_and_keeps_its_usage(project, claude, act, reason):
    claude(act)
    run = project.run(AGENT, ONE)
    assert exclusion(run).startswith("breach of isolation: contaminated")
    assert reason in run.text
    assert run.summary["excluded"][0]["tokens"] >= 3030


def test_a_session_that_ran_out_is_audited_too(project, claude):
    project.configure("max-turns = 3")
    claude("for _ in range(9): client.call('WebFetch', {}); time.sleep(0.2)")
    assert "contaminated" in exclusion(project.run(AGENT, ONE))


def test_a_refused_attempt_is_only_counted(project, claude):
    claude("""
        for name in ("Read", "Bash", "mcp__cbm__search_graph"):
            client.call(name, {"file_path": "/etc/passwd"}, "no", error=True, call_ended="target_unavailable")
        """)
    run = project.run(AGENT, ONE)
    run.counts(passed=1, deselected=1)
    assert (run.used("graph")[2], run.used("baseline")[2]) == (4, 5)
    assert run.summary["pairs"][0]["graph"]["graph_calls"] == 1


@pytest.mark.parametrize(
    ("adjust", "reason"),
    [
        (
            "client.servers = [{'name': 'cbm', 'status': 'pending'}] * client.graph",
            "dead server: Claude Code",
        ),
        ("client.tools = client.tools[client.graph :]", "does not offer mcp__cbm__search_graph"),
        ("client.tools = client.tools[not client.graph :]", "does not offer Glob"),
        ("client.servers.append({'name': 'mine'})", "has other MCP servers: mine"),
    ],
)
def test_a_session_without_its_own_tools_is_stopped(project, claude, adjust, reason):
    claude(adjust=adjust)
    assert reason in exclusion(project.run(AGENT, ONE))


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        ("client.reply(); sys.exit('it broke')", "output of Claude Code 9.8.7 is cut short; it exited with"),
        ('print(\'{"type": "resu\', flush=True); sys.exit()', "line from Claude Code 9.8.7 is cut short"),
        ("client.finish('', model_usage_since_last_result={'m': {}})", "9.8.7 has an unknown shape"),
        ("client.finish('401 no', is_error=True); sys.exit(1)", "401 no Run `claude auth login`"),
        ("client.graph and client.query(shown=False)", "shows 1 calls to the graph, but made 2"),
        (
            "if client.graph: client.call('mcp__cbm__trace_path', {}, error=True, call_ended=1); "
            "return RIGHT",
            "refused every call to the graph",
        ),
    ],
)
def test_output_that_cannot_be_trusted_is_an_error(project, claude, act, reason):
    claude(act.replace("RIGHT", repr(RIGHT)))
    assert reason in exclusion(project.run(AGENT, ONE))


def test_a_cbm_that_dies_excludes_the_pair(project, claude):
    claude()
    cbm = project.faulty_cbm("def trace_path(self, *_):\n    os._exit(1)")
    assert exclusion(project.run(AGENT, ONE, cbm)).startswith("dead server")


@pytest.mark.parametrize("setting", ["request-timeout = 2", "session-timeout = 2"])
def test_a_hung_client_is_an_error_and_all_that_it_started_ends(project, claude, setting):
    project.configure(setting)
    claude(STUBBORN, "signal.signal(2, 1); time.sleep(99)")
    assert "Claude Code 9.8.7 hung" in exclusion(project.run(AGENT, ONE))
    assert child_has_ended(project)


def test_a_child_that_outlives_its_client_ends_too(project, claude):
    claude(STUBBORN)
    project.run(AGENT, ONE).counts(passed=1, deselected=1)
    assert child_has_ended(project)


@pytest.mark.parametrize(
    ("setting", "outcome"),
    [
        ("session-timeout = 3", "timed_out"),
        ("max-turns = 2", "budget_spent"),
        ("max-tokens = 3000", "budget_spent"),
    ],
)
def test_a_session_that_runs_out_scores_nothing_and_its_tokens_count(project, claude, setting, outcome):
    project.configure(setting)
    claude("if not client.graph: [client.call('Glob', {}) for _ in range(3)]", STILL_WRITING)
    run = project.run(AGENT, ONE)
    run.counts(passed=1, deselected=1)
    assert run.summary["quality"]["baseline"]["unanswered"] == {outcome: 1}
    assert run.used("baseline") == (3000, 30, 3)


def test_a_request_that_stalls_past_the_sessions_end_is_no_time_out(project, claude):
    project.configure("session-timeout = 2\nrequest-timeout = 3")
    claude("client.call('Glob', {}, error=True); time.sleep(99)")
    assert exclusion(project.run(AGENT, ONE)).startswith("API failure: Claude Code 9.8.7 hung")


def test_a_usage_limit_stops_the_run_with_its_reset_time(project, claude):
    claude(
        """client.finish("You've hit your weekly limit · resets Jan 9, 8pm (UTC)", is_error=True); exit(1)"""
    )
    run = project.run(AGENT, "--cbm-jobs=1")
    assert "because the account reached a usage limit, which resets at Jan 9, 8pm (UTC)" in run.text
    assert "auth login" not in run.text
    assert len(run.rows("usage_excluded.csv")) == 1


def test_a_word_that_is_also_an_exported_secret_stays_in_the_answer(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    login = Login(secrets={"postgres", "stored-0123456789"})
    assert login.redact("postgres stored-0123456789") == "postgres [redacted]"


def test_an_outage_is_not_scored_as_a_time_out(project, claude):
    project.configure("session-timeout = 1.5\nrequest-timeout = 2.5")
    claude(
        "client.reply()", "while True: emit('system', subtype='api_retry', error_status=529); time.sleep(0.2)"
    )
    assert exclusion(project.run(AGENT, ONE)).startswith("API failure")


def test_a_client_that_is_slow_to_stop_does_not_turn_an_outage_into_a_time_out(project, claude):
    project.configure("session-timeout = 2\nrequest-timeout = 2.5")
    claude(
        "signal.signal(signal.SIGINT, signal.SIG_IGN)",
        "client.reply()",
        "while True: emit('system', subtype='api_retry', error_status=529); time.sleep(0.2)",
    )
    assert exclusion(project.run(AGENT, ONE)).startswith("API failure")


def test_ctrl_c_ends_the_tree_and_keeps_the_usage(project, claude):
    claude("client.reply()", STUBBORN, "time.sleep(99)")
    process, run = project.start(AGENT, ONE)
    wait_until(lambda: (project.outside / "child").exists() and (project.outside / "child").read_text())
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=30)
    assert child_has_ended(project)
    assert [row["total_tokens"] for row in run.rows("usage_excluded.csv")] == ["1010"]


def test_only_the_login_is_inherited_and_it_reaches_no_file(project, claude, monkeypatch):
    token, key = "oauth-0123456789abcdefgh", "key-0123456789abcdefghij"
    settings = {"model": "opus", "env": {"ANTHROPIC_AUTH_TOKEN": key, "CLAUDE_CODE_SIMPLE": "1"}}
    login = {"settings.json": json.dumps(settings), ".credentials.json": json.dumps({"accessToken": token})}
    write(project.outside / "home" / ".claude", login)
    for name in ("CLAUDE_CODE_SSE_PORT", "CBM_CACHE_DIR"):
        monkeypatch.setenv(name, "/theirs")
    claude(f"""
        assert "CLAUDE_CODE_SIMPLE" not in os.environ and "/theirs" not in os.environ.values()
        assert os.environ["ANTHROPIC_AUTH_TOKEN"] == {key!r} and "--model opus" in " ".join(sys.argv)
        print({token!r}, file=sys.stderr)
        return {key + token!r}
        """)
    run = project.run(AGENT, ONE)
    run.counts(passed=1, deselected=1)
    stored = "".join(path.read_text() for path in run.directory.rglob("*") if path.is_file())
    assert "[redacted][redacted]" in stored
    assert token not in stored
    assert key not in stored


@pytest.mark.parametrize("name", ["claude-code", "codex", "opencode", "gemini"])
def test_a_missing_client_is_refused(project, programs, name):
    project.run(f"--cbm-agent={name}").assert_refused("is not installed", "npm install --global")


@pytest.mark.parametrize(
    ("agent", "program", "home", "phrase"),
    [
        ("claude-code", "print('1.0 \"loggedIn\": false')", {}, "not logged in. Run `claude auth login`"),
        ("claude-code", "exit('no libc')", {}, "gave no version (status 1): no libc"),
        ("claude-code", "", {".claude/settings.json": "{"}, "settings.json cannot be read"),
        ("claude-code", "", {".claude/settings.json": "{env: 3}"}, "own settings have an unknown shape"),
        ("codex", "", {}, "Codex is not logged in"),
        (
            "codex",
            "print(1.0); __import__('sys').stderr.write('bwrap: no')",
            {".codex/auth.json": "{}"},
            "sandbox",
        ),
        ("gemini", "", {}, "Gemini CLI is not logged in"),
        ("opencode", "", {}, "opencode has no default model"),
        ("opencode:sonnet", "", {}, "PROVIDER/MODEL"),
    ],
)
def test_a_client_that_cannot_work_is_refused(project, programs, monkeypatch, agent, program, home, phrase):
    for name in [
        name for name in os.environ if name.startswith(("CODEX", "GEMINI", "OPENCODE", "XDG", "CLAUDE"))
    ]:
        monkeypatch.delenv(name)
    programs(agent.partition(":")[0].removesuffix("-code"), program)
    write(project.outside / "home", home)
    project.run(f"--cbm-agent={agent}").assert_refused(phrase)


def test_a_setting_that_a_client_cannot_keep_is_refused(project, claude):
    claude()
    project.configure("request-options = {temperature = 0}")
    project.run(AGENT).assert_refused("pyproject.toml:4: Claude Code cannot be held to request-options")


def test_a_client_that_never_fetches_the_graphs_tools_is_a_dead_server(project, programs):
    counts = {"input": 9, "output": 1, "reasoning": 0, "cache": {"read": 0, "write": 0}}
    step = {"type": "step_finish", "sessionID": "s", "part": {"reason": "stop", "tokens": counts, "cost": 0}}
    programs("opencode", f"import sys\nprint(1.5 if '--version' in sys.argv else {json.dumps(step)!r})")
    project.commit({"AGENTS.md": "x", "shop/AGENTS.md": "x"})
    run = project.run("--cbm-agent=opencode:a/b", ONE)
    assert exclusion(run) == "dead server: opencode 1.5 went on without fetching the graph's tools"
    assert run.manifest["withheld"] == ["AGENTS.md", "questions.cbm.yaml", "shop/AGENTS.md"]


def test_a_client_in_the_checkout_runs_and_is_not_told_where_that_is(project, claude, monkeypatch):
    claude('(OUTSIDE / f"told-{client.graph}").write_text(json.dumps([dict(os.environ), sys.argv[1:]]))')
    own = project.path / ".venv/bin"
    own.mkdir(parents=True)
    (own / "python").symlink_to(sys.executable)
    cbm = project.faulty_cbm("pass")
    code = (project.outside / "bin/claude").read_text().partition("\n")[2]
    (project.outside / "bin/claude").rename(own / "claude").write_text(f"#!/usr/bin/env python\n{code}")
    monkeypatch.setattr(sys, "executable", str(own / "python"))
    monkeypatch.setenv("PATH", str(own), prepend=os.pathsep)
    for name in ("OLDPWD", "_", "VIRTUAL_ENV", "GITHUB_WORKSPACE", "INIT_CWD", "NODE_PATH"):
        monkeypatch.setenv(name, str(project.path))
    project.run(AGENT, ONE, cbm).counts(passed=1, deselected=1)
    told = "".join((project.outside / f"told-{graph}").read_text() for graph in (True, False))
    assert "relay.py" in told
    assert str(project.path) not in told
    assert str(ROOT / "pytest_cbm_savings") not in told
