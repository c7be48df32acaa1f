"""`--cbm-resume` pays only for what is missing."""

import json
import os
import shlex
import subprocess
import sys
import threading

import pytest

from support.judge import JUDGE, answering, judge_requests, marks, with_judge
from support.model_server import Fail, competent
from support.project import BAR, ROOT, processes_under, wait_until

AGENT = ("--cbm-agent=openai:gpt-4o", "--cbm-jobs=1")


def failing(when, script=competent, status=400):
    return lambda request: Fail(status) if when(request) else script(request)


def second_session_of_q1(model):
    """It fails at its second request."""
    return lambda request: request.step == 1 and len(model.sessions()) == 4


def all_usage(run, condition):
    rows = [row for row in run.rows() + run.rows("usage_excluded.csv") if row["condition"] == condition]
    return tuple(
        sum(int(row[key]) for row in rows) for key in ("input_tokens", "output_tokens", "tool_calls")
    )


def test_only_the_failed_side_runs_again_and_all_spending_is_shown_once(project, model):
    project.ask(3)
    model.script = failing(second_session_of_q1(model))
    first = project.run(*AGENT, BAR)
    first.counts(passed=2, errors=1, failed=1)
    broken, asked, model.script = model.sessions()[3], len(model.requests), competent
    advice = next(line for line in first.result.outlines if "--cbm-resume=" in line)
    assert f"--cbm-sha={project.sha}" in advice

    again = project.pytest(*shlex.split(advice)[1:])
    again.counts(passed=4)
    assert model.sessions(asked) == [broken]
    for condition in ("graph", "baseline"):
        assert all_usage(first, condition) == model.billed(condition)
    (excluded,) = first.summary["excluded"]
    assert (excluded["run_id"], excluded["replaced"]) == ("q1-r1-standin", True)
    assert f"They used at least {excluded['tokens']:,} tokens, for $0.0" in again.text
    assert "REPEATED: 1 attempt" in again.text
    assert "EXCLUDED" not in again.text
    assert "resumed 1 time" in again.text
    files = [
        sorted(os.listdir(first.directory / "pairs" / name)) for name in ("q0-r1-standin", "q1-r1-a2-standin")
    ]
    assert files[0] == files[1]


def test_a_finished_run_spends_nothing_and_a_failed_gate_points_to_report(project, model):
    gate = "--cbm-gate=min-token-reduction=99"
    first = project.run(*AGENT, BAR, gate)
    assert "cbm-savings report" in first.text
    assert "--cbm-resume" not in first.text
    rows, asked = first.rows(), len(model.requests)
    project.resume(first, *AGENT, BAR, gate).counts(passed=3, failed=1)
    assert (first.rows(), len(model.requests)) == (rows, asked)


def test_only_the_missing_passes_of_the_judge_run(project, model):
    project.ask(1)
    model.script = failing(lambda _: len(judge_requests(model)) == 3, with_judge())
    first = project.run(*AGENT, JUDGE)
    first.counts(errors=1)
    asked, model.script = len(model.requests), with_judge()
    project.resume(first, *AGENT, JUDGE).counts(passed=1)
    assert [condition for condition, _ in model.sessions(asked)] == ["judge"]
    assert first.summary["quality"]["graph"]["mean"] == 1


def test_passes_that_grade_paid_for_are_not_repeated_and_its_grading_gives_way(project, model, command):
    project.ask(2)
    model.script = failing(lambda r: r.condition == "judge" or r.prompts[0] == "Question 1")
    first = project.run(*AGENT, JUDGE)
    model.script = with_judge()
    assert command("grade", first.directory).status == 0
    asked = len(model.requests)
    project.resume(first, *AGENT, JUDGE).counts(passed=2)
    assert len(model.sessions(asked)) == 2 + 3
    assert command("report", first.directory, "--format=json").json["quality"]["graph"]["graded"] == 2


def test_a_grade_hook_that_failed_is_asked_again_without_an_agent(project, model, command):
    project.write({"conftest.py": "def pytest_cbm_grade(): raise OSError('down')"})
    first = project.run(*AGENT)
    first.counts(errors=2)
    assert "only pytest can call it" in command("grade", first.directory).error
    asked = len(model.requests)
    project.write({"conftest.py": "def pytest_cbm_grade(): return 'PARTIAL'"})
    project.resume(first, *AGENT).counts(passed=2)
    assert (first.summary["quality"]["graph"]["mean"], len(model.requests)) == (0.5, asked)


def test_a_breach_is_not_carried_over(project):
    project.ask(1)
    project.client("""
        with open(OUTSIDE / "sessions", "a") as file:
            print(session.condition, file=file)
        if not (OUTSIDE / "mended").exists():
            session.record_model(session.condition)
        """)
    first = project.run()
    first.counts(errors=1)
    (project.outside / "mended").touch()
    project.resume(first).counts(passed=1)
    assert len((project.outside / "sessions").read_text().split()) == 4


def test_changed_controls_are_refused_by_name_and_nothing_is_written(project, model):
    first = project.run(*AGENT, BAR)
    before = {path: path.read_bytes() for path in first.directory.rglob("*") if path.is_file()}
    asked = len(model.requests)

    def refusal(*arguments):
        run = project.resume(first, *arguments)
        assert run.status == pytest.ExitCode.USAGE_ERROR
        return run.text

    assert "model: gpt-4o, and here gpt-5" in refusal("--cbm-agent=openai:gpt-5", BAR)
    assert "gates" in refusal(*AGENT)
    assert "questions: callers, and here none" in refusal(*AGENT, BAR, "-k", "where")
    assert "index mode: full, and here fast" in refusal(*AGENT, BAR, "--cbm-mode=fast")
    project.commit({"new.txt": ""})
    assert f"and here {project.sha}" in refusal(*AGENT, BAR, "--cbm-sha=HEAD")
    project.write(
        {"questions.cbm.yaml": (project.path / "questions.cbm.yaml").read_text().replace("Which", "What")}
    )
    assert "question callers" in refusal(*AGENT, BAR)
    assert {path: path.read_bytes() for path in first.directory.rglob("*") if path.is_file()} == before
    assert len(model.requests) == asked


