import asyncio
import hashlib
import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from pytest_cbm_savings.conditions.servers.cbm.binary import find_command, identify
from pytest_cbm_savings.conditions.servers.cbm.processes import Processes, end_processes
from pytest_cbm_savings.conditions.servers.cbm.server import PrivateServer
from pytest_cbm_savings.errors import InputError

from support.model_server import Say
from support.project import processes_under
from support.repository import RIGHT, fingerprint, write


def announcing(directory, banner, rest=""):
    path = directory / "cbm"
    path.write_text(f"#!/bin/sh\necho '{banner}'\n{rest}\n")
    path.chmod(0o755)
    return (str(path),)


@pytest.mark.parametrize(("version", "rest"), [("0.10.5", ""), ("0.12.1", ""), ("dev", "# CBM_RUNTIME_DIR")])
def test_versions_that_can_be_isolated(tmp_path, version, rest):
    binary = identify(announcing(tmp_path, f"codebase-memory-mcp {version}", rest), tmp_path)
    assert (binary.version, binary.stand_in) == (version, False)


@pytest.mark.parametrize(
    ("banner", "error"),
    [
        ("codebase-memory-mcp 0.10.4-lean", "cannot be isolated"),
        ("codebase-memory-mcp 0.9.11", "cannot be isolated"),
        ("codebase-memory-mcp dev", "cannot be isolated"),
        ("git version 2.39.5", "is not codebase-memory-mcp"),
    ],
)
def test_other_executables_are_refused(tmp_path, banner, error):
    with pytest.raises(InputError, match=error):
        identify(announcing(tmp_path, banner), tmp_path)


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("launcher", "rest", "runs"),
    [
        ("cbm", "", "cbm"),
        ("bin.js", "", "bin/codebase-memory-mcp"),
        (
            "cbm",
            "# from codebase_memory_mcp import main",
            "cache/codebase-memory-mcp/0.12.1/codebase-memory-mcp",
        ),
    ],
)
def test_the_hash_is_of_the_executable_behind_a_launcher(tmp_path, monkeypatch, launcher, rest, runs):
    monkeypatch.setattr(
        "pytest_cbm_savings.conditions.servers.cbm.executable._user_cache", lambda: tmp_path / "cache"
    )
    write(tmp_path, {runs: "a build"})
    (script,) = announcing(tmp_path, "codebase-memory-mcp 0.12.1", rest)
    (tmp_path / "link").symlink_to(Path(script).rename(tmp_path / launcher))
    assert identify((str(tmp_path / "link"),), tmp_path).sha256 == sha256(tmp_path / runs)


@pytest.mark.parametrize("method", ["environ", "memory_info"])
def test_a_process_that_psutil_cannot_read_is_passed_over(tmp_path, monkeypatch, method):
    environment = os.environ | {"CBM_RUNTIME_DIR": f"{tmp_path}/rt"}
    real = getattr(psutil.Process, method)
    with subprocess.Popen(["sleep", "60"], env=environment) as ours:

        def failing(process):
            if method == "environ" and process.pid == ours.pid:
                return real(process)
            raise SystemError("returned a result with an exception set")

        monkeypatch.setattr(psutil.Process, method, failing)
        assert (Processes(tmp_path).load() is None) == (method == "memory_info")
        end_processes(tmp_path)
        assert ours.wait(10) == -9


@pytest.mark.parametrize("real", [False, True])
def test_cbm_indexes_nothing_outside_its_worktree(request, real):
    setting = request.getfixturevalue("real_cbm").partition("=")[2] if real else "builtin"

    async def index(server, path):
        async with server.connection() as connection:
            result = await connection.call("index_repository", {"repo_path": str(path)}, 60)
        await server.close()
        return result

    with TemporaryDirectory(dir="/tmp") as name:
        home = Path(name).resolve()
        write(home, {"tree/a.py": "", "other/a.py": ""})
        server = PrivateServer(identify(find_command(setting), home), home, home / "tree", {})
        server.set_up()
        result = asyncio.run(index(server, home / "other"))
        end_processes(home)
    assert result.is_error
    assert "outside the allowed root" in result.text


def test_the_stand_in_is_never_chosen_silently(project, monkeypatch):
    monkeypatch.setattr("pytest_cbm_savings.conditions.servers.cbm.binary.EXECUTABLE", "not-installed-cbm")
    project.write({"pyproject.toml": ""})
    project.run("--cbm-agent=probe").assert_refused("was not found on PATH", "--cbm-binary=builtin")


def test_cbm_gets_private_directories_and_none_of_the_users_settings_or_keys(project, model, monkeypatch):
    awkward = project.outside / "a $long & awkward temporary directory"
    write(project.outside, {".gitconfig": "", ".cache/launcher": "", f"{awkward.name}/x": ""})
    monkeypatch.setattr("tempfile.tempdir", str(awkward))
    for name in ("CBM_CACHE_DIR", "CBM_RUNTIME_DIR", "CBM_ALLOWED_ROOT"):
        monkeypatch.setenv(name, "/users-own")
    project.configure("cbm-env = { CBM_WORKERS = 1 }")
    telling = project.faulty_cbm("""
        def index_repository(self, arguments):
            import json
            seen = {"env": dict(os.environ), "cwd": os.getcwd(), "home": os.listdir(Path.home()), **arguments}
            (OUTSIDE / "seen.json").write_text(json.dumps(seen))
            return super().index_repository(arguments)
        """)
    run = project.run(telling, "--cbm-agent=openai:scripted", "--cbm-jobs=1")
    seen = json.loads((project.outside / "seen.json").read_text())
    assert not {"/users-own", model.key} & set(seen["env"].values())
    assert seen["env"]["CBM_ALLOWED_ROOT"] == seen["repo_path"]
    assert len(seen["env"]["CBM_RUNTIME_DIR"]) <= 62
    assert not set("$& '") & set(seen["repo_path"])
    assert not seen["cwd"].startswith(seen["repo_path"])
    assert ".cache" in seen["home"]
    assert ".gitconfig" not in seen["home"]
    assert (project.outside / ".cache/launcher").exists()
    assert (
        run.manifest["conditions"][0]["controls"]["cbm-env"]
        == {"CBM_WORKERS": seen["env"]["CBM_WORKERS"]}
        == {"CBM_WORKERS": "1"}
    )


