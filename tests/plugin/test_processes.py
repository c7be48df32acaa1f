"""Several pairs at once, xdist, and runs that are interrupted or killed."""

import os
import signal
import subprocess
import sys

import pytest

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.store.directory import RunDirectory

from support.project import BAR, processes_under, wait_until
from support.repository import fingerprint

pytestmark = pytest.mark.slow

LISTENER = """
    import json, os

    def pytest_cbm_record_usage(row):
        assert "PYTEST_XDIST_WORKER" not in os.environ or os.environ["PYTEST_XDIST_WORKER"] == OUTER
        heard.append([row.run_id, row.condition, row.window])

    def pytest_cbm_run_finished(directory, summary):
        (directory / "heard.json").write_text(json.dumps(sorted(heard)))

    heard = []
    """
# The second session of the second pair hangs.
HANGING = """
    started.append(session)
    if len(started) == 4:
        (OUTSIDE / "hanging").touch()
        time.sleep(100)
    """


def test_results_are_the_same_however_pairs_are_scheduled(project):
    project.write({"conftest.py": f"{LISTENER}OUTER = {os.environ.get('PYTEST_XDIST_WORKER')!r}"})
    options = ["--cbm-agent=probe", "--cbm-replicates=4", "--cbm-orientation=Look.", BAR]
    runs = [project.run(*options, f"--cbm-jobs={jobs}") for jobs in (1, 8)]
    runs.append(project.run_in_subprocess(*options, "-n", "2"))
    for run in runs:
        run.counts(passed=9)
        assert len(run.summary["index"]["cold_seconds"]) == 1
        assert run.results == runs[0].results
        assert run.read("heard.json") == sorted(
            [r["run_id"], r["condition"], r["window"]] for r in run.rows()
        )
    firsts = [pair["order"][0] for pair in runs[0].manifest["trials"][:4]]
    assert firsts[0] == firsts[2] != firsts[1] == firsts[3]


def test_jobs_bounds_how_many_pairs_run_at_once(project):
    project.client(
        """
        running.append(session)
        assert len(running) <= 3
        three.wait(30)
        running.remove(session)
        """,
        more="import threading; running = []; three = threading.Barrier(3)",
    )
    project.run("--cbm-jobs=3", "--cbm-replicates=3").counts(passed=6)


def test_under_xdist_bad_input_is_still_a_usage_error(project):
    project.write({"more.cbm.yaml": "- question: Q\n  dimension: speed"})
    project.run_in_subprocess("--cbm-agent=probe", "-n", "2").assert_refused("more.cbm.yaml:2: dimension")


def test_workers_share_a_replacement_and_a_crashed_one_passes_no_gate(project, scratch_parent):
    project.client("""
        if graph and session.question_id == "where" and not (OUTSIDE / "dirtied").exists():
            (OUTSIDE / "dirtied").touch()
            (session.worktree / "litter").touch()
        elif session.question_id == "crash":
            os._exit(1)
        """)
    project.write({"z.cbm.yaml": "- {id: crash, question: Q}"})
    run = project.run_in_subprocess("-n", "2", "--cbm-gate=min-pairs=1")
    assert run.status == pytest.ExitCode.TESTS_FAILED
    assert {"breach of isolation", "unfinished"} == {excluded["kind"] for excluded in run.summary["excluded"]}
    assert len(run.summary["replaced_worktrees"]) == 1
    assert "1 of 3 pairs did not finish" in run.summary["gates"][0]["reason"]
    assert processes_under(scratch_parent) == os.listdir(scratch_parent) == []


@pytest.mark.parametrize(
    ("workers", "how"), [("0", signal.SIGINT), ("1", signal.SIGINT), ("0", signal.SIGTERM)]
)
def test_an_interrupt_keeps_what_was_paid_for_and_passes_no_gate(project, scratch_parent, workers, how):
    project.client(HANGING, more="started = []")
    process, run = project.start("--cbm-jobs=1", "--cbm-gate=min-pairs=1", "-n", workers)
    wait_until((project.outside / "hanging").exists)
    os.killpg(process.pid, how)
    output, _ = process.communicate(timeout=60)
    assert process.returncode == pytest.ExitCode.INTERRUPTED, output
    assert "FAILED min-pairs = 1: measured 1; the run was cut short" in output
    assert (len(run.rows()), len(run.rows("usage_excluded.csv"))) == (2, 1)
    assert processes_under(scratch_parent) == os.listdir(scratch_parent) == []


def test_kill_9_leaves_the_repository_unwritten_and_each_finished_session_on_disk(project, scratch_parent):
    project.client(HANGING, more="started = []")
    before = fingerprint(project.path / ".git")
    process, run = project.start("--cbm-jobs=1", "--cbm-gate=min-pairs=1")
    wait_until((project.outside / "hanging").exists)
    process.kill()
    process.communicate()
    wait_until(lambda: not processes_under(scratch_parent))
    assert fingerprint(project.path / ".git") == before
    assert sorted(len(pair["sessions"]) for pair in run.pairs.values()) == [1, 2]
    summary = summarise(RunDirectory(run.directory).read())
    assert (len(summary.pairs), summary.gates[0].passed) == (1, False)
    assert summary.excluded[0].kind == "unfinished"


def with_limit(limit, *arguments):
    command = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", sys.executable, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_low_limit_on_open_files_is_raised(project, workers):
    project.client("held = [open(os.devnull) for _ in range(300)]\nfor file in held: file.close()")
    done = with_limit("-Sn 256", "-m", "pytest", "--cbm-sha=HEAD", "-n", workers)
    assert "2 passed" in done.stdout


def test_a_limit_that_cannot_be_raised_refuses_more_jobs_than_fit(project):
    project.client("all_running.wait(60)", more="import threading; all_running = threading.Barrier(12)")
    run = ["-m", "pytest", "--cbm-sha=HEAD", "--cbm-replicates=6"]
    refused = with_limit("-n 256", *run, "--cbm-jobs=60")
    assert refused.returncode == pytest.ExitCode.USAGE_ERROR
    assert "may have only 256" in refused.stdout
    assert "--cbm-jobs=12" in refused.stdout
    assert "12 passed" in with_limit("-n 256", *run, "--cbm-jobs=12").stdout


def test_a_command_is_refused_when_too_few_files_may_be_open(project):
    code = "from pytest_cbm_savings.cli import main; raise SystemExit(main(['latency']))"
    refused = with_limit("-n 40", "-c", code)
    assert refused.returncode == 2
    assert "may have only 40" in refused.stdout


def test_forking_is_a_usage_error(project):
    plugin = """
        def pytest_addoption(parser):
            parser.addoption("--forked", action="store_true")

        def pytest_configure(config):
            config.addinivalue_line("markers", "forked: as in pytest-forked")
        """
    test = "import pytest\n@pytest.mark.forked\ndef test_it(cbm_project): ..."
    project.write({"pytest_forked.py": plugin, "test_marked.py": test})
    options = ["--cbm-agent=probe", "-o", "pythonpath=.", "-p", "pytest_forked"]
    project.run(*options, "--forked").assert_refused("--forked cannot be used while measuring")
    project.run(*options).assert_refused("test_marked.py::test_it: remove the mark `forked`")
