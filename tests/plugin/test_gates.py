from xml.etree import ElementTree

import pytest

from support.project import BAR

FIVE = "".join(f"- {{id: q{n}, question: Who?, expect: {{mentions: [quote]}}}}\n" for n in range(5))
PAIRS = "--cbm-gate=min-pairs=1"


def many(project, count):
    lines = (f"- {{id: q{n}, question: Q{n}, expect: {{mentions: [total]}}}}\n" for n in range(count))
    project.write({"questions.cbm.yaml": "".join(lines)})


def test_each_gate_is_a_test_in_the_last_line_and_in_junit(project):
    junit = project.outside / "junit.xml"
    run = project.run("--cbm-agent=probe", BAR, "--cbm-gate=min-token-reduction=99%", f"--junitxml={junit}")
    assert run.status == pytest.ExitCode.TESTS_FAILED
    assert "1 failed, 3 passed" in run.result.outlines[-1]
    cases = {case.get("name"): case for case in ElementTree.parse(junit).iter("testcase")}
    assert {name: case.find("failure") is not None for name, case in cases.items()} == {
        "where": False,
        "callers": False,
        "min-graph-quality": False,
        "min-token-reduction": True,
    }
    outputs = [run.text, (run.directory / "report.md").read_text()]
    for text in [*outputs, *(ElementTree.tostring(case, encoding="unicode") for case in cases.values())]:
        assert "PROBE" in text
        assert "STAND-IN" in text
    assert {row["run_id"][-14:] for row in run.rows()} == {"-probe-standin"}


def test_a_saving_that_meets_the_bar(project):
    project.client()
    project.write({"questions.cbm.yaml": FIVE})
    run = project.run(BAR, "--cbm-gate=min-token-reduction=70", "--cbm-gate=min-tool-call-reduction=75")
    run.counts(passed=8)
    assert run.summary["verdict"]["kind"] == "saves"
    assert "tokens 5 1,000 300 70.0% fewer" in run.text


def test_the_aggregation_and_the_bound_are_fixed_in_the_manifest(project, command):
    project.client(
        "if graph and session.question_id == 'q0': return session.record_usage(total_tokens=9999) or RIGHT"
    )
    project.write({"questions.cbm.yaml": FIVE})
    project.configure("aggregation = 'median'\ngate-on = 'bound'")
    run = project.run("--cbm-gate=min-graph-quality=0.4", "--cbm-gate=min-token-reduction=20")
    assert (run.summary["scope"]["aggregation"], run.tokens["reduction_pct"]) == ("median of pair ratios", 70)
    assert run.gates == {"min-graph-quality": True, "min-token-reduction": False}
    assert command("report", run.directory, "--gate-on=estimate").status == 0
    assert "fixed its own" in command("report", run.directory, "--aggregation=totals").error


def test_a_gate_that_could_never_pass_is_refused_before_spending(project):
    project.client()
    project.run(BAR, "--cbm-gate-on=bound").assert_refused("an interval needs 5 questions, not 2")
    project.run("--cbm-gate=min-pairs=3").assert_refused(
        "min-pairs = 3 could never pass: the plan has only 2"
    )
    project.write({"questions.cbm.yaml": FIVE})
    run = project.run(BAR, "--cbm-gate-on=bound", "--cbm-replicates=9")
    run.assert_refused("a lower bound of 0.478. It needs 17 questions")


@pytest.mark.parametrize(
    ("selection", "label"),
    [
        (["-k", "where"], "1 of 2 pairs deselected"),
        (["questions.cbm.yaml::where"], "only questions.cbm.yaml::where"),
    ],
)
def test_a_chosen_subset_is_gated_and_labelled(project, selection, label):
    run = project.run("--cbm-agent=probe", BAR, *selection)
    assert (run.status, run.gates) == (0, {"min-graph-quality": True})
    assert f"SUBSET: {label}" in run.text


@pytest.mark.parametrize("jobs", [1, 3])
def test_exitfirst_starts_nothing_new_keeps_what_is_in_flight_and_passes_no_gate(project, jobs):
    many(project, 8)
    project.client("if session.question_id == 'q1': raise OSError")
    run = project.run("-x", PAIRS, f"--cbm-jobs={jobs}")
    assert len(run.pairs) == 1 + jobs
    assert len(run.summary["pairs"]) == jobs
    assert run.gates == {"min-pairs": False}
    run.counts(passed=1, errors=1, failed=1)


