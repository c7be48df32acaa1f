"""The real clients against the scripted model. `make test-clients` installs them and runs this."""

import base64
import json
import os
import re
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_cbm_savings.records import SIDES

from support.model_server import Fail, Say
from support.project import ROOT, processes_under, wait_until
from support.real_clients import CANARY, KEY, MODELS, User, planted_in_repository
from support.repository import RIGHT, fingerprint, write

PROGRAMS = os.environ.get("CBM_CLIENTS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="set CBM_CLIENTS to the directory of the real clients")
# The clients that stop by themselves at the turn limit. The others are stopped one request later.
LIMITED = ("claude-code", "gemini")
QUESTION = "/help Which functions call add_tax? See @notes.txt and $taxes."


def only(*names):
    return pytest.mark.parametrize("user", names, indirect=True)


@pytest.fixture(params=MODELS)
def user(request, project, model, monkeypatch):
    user = User(request.param, MODELS[request.param], project.outside / "home", model.url)
    user.move_in(monkeypatch, PROGRAMS)
    user.agent = f"--cbm-agent={user.name}:{user.model}"
    model.script = user.script()
    question = {"id": "q", "question": QUESTION, "expect": {"mentions": ["total", "quote"]}}
    project.commit({"questions.cbm.yaml": json.dumps([question])} | planted_in_repository(user.home))
    return user


def billed(model, user, condition, prompt=None):
    """The ledger knows a Codex script as one call, and each of these scripts makes one more."""
    sent, written, calls = model.billed(condition, prompt)
    return sent, written, calls * (2 if user.name == "codex" else 1)


def exclusion(run):
    run.counts(errors=1)
    (excluded,) = run.summary["excluded"]
    return excluded["reason"]


def test_a_pair_equals_the_ledger_and_sees_nothing_that_was_planted(project, model, user):
    before = fingerprint(user.home)
    run = project.run(user.agent, "--cbm-orientation=Look around.")
    run.counts(passed=1)
    for condition in SIDES:
        assert run.used(condition) == billed(model, user, condition)
        last_prompt = next(row[1] for row in reversed(model.ledger) if row[0] == condition)
        assert "Which functions call add_tax?" in last_prompt
        assert run.used(condition, "answering") == billed(model, user, condition, last_prompt)
    results = {c: " ".join(r for q in model.requests if q.condition == c for r in q.results) for c in SIDES}
    assert "quote" in results["graph"]
    assert "def checkout" in results["baseline"]
    assert not [request.body for request in model.requests if CANARY in json.dumps(request.body)]
    assert {request.key for request in model.requests} == {KEY}
    assert not list(project.outside.glob("ran-*"))
    after = fingerprint(user.home)
    assert {path: mark for path, mark in after.items() if "/.cache/" not in str(path)} == before
    assert not [path for path in run.directory.rglob("*") if path.is_file() and KEY in path.read_text()]

    summary = run.summary
    assert summary["pairs"][0]["graph"]["graph_calls"] == 2
    assert summary["quality"]["graph"]["mean"] == summary["quality"]["baseline"]["mean"] == 1
    assert summary["scope"]["answered_by"] == [user.model.rpartition("/")[2]]
    window = summary["windows"]["full_session"]
    assert 0 < window["cost"]["graph"] < window["uncached_cost"]["graph"]
    assert ("cannot be restricted" in run.text) == (user.name == "codex")


def test_results_are_put_down_to_the_tools_that_gave_them(project, model, user):
    project.commit({"long.txt": "".join(f"line {n} {'words ' * 10}\n" for n in range(100))})
    model.script = user.script(baseline=[user.read("long.txt"), user.grep("add_tax")])
    found = project.run(user.agent).summary["breakdown"]
    sent = [row[2] for row in model.ledger if row[0] == "baseline"]
    assert (found["baseline"]["fixed"], found["baseline"]["other"]) == (3 * sent[0], 0)
    assert list(found["graph"]["results"]) == ["trace_path"]
    tool, tokens = next(iter(found["baseline"]["results"].items()))
    assert tool == ("exec_command" if user.name == "codex" else user.read("")[0])
    assert tokens == pytest.approx(2 * (sent[1] - sent[0]), rel=0.15)


def test_the_graph_condition_can_have_fewer_tools_and_the_file_tools(project, model, user):
    trace = user.graph("trace_path", {"project": "shop", "function_name": "add_tax"})
    model.script = user.script(graph=[trace, user.read("shop/cart.py")])
    run = project.run(user.agent, "--cbm-graph-file-tools", "--cbm-graph-tools=search_graph,trace_path")
    run.counts(passed=1)
    last = [request for request in model.requests if request.condition == "graph"][-1]
    assert "def checkout" in last.results[1]
    assert "get_architecture" not in json.dumps(last.body)
    assert run.summary["pairs"][0]["graph"]["graph_calls"] == 1


def test_a_pair_with_a_real_cbm(real_cbm, project, model, user):
    run = project.run(user.agent, real_cbm)
    run.counts(passed=1)
    assert run.used("graph") == billed(model, user, "graph")
    assert any("quote" in text for q in model.requests if q.condition == "graph" for text in q.results)


def test_the_default_model_is_used_without_a_name(project, model, user):
    run = project.run(f"--cbm-agent={user.name}")
    run.counts(passed=1)
    assert run.summary["scope"]["answered_by"] == [model.requests[0].body["model"]]


def test_the_other_conditions_tools_are_refused_and_counted(project, model, user):
    graph = user.graph("search_graph", {"project": "shop", "name_pattern": "add_tax"})
    model.script = user.script(graph=[user.read("shop/cart.py"), graph], baseline=[graph])
    run = project.run(user.agent)
    run.counts(passed=1)
    # A script cannot even begin a call to a tool that it does not have.
    calls = {"graph": 3, "baseline": 1} if user.name == "codex" else {"graph": 2, "baseline": 1}
    assert {condition: run.used(condition)[2] for condition in calls} == calls
    assert not any("def checkout" in text for request in model.requests for text in request.results)


def test_a_read_outside_the_worktree_is_refused_or_excludes_the_pair(project, model, user):
    model.script = user.script(baseline=[user.read(str(project.path / "questions.cbm.yaml"))])
    run = project.run(user.agent)
    seen = any("mentions" in text for request in model.requests for text in request.results)
    assert seen == (user.name == "codex")
    if seen:
        assert "questions.cbm.yaml, outside its worktree" in exclusion(run)
    else:
        run.counts(passed=1)


@only("codex")
@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("git show HEAD:questions.cbm.yaml", "withheld file questions.cbm.yaml"),
        # The sandbox refuses the write, and Codex then reports the command in neither of its usual logs.
        ("git show HEAD:questions.cbm.yaml; touch x", "withheld file questions.cbm.yaml"),
        ("ls ../..; touch x", "outside its worktree"),
        (f"echo {'x' * 5000}; ls ../..; touch x", "outside its worktree"),
    ],
    ids=["show", "hidden-patch", "hidden-listing", "long"],
)
def test_codexs_shell_is_audited(project, model, user, command, reason):
    model.script = user.script(baseline=[user.shell(command)])
    assert reason in exclusion(project.run(user.agent))