def test_a_path_that_is_no_run_is_refused(project):
    for path, cause in (("typo", "does not exist"), ("shop", "is not a run directory")):
        project.pytest(f"--cbm-resume={path}", "--cbm-sha=HEAD", "--cbm-agent=probe").assert_refused(cause)


def test_a_killed_run_is_locked_while_it_lives_and_cleared_by_the_next(project, model, scratch_parent):
    project.ask(2)
    reached, release = second_session_of_q1(model), threading.Event()
    model.script = lambda request: (reached(request) and release.wait(60), competent(request))[1]
    foreign = scratch_parent / "cbm-000000000000"
    foreign.mkdir()
    process, run = project.start(*AGENT)
    wait_until(lambda: len(model.sessions()) == 4 and model.requests[-1].step == 1)
    assert "in use by another run" in project.resume(run, *AGENT).text
    assert len(os.listdir(scratch_parent)) == 2
    process.kill()
    process.communicate()
    # A kill can cut a line short.
    with next(run.directory.glob(f"pairs/q1-*/{model.requests[-1].condition}.transcript.jsonl")).open(
        "a"
    ) as file:
        file.write('{"event": "rep')
    asked, spent, model.script = len(model.requests), model.ledger[-1], competent
    project.resume(run, *AGENT).counts(passed=2)
    release.set()
    assert len(model.sessions(asked)) == 1
    assert run.summary["excluded"][0]["tokens"] == spent[2] + spent[3]
    assert (os.listdir(scratch_parent), processes_under(scratch_parent)) == ([foreign.name], [])


def test_a_session_that_only_its_transcript_records_is_not_repeated(project, model):
    project.ask(1)
    run = project.run(*AGENT)
    rows, asked = run.rows(), len(model.requests)
    (path,) = run.directory.glob("pairs/*/pair.json")
    unfinished = {"kind": "unfinished", "reason": "the run ended before this pair did"}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"sessions": {}, "exclusions": [unfinished]}))
    project.resume(run, *AGENT).counts(passed=1)
    assert (run.rows(), len(model.requests)) == (rows, asked)


def test_a_verdict_that_only_its_transcript_records_is_read_and_not_repeated(project, model):
    project.ask(1)
    model.script = with_judge(agent=answering(baseline="No idea."))
    run = project.run(*AGENT, JUDGE)
    (path,) = run.directory.glob("pairs/*/pair.json")
    whole, pair, asked = json.loads(path.read_text()), json.loads(path.read_text()), len(model.requests)
    del pair["judgements"]["graph"]["passes"][2]
    for session in pair["sessions"].values():
        session["grade"] = {"verdict": "ungraded"}
    path.write_text(json.dumps(pair))
    project.resume(run, *AGENT, JUDGE).counts(passed=1)
    assert (json.loads(path.read_text()), len(model.requests)) == (whole, asked)


def test_a_skip_while_resuming_changes_nothing_that_was_measured(project):
    project.no_question_file()
    project.client(
        "session.question_id == 'dirty' and session.record_model(session.condition)",
        more="""
        @pytest.fixture(autouse=True)
        def service():
            if (OUTSIDE / "down").exists():
                pytest.skip("no service")
        """,
    )
    marked = (
        "@pytest.mark.cbm_question('{0}', id='{0}', expect={{'mentions': ['{1}']}})\ndef test_{0}(): pass\n"
    )
    project.write(
        {"test_q.py": "import pytest\n" + marked.format("wrong", "reserve") + marked.format("dirty", "quote")}
    )
    first = project.run(BAR)
    pairs = first.pairs
    (project.outside / "down").touch()
    assert project.resume(first, BAR).status == pytest.ExitCode.TESTS_FAILED
    assert (first.pairs, first.summary["unmeasured"], first.summary["quality"]["graph"]["mean"]) == (
        pairs,
        1,
        0,
    )


def test_an_earlier_grading_does_not_hide_what_a_resumed_run_graded(project, model, command):
    model.script = failing(lambda request: request.condition == "judge")
    first = project.run(*AGENT, JUDGE, BAR)
    assert command("grade", first.directory, "--judge=none").status == 0
    model.script = with_judge(lambda answers: {label: marks(0.1) for label in answers} | {"better": "tie"})
    project.resume(first, *AGENT, JUDGE, BAR).counts(passed=2, failed=1)
    assert command("report", first.directory, "--format=json").json["quality"]["graph"]["mean"] == 0.1


def test_a_run_whose_latency_broke_off_is_not_paid_for(project, model):
    process, run = project.start(*AGENT, "--cbm-soak=1")
    wait_until((run.directory / "performance.json").exists)
    process.terminate()
    process.communicate()
    project.resume(run, *AGENT, "--cbm-soak=1").assert_refused("could never pass")
    assert not model.requests


@pytest.mark.slow
def test_a_slice_of_the_fault_campaign():
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / "faults.py", "--kills=2", "--questions=5", "--conditions=2"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "kill -9: 2" in done.stdout