@pytest.mark.parametrize(
    ("fault", "said"), [("os._exit(3)", "closed"), ("time.sleep(60)", "no reply in 1 s")]
)
def test_a_server_that_dies_or_hangs_excludes_its_pair_and_the_next_goes_on(project, model, fault, said):
    project.configure("request-timeout = 1")
    once = project.faulty_cbm(f"""
        def trace_path(self, *given):
            if not (OUTSIDE / "struck").exists():
                (OUTSIDE / "struck").touch()
                {fault}
            return super().trace_path(*given)
        """)
    run = project.run(once, "--cbm-agent=openai:scripted", "--cbm-jobs=1")
    run.counts(errors=1, passed=1)
    (excluded,) = run.summary["excluded"]
    assert (excluded["kind"], excluded["condition"]) == ("dead server", "graph")
    assert said in excluded["reason"]


def test_a_detached_daemon_is_ended_with_the_run(project, scratch_parent):
    detaching = project.faulty_cbm("""
        def list_projects(self, arguments):
            import subprocess
            subprocess.Popen(["sleep", "60"], start_new_session=True, stdin=-3, stdout=-3, stderr=-3)
            return super().list_projects(arguments)
        """)
    project.run(detaching, "--cbm-agent=probe").counts(passed=2)
    assert processes_under(scratch_parent) == []
    assert os.listdir(scratch_parent) == []


def test_named_symbols_must_all_be_found_but_chosen_ones_may_be_skipped_by_cbm(project):
    skipping = project.faulty_cbm("""
        def search_graph(self, project, arguments):
            found = super().search_graph(project, arguments)
            return found | {"groups": []} if "reserve" in arguments["name_pattern"] else found
        """)
    project.client()
    assert {
        symbol["name"]
        for symbol in project.run(skipping).manifest["conditions"][0]["server"]["coverage"]["symbols"]
    } == {
        "checkout",
        "add_tax",
    }
    project.configure("symbols = ['quote', 'reserve']")
    project.run(skipping).assert_refused("search_graph does not find reserve")


class TestRealCbm:
    def test_the_hash_is_of_the_executable_behind_any_wrapper(self, real_cbm):
        (program,) = find_command(real_cbm.partition("=")[2])
        with TemporaryDirectory(dir="/tmp") as name:
            wrapper = announcing(Path(name), "", f'exec {program} "$@"')
            hashes = {identify(command, Path(name)).sha256 for command in (wrapper, (program,))}
        assert len(hashes) == 1
        assert None not in hashes

    def test_the_probe_is_right_and_repeatable_and_leaves_nothing(self, project, real_cbm, scratch_parent):
        # Neither a committed artifact nor the user's global ignore file may affect the graph.
        project.commit({".codebase-memory/graph.db.zst": "stale", ".codebase-memory/artifact.json": "{}"})
        write(project.outside, {".gitconfig": "[core]\nexcludesFile = ~/ignored\n", "ignored": "prices.py\n"})
        source = "- {question: Show it, expect: {mentions: [RATE]}, target: {kind: source, symbol: add_tax}}"
        project.write({"more.cbm.yaml": source})
        before = fingerprint(project.path / ".git")
        first, second = (
            project.run(real_cbm, "--cbm-agent=probe", "--cbm-orientation=Look") for _ in range(2)
        )
        first.counts(passed=3)
        assert first.summary["quality"]["graph"]["mean"] == 1
        assert first.summary["pairs"] == second.summary["pairs"]
        assert "STAND-IN" not in first.text
        assert fingerprint(project.path / ".git") == before
        assert not (project.outside / ".cache").exists()
        assert processes_under(scratch_parent) == os.listdir(scratch_parent) == []

    def test_a_killed_daemon_excludes_one_pair(self, project, real_cbm, model, scratch_parent):
        def killing(request):
            if request.condition == "graph" and not request.step:
                if "defined" in request.prompts[0]:
                    (daemon,) = (p for p in processes_under(scratch_parent) if "daemon" in p.cmdline()[-1])
                    daemon.kill()
                return Say(calls=[("get_architecture", {"project": request.project})], delay=0.3)
            return Say(RIGHT)

        model.script = killing
        run = project.run(real_cbm, "--cbm-agent=openai:scripted", "--cbm-jobs=1")
        run.counts(errors=1, passed=1)
        assert run.summary["excluded"][0]["kind"] == "dead server"

    def test_a_dirtied_worktree_gets_a_graph_of_its_own(self, project, real_cbm):
        project.client("if graph and session.question_id == 'where': (session.worktree / 'x.py').touch()")
        run = project.run(real_cbm, "--cbm-jobs=1")
        run.counts(errors=1, passed=1)
        assert len(run.summary["index"]["cold_seconds"]) == 2