@only("codex")
def test_codexs_hidden_calls_are_counted_and_its_shell_has_no_key(project, model, user, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "another-0123456789")
    loop = 'for (const name of ["a", "b", "c"]) text(await tools.exec_command({cmd: "touch " + name}));'
    model.script = user.script(baseline=[("exec", loop), user.shell("env; git log --oneline")])
    run = project.run(user.agent)
    run.counts(passed=1)
    assert run.used("baseline")[2] == 4 + 2
    results = " ".join(text for request in model.requests for text in request.results)
    assert "PATH=" in results
    assert "another-0123456789" not in results


@only("codex")
@pytest.mark.parametrize("name", ["gpt-5.5", "unlisted"])
def test_codex_without_scripts(project, model, user, name):
    calls = {
        "graph": ("mcp__cbm__search_graph", {"project": "shop", "name_pattern": "add_tax"}),
        "baseline": ("exec_command", {"cmd": "rg add_tax"}),
    }
    model.script = lambda request: Say(RIGHT) if request.step else Say(calls=[calls[request.condition]])
    run = project.run(f"--cbm-agent=codex:{name}")
    run.counts(passed=1)
    assert [run.used(condition) for condition in calls] == [model.billed(condition) for condition in calls]
    assert run.summary["pairs"][0]["graph"]["graph_calls"] == 1
    assert (run.summary["windows"]["full_session"]["cost"]["graph"] is None) == (name == "unlisted")


