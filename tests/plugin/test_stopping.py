"""A run that stops itself: on a bad key, at a cap, at a lost gate and on a full disk."""

import subprocess

import pytest

from pytest_cbm_savings.plugin import controller
from pytest_cbm_savings.report.progress import progress_line
from pytest_cbm_savings.store.directory import RESERVE_BYTES

from support.judge import JUDGE, answering
from support.model_server import Fail, Say, competent, steady
from support.project import BAR

AGENT = ("--cbm-agent=openai:gpt-4o", "--cbm-jobs=1")


@pytest.mark.parametrize("refusal", [Fail(401), Fail(404)], ids=str)
def test_a_bad_key_stops_the_run_at_the_first_failure(project, model, refusal):
    project.ask(5)
    model.script = lambda _: refusal
    run = project.run(*AGENT)
    run.counts(errors=1, skipped=4, failed=1)
    assert len(model.requests) == 1
    assert "refused the key, the account or the model" in run.summary["incomplete"]


def test_a_bad_key_of_the_judge_stops_the_agent_too(project, model):
    project.ask(5)
    model.script = lambda request: Fail(401) if request.condition == "judge" else competent(request)
    project.run(*AGENT, JUDGE).counts(errors=1, skipped=4, failed=1)
    assert len(model.sessions()) == 3


def test_an_outage_stops_the_run_and_one_refused_request_does_not(project, model):
    project.ask(14)
    project.configure("retries = 0")
    model.script = lambda r: Fail(403, "input was flagged") if r.prompts[0] == "Question 0" else competent(r)
    project.run(*AGENT).counts(errors=1, passed=13)
    model.script = lambda _: Fail(500)
    project.run(*AGENT).counts(errors=10, skipped=4, failed=1)


@pytest.mark.parametrize("cap", ["tokens", "cost"])
def test_a_cap_stops_between_sessions_and_the_run_goes_on_under_a_higher_one(project, model, cap):
    project.ask(3)
    model.script = steady
    whole = project.run(*AGENT, BAR)
    pair = sum(whole.summary["pairs"][0][side][cap]["full_session"] for side in ("graph", "baseline"))
    option, asked = f"--cbm-max-run-{cap}={pair + (1 if cap == 'tokens' else 1e-6)}", len(model.requests)
    run = project.run(*AGENT, BAR, option)
    run.counts(passed=1, skipped=2, failed=1)
    assert len(model.sessions(asked)) == 3
    assert f"it reached max-run-{cap}" in run.summary["gates"][0]["reason"]
    project.resume(run, *AGENT, BAR, option)
    assert len(model.sessions(asked)) == 3
    project.resume(run, *AGENT, BAR).counts(passed=4)
    assert len(model.sessions(asked)) == 6
    assert (run.summary["excluded"], run.tokens) == ([], whole.tokens)


def test_a_cap_that_cannot_be_kept_is_not_ignored(project, model):
    project.run("--cbm-agent=openai:unpriced", "--cbm-max-run-cost=1").assert_refused(
        "has no price for unpriced"
    )
    model.script = lambda _: Say("An answer.", unmetered=True)
    run = project.run(*AGENT, "--cbm-max-run-tokens=1000000")
    assert "max-run-tokens cannot be kept" in run.summary["incomplete"]
    assert len(model.requests) == 1


@pytest.mark.parametrize(("gate", "pairs"), [("min-graph-quality=0.8", 3), ("max-quality-drop=0", 6)])
def test_stop_early_waits_until_no_result_could_pass(project, model, gate, pairs):
    project.ask(10)
    model.script = answering(graph="No idea.")
    run = project.run(*AGENT, "--cbm-stop-early", f"--cbm-gate={gate}")
    run.counts(passed=pairs, skipped=10 - pairs, failed=1)
    assert len(model.sessions()) == 2 * pairs


def test_stop_early_needs_a_quality_gate(project):
    project.run("--cbm-agent=probe", "--cbm-stop-early").assert_refused("stop-early needs the gate")


@pytest.fixture
def small_disk(tmp_path):
    size = f"size={RESERVE_BYTES + 2**20}"
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", size, "small", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root, on Linux")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_full_disk_loses_no_session(project, model, small_disk):
    project.ask(4)

    def script(request):
        if len(model.requests) == 7:
            subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/filler", "bs=4096"], capture_output=True)
        return competent(request)

    model.script = script
    run = project.run(*AGENT, f"--cbm-out={small_disk}/run")
    run.directory = small_disk / "run"
    assert "the disk is full" in run.summary["incomplete"]
    (small_disk / "filler").unlink()
    project.resume(run, *AGENT).counts(passed=4)
    assert len(model.sessions()) == 8
    assert run.used("graph") == model.billed("graph")


def test_too_little_room_is_refused_before_spending(project, model, small_disk):
    (small_disk / "filler").write_bytes(bytes(2 * 2**20))
    project.run(*AGENT, f"--cbm-out={small_disk}/run").assert_refused("A run needs 8 MiB free")
    assert not model.requests


def test_progress_shows_pairs_tokens_cost_and_time_left(project, monkeypatch):
    monkeypatch.setattr(controller, "_FIRST_PROGRESS", 0)
    monkeypatch.setattr(controller, "_BETWEEN_PROGRESS", 0)
    project.ask(3)
    project.client(
        """
        assert session.question_id != "q2" or reported.wait(60)
        session.record_usage(total_tokens=100, cost_usd=0.25)
        return RIGHT
        """,
        more="""
        import threading
        reported = threading.Event()

        def pytest_runtest_logfinish(nodeid):
            if nodeid.endswith("q1"):
                reported.set()
        """,
    )
    text = project.run("--cbm-jobs=3").text
    assert "CBM savings: 2 of 3 pairs, 400 tokens, cost $1.0000, about 0:" in text


def test_time_left_goes_by_the_pairs_of_this_sitting():
    line = progress_line(done=2, earlier=4, planned=10, tokens=None, cost=None, seconds=100)
    assert line == "CBM savings: 6 of 10 pairs, N/A tokens, cost N/A, about 0:03:20 left"