def test_last_failed_passes_no_gate(project):
    project.client("if session.question_id == 'where' and not (OUTSIDE / 'run2').exists(): raise OSError")
    project.run("--cbm-replicates=2")
    run = project.run("--lf", PAIRS, "--cbm-replicates=2")
    assert sorted(run.pairs) == ["where-r1-standin", "where-r2-standin"]
    assert run.gates == {"min-pairs": False}
    assert "picked by earlier outcomes (--lf)" in run.text


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_runtest_setup(): pytest.skip()",
        "def pytest_itemcollected(item): item.add_marker(pytest.mark.xfail)",
        "def pytest_runtest_setup(): pytest.exit('enough', returncode=0)",
    ],
)
def test_a_run_that_measured_nothing_is_red_even_without_gates(project, conftest):
    project.client("raise OSError", more=conftest)
    assert project.run().status == pytest.ExitCode.TESTS_FAILED


def test_a_rerun_keeps_every_attempt_and_scores_the_first_valid_one(project):
    project.no_question_file()
    project.client("if not (OUTSIDE / 'failed').exists(): (OUTSIDE / 'failed').touch(); raise OSError")
    test = "import pytest\n@pytest.mark.cbm_question('Q', id='q')\ndef test(cbm_pair): assert not cbm_pair"
    project.write({"test_q.py": test})
    run = project.run("--reruns=3", PAIRS)
    assert sorted(run.pairs) == ["q-r1-a2-standin", "q-r1-standin"]
    assert (run.tokens["pairs"], len(run.summary["excluded"]), run.gates) == (1, 1, {"min-pairs": True})


@pytest.mark.parametrize(
    ("result", "mean"), [("'PARTIAL'", 0.5), ("0", 0), ("Grade('FAIL', 'no')", 0), ("None", 1)]
)
def test_the_grade_hook_wins_over_expect(project, result, mean):
    project.client(more=f"async def pytest_cbm_grade(answer, source): return {result}")
    assert project.run().summary["quality"]["graph"]["mean"] == mean


def test_a_broken_grader_is_an_error_and_its_answers_are_ungraded(project):
    project.client(more="def pytest_cbm_grade(): return 0.7")
    run = project.run(BAR)
    run.counts(errors=2, failed=1)
    assert (run.summary["quality"]["graph"]["ungraded"], run.tokens["pairs"]) == (2, 2)


def test_a_broken_listener_fails_the_run_but_loses_no_pair(project):
    project.client(more="def pytest_cbm_record_usage(row): raise OSError('dashboard is down')")
    run = project.run()
    assert (run.status, run.tokens["pairs"]) == (pytest.ExitCode.TESTS_FAILED, 2)
    assert "dashboard is down" in run.text


def test_a_rerun_after_a_test_timed_out_waits_for_the_pair_in_flight(project):
    project.client(
        "if not calls: calls.append(1); os.kill(os.getpid(), signal.SIGALRM); time.sleep(0.5)",
        more="import signal; calls = []; signal.signal(signal.SIGALRM, lambda *_: pytest.fail('Timeout'))",
    )
    run = project.run_in_subprocess("--reruns=1", "-k", "where")
    assert run.result.parseoutcomes()["rerun"] == 1
    assert (list(run.pairs), run.tokens["pairs"]) == (["where-r1-standin"], 1)


def test_xfail_does_not_turn_a_broken_set_up_into_a_chosen_subset(project):
    project.client(more="@pytest.fixture\ndef broken(): raise OSError")
    test = "import pytest\n@pytest.mark.xfail\n@pytest.mark.cbm_question('Q')\ndef test(broken): ..."
    project.write({"test_q.py": test})
    assert project.run(PAIRS).gates == {"min-pairs": False}


def test_other_ways_to_narrow_a_run_are_labelled(project, monkeypatch):
    skipped = "import pytest\npytest.importorskip('absent')\n@pytest.mark.cbm_question('Q')\ndef test(): ..."
    project.client()
    project.write({"sub/a.cbm.yaml": "- A", "sub/b.cbm.yaml": "- B", "sub/test_q.py": skipped})
    monkeypatch.chdir("sub")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--ignore=b.cbm.yaml")
    assert (
        project.run().summary["scope"]["subset"] == "only sub; without b.cbm.yaml; sub/test_q.py was skipped"
    )