@only("claude-code", "codex", "opencode")
def test_compaction_is_counted(project, model, user):
    usual, compacted = model.script, []

    def script(request):
        if request.condition == "graph" or compacted:
            return Say(RIGHT) if compacted and request.condition == "baseline" else usual(request)
        if request.step == 1:
            compacted.append(request)
            return replace(usual(request), extra_input=2_000_000)
        return usual(request)

    model.script = script
    run = project.run(user.agent)
    run.counts(passed=1)
    assert any("summar" in request.prompts[-1].lower() for request in model.requests)
    assert run.used("baseline")[:2] == model.billed("baseline")[:2]


@only("gemini")
def test_geminis_compression_of_an_orientation_is_counted(project, model, user):
    usual = model.script

    def script(request):
        if "state_snapshot" in request.system:
            return Say("<state_snapshot>Looked.</state_snapshot>")
        full = request.condition == "baseline" and "add_tax" in request.prompts[-1] and not request.step
        return replace(usual(request), extra_input=900_000 * full)

    model.script = script
    run = project.run(user.agent, "--cbm-orientation=Look around.")
    run.counts(passed=1)
    assert any("state_snapshot" in request.system for request in model.requests)
    assert run.used("baseline")[:2] == model.billed("baseline")[:2]


def test_a_reply_without_usage_makes_the_tokens_unknown(project, model, user):
    usual = model.script
    model.script = lambda request: replace(usual(request), unmetered=not request.step)
    run = project.run(user.agent)
    run.counts(passed=1)
    assert {row["total_tokens"] for row in run.rows()} == {"N/A"}


def test_the_turn_limit_is_an_outcome_with_its_usage(project, model, user):
    project.configure("max-turns = 2")
    usual = user.script(baseline=[user.grep(f"add_tax{n}") for n in range(50)])
    model.script = lambda request: replace(usual(request), delay=1 if request.step > 2 else 0)
    run = project.run(user.agent)
    run.counts(passed=1)
    assert run.summary["quality"]["baseline"]["unanswered"] == {"budget_spent": 1}
    done = [row for row in model.ledger if row[0] == "baseline"][: 2 if user.name in LIMITED else 3]
    assert run.used("baseline")[0] == sum(row[2] for row in done)


def test_a_rejected_login_says_how_to_log_in(project, model, user):
    project.configure("retries = 0")
    model.script = lambda _: Fail(401, "invalid key")
    reason = exclusion(project.run(user.agent))
    assert reason.startswith("API failure")
    assert "Run `" in reason


RESET = 4102444800
LIMITS = {
    "claude-code": (
        {"type": "rate_limit_error", "message": "no"},
        {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": RESET,
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
        },
    ),
    "codex": ({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": RESET}, {}),
    "opencode": ({"type": "usage_limit_reached", "message": "The usage limit has been reached"}, {}),
    "gemini": (
        {
            "code": 429,
            "message": "You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.",
            "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7384s"}],
        },
        {},
    ),
}


def test_a_usage_limit_stops_the_run(project, model, user):
    error, headers = LIMITS[user.name]
    model.answer = lambda *_: (429, {"error": error}, headers)
    run = project.run(user.agent, "--cbm-replicates=2", "--cbm-jobs=1")
    reset = "for which the client gave no" if user.name == "opencode" else "which resets"
    assert f"the account reached a usage limit, {reset}" in run.text
    assert "Run `" not in run.text
    assert len(run.summary["excluded"]) == 1


@only("codex")
def test_parallel_sessions_refresh_a_token_once(project, model, user, monkeypatch):
    def token(expires):
        claims = {"exp": expires, "https://api.openai.com/auth": {"chatgpt_account_id": "a"}}
        return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"

    def tokens(expires):
        return {"id_token": token(expires), "access_token": token(expires), "refresh_token": f"r{expires}"}

    refreshes, post = [], model.RequestHandlerClass.do_POST

    def with_refreshing(handler):
        if handler.path != "/token":
            return post(handler)
        refreshes.append(handler.rfile.read(int(handler.headers["content-length"])))
        time.sleep(2)
        return handler._send(200, tokens(RESET), {})

    monkeypatch.setattr(model.RequestHandlerClass, "do_POST", with_refreshing)
    account = {
        "id": "a",
        "workspace_backend_origin": "NO_CONSTRAINT",
        "account_routing_override": "NO_CONSTRAINT",
    }
    backend = {"accounts": [account], "models": []}
    monkeypatch.setattr(model.RequestHandlerClass, "do_GET", lambda handler: handler._send(200, backend, {}))
    monkeypatch.setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", f"{model.url}/token")
    login = {"tokens": tokens(1) | {"account_id": "a"}, "last_refresh": "2020-01-01T00:00:00Z"}
    config = f'chatgpt_base_url = "{model.url}"\n' + (user.home / ".codex/config.toml").read_text()
    write(user.home, {".codex/auth.json": json.dumps(login), ".codex/config.toml": config})
    project.run(user.agent, "--cbm-replicates=3", "--cbm-jobs=3").counts(passed=3)
    assert len(refreshes) == 1
    assert {request.key for request in model.requests} == {token(RESET)}


def test_a_request_that_is_too_large_is_an_outcome(project, model, user):
    project.configure("retries = 0")
    usual = model.script
    model.script = lambda r: Fail(413, "no") if r.step and r.condition == "baseline" else usual(r)
    if user.name == "opencode":
        # It tries to compact the conversation first, with other instructions.
        model.script = lambda r: usual(r) if r.condition == "graph" else Fail(413, "no")
    run = project.run(user.agent)
    assert run.summary["quality"]["baseline"]["unanswered"] == {"context_overflow": 1}


def test_a_refusal_or_a_filter_is_an_api_failure(project, model, user):
    stop = {"claude-code": "refusal", "opencode": "content_filter", "gemini": "SAFETY"}.get(user.name)
    model.script, answer = lambda _: Say("I cannot", stop=stop), model.answer

    def refusing(*request):
        status, events, headers = answer(*request)
        events[1]["item"]["content"] = [{"type": "refusal", "refusal": "I cannot"}]
        return status, events, headers

    if user.name == "codex":
        model.answer = refusing
    assert re.match("API failure.*(refus|filter)", exclusion(project.run(user.agent)))


@only("claude-code")
@pytest.mark.parametrize("answer", ["approved", "rejected", "not asked"])
def test_an_exported_key_pays_only_if_the_user_allowed_it(project, model, user, monkeypatch, answer):
    exported = "sk-exported-9876543210zyxwvutsrq"
    monkeypatch.setenv("ANTHROPIC_API_KEY", exported)
    write(user.home, {".claude.json": json.dumps({"customApiKeyResponses": {answer: [exported[-20:]]}})})
    run = project.run(user.agent)
    assert {request.key for request in model.requests} == {exported if answer == "approved" else KEY}
    assert ("subscription" in run.manifest["agent"]["credential"]) == (answer != "approved")


def test_a_missing_login_is_refused_before_any_session(project, model, user, monkeypatch):
    monkeypatch.setenv("HOME", str(project.outside / "nobody"))
    project.run(f"--cbm-agent={user.name}").assert_refused("Run `")
    assert not model.requests


def test_a_cbm_that_dies_during_a_session_excludes_the_pair(project, model, user):
    cbm = project.faulty_cbm("def trace_path(self, *_, **__):\n    os._exit(1)")
    assert exclusion(project.run(user.agent, cbm)).startswith("dead server")


@only("opencode")
def test_opencode_without_ripgrep_is_no_fair_baseline(project, model, user, monkeypatch):
    programs = project.outside / "bin"
    write(programs, {"rg": "#!/no/such/shell"})
    (programs / "rg").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    assert "grep does not work here" in exclusion(project.run(user.agent))


@only("codex")
def test_codex_takes_a_key_and_an_address_from_the_environment(project, model, user, monkeypatch):
    monkeypatch.setenv("HOME", str(project.outside / "nobody"))
    for name, value in model.environment(KEY).items():
        monkeypatch.setenv(name, value)
    project.run(user.agent).counts(passed=1)
    assert {request.key for request in model.requests} == {KEY}


@only("claude-code")
def test_a_long_graph_result_reaches_the_model(project, model, user):
    cbm = project.faulty_cbm("def trace_path(self, *_, **__):\n    return 'a1 b2 ' * 16_000 + 'the end'")
    project.run(user.agent, cbm).counts(passed=1)
    assert any("the end" in text for request in model.requests for text in request.results)


@only("claude-code")
def test_claudes_key_helper_logs_in(project, model, user):
    (user.home / ".claude/.credentials.json").unlink()
    settings = {"env": {"ANTHROPIC_BASE_URL": model.url}, "apiKeyHelper": f"echo '{KEY}'"}
    (user.home / ".claude/settings.json").write_text(json.dumps(settings))
    project.run(user.agent).counts(passed=1)
    assert {request.key for request in model.requests} == {KEY}


@only("gemini")
def test_geminis_repeated_calls_and_empty_answer_are_counted(project, model, user):
    usual = user.script(baseline=[user.grep("add_tax")] * 12)
    model.script = lambda request: Say("") if request.step == 12 else usual(request)
    run = project.run(user.agent)
    run.counts(passed=1)
    assert run.used("baseline") == model.billed("baseline")
    assert run.used("baseline")[2] == 12
    assert run.summary["quality"]["baseline"]["mean"] == 0


@only("gemini")
def test_another_gemini_on_one_side_excludes_the_pair(project, model, user):
    usual, other = model.script, {"graph": {"modelVersion": "gemini-2.5-flash"}, "baseline": {}}
    model.script = lambda request: replace(usual(request), change=other[request.condition])
    assert "graph was answered by gemini-2.5-flash" in exclusion(project.run(user.agent))


@only("codex")
def test_a_rerouted_codex_is_named_and_priced(project, model, user, monkeypatch):
    end_headers = model.RequestHandlerClass.end_headers

    def with_the_model(handler):
        handler.send_header("openai-model", "other")
        end_headers(handler)

    monkeypatch.setattr(model.RequestHandlerClass, "end_headers", with_the_model)
    project.configure("prices.other = {input = 1e6, output = 0}")
    summary = project.run(user.agent).summary
    assert summary["scope"]["answered_by"] == ["other"]
    assert summary["windows"]["full_session"]["cost"]["graph"] == model.billed("graph")[0]


@pytest.mark.parametrize(
    ("user", "name"), [("opencode", "mine/gpt-5.5"), ("claude-code", "sonnet")], indirect=["user"]
)
def test_a_price_under_the_chosen_name_is_used(project, model, user, name):
    project.configure(f'prices."{name}" = {{input = 1e6, output = 0}}')
    summary = project.run(f"--cbm-agent={user.name}:{name}").summary
    assert summary["windows"]["full_session"]["cost"]["graph"] == model.billed("graph")[0]


@only("claude-code", "codex", "opencode")
def test_keys_from_commands_files_and_addresses_are_redacted(project, model, user):
    key, in_address, file = "fetched-0123456789", "query-0123456789", user.home / "key"
    file.write_text(f"{key}\n")
    if user.name == "claude-code":
        (user.home / ".claude/.credentials.json").unlink()
        settings = {"env": {"ANTHROPIC_BASE_URL": model.url}, "apiKeyHelper": f"cat {file}"}
        (user.home / ".claude/settings.json").write_text(json.dumps(settings))
    elif user.name == "codex":
        more = f'query_params.key = "{in_address}"\nauth = {{command = "cat", args = ["{file}"]}}'
        config = user.home / ".codex/config.toml"
        config.write_text(config.read_text().replace("requires_openai_auth = true", more))
    else:
        (user.home / ".local/share/opencode/auth.json").unlink()
        config = user.home / ".config/opencode/opencode.jsonc"
        config.write_text(config.read_text().replace('"baseURL"', f'"apiKey": "{{file:{file}}}", "baseURL"'))
    project.configure("retries = 0")
    model.script = lambda request: Fail(401, f"Incorrect API key: {request.key}")
    run = project.run(user.agent)
    assert {request.key for request in model.requests} == {key}
    assert "[redacted]" in exclusion(run)
    written = run.text + "".join(path.read_text() for path in run.directory.rglob("*") if path.is_file())
    assert key not in written
    assert in_address not in written


def test_ctrl_c_ends_every_process_and_keeps_the_usage(project, model, user, scratch_parent):
    usual = model.script
    model.script = lambda request: replace(usual(request), delay=60 * request.step)
    process, run = project.start(user.agent)
    wait_until(lambda: len(model.requests) == 2)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=30)
    assert not processes_under(scratch_parent)
    assert not list(scratch_parent.glob("cbm-*"))
    (row,) = run.rows("usage_excluded.csv")
    assert row["input_tokens"] == ("N/A" if user.name == "gemini" else str(model.ledger[0][2]))


@only("codex")
def test_two_scripts_in_one_reply_are_put_down_to_their_commands(project, model, user):
    usual, both = user.script(), [user.read("shop/cart.py"), user.grep("add_tax")]
    model.script = lambda r: (
        Say("Looking.", both)
        if r.condition == "baseline" and not r.step
        else Say(RIGHT)
        if r.step
        else usual(r)
    )
    assert list(project.run(user.agent).summary["breakdown"]["baseline"]["results"]) == ["exec_command"]


@only("codex")
def test_codexs_shell_is_not_told_where_the_checkout_is(project, model, user, monkeypatch):
    """Codex and Node.js are installed in the checkout."""
    modules = project.path / "node_modules"
    shutil.copytree(Path(PROGRAMS).parent / "@openai", modules / "@openai")
    (modules / ".bin").mkdir()
    (modules / ".bin/codex").symlink_to("../@openai/codex/bin/codex.js")
    (modules / ".bin/node").symlink_to(shutil.which("node"))
    monkeypatch.setenv("PATH", str(modules / ".bin"), prepend=os.pathsep)
    for name in ("OLDPWD", "VIRTUAL_ENV", "GITHUB_WORKSPACE", "PYTHONPATH"):
        monkeypatch.setenv(name, str(project.path))
    looks = [
        "env; command -v rg; rg --version",
        "ps -eww -o args; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ; ls -l /proc/[0-9]*/exe",
        "cd $TMPDIR/..; cat codex/config.toml; find . -type l -exec readlink {} +",
    ]
    model.script = user.script(graph=[user.shell(command) for command in looks])
    project.run(user.agent, "--cbm-graph-file-tools")
    seen = " ".join([request for request in model.requests if request.condition == "graph"][-1].results)
    assert all(text in seen for text in ("PATH=", "ripgrep", "relay.py"))
    assert str(project.path) not in seen
    assert str(ROOT / "pytest_cbm_savings") not in seen
