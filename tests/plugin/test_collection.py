import subprocess
import sys

import pytest

PYTHON_QUESTIONS = """
    import pytest
    from pytest_cbm_savings import Question

    @pytest.mark.cbm_question("Marked?", id="marked", expect={"cites": ["shop/cart.py"]})
    def test_marked(cbm_question, cbm_pair):
        assert cbm_question.id == cbm_pair.question_id == "marked"
        assert cbm_pair.graph.score == cbm_pair.baseline.score == 1
        assert cbm_pair.graph.usage["full_session"].total_tokens == 60

    @pytest.mark.cbm_question("Without the fixture?")
    def test_bare():
        assert True

    @pytest.mark.parametrize("cbm_question", [Question("One?"), {"question": "Two?"}, "Three?"])
    def test_many(cbm_question, cbm_pair):
        assert cbm_pair.graph.score is None

    def test_fixtures(cbm_worktrees, cbm_project):
        assert cbm_worktrees.graph == cbm_project.root != cbm_worktrees.baseline
        assert cbm_worktrees.withheld == ("questions.cbm.yaml",)
        assert "shop/stock.py" in cbm_project.call("search_graph", name_pattern="reserve").text

    def test_ordinary():
        assert True
    """


@pytest.mark.parametrize("replicates", [1, 2])
def test_every_way_to_declare_a_question(project, replicates):
    project.client()
    project.write(
        {"test_q.py": PYTHON_QUESTIONS, "a.cbm.csv": "question\nA?", "b.cbm.jsonl": '{"question": "B?"}'}
    )
    run = project.run(f"--cbm-replicates={replicates}", "-W", "error::pytest.PytestUnknownMarkWarning")
    run.counts(passed=9 * replicates + 2)
    assert run.tokens["pairs"] == 9 * replicates


def test_without_a_commit_questions_are_skipped(project):
    project.write({"test_q.py": PYTHON_QUESTIONS})
    run = project.pytest("-rs")
    run.counts(passed=1, skipped=8)
    assert "pass --cbm-sha=REV to measure" in run.text
    assert not (project.path / ".cbm-savings").exists()


def test_unused_the_plugin_imports_nothing_heavy(tmp_path):
    (tmp_path / "test_it.py").write_text("def test(): pass")
    code = "import sys, pytest; pytest.main(['-q']); print(*sorted(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    loaded = output.splitlines()[-1].split()
    assert not {"git", "mcp", "openai", "jsonschema", "yaml"} & set(loaded)
    ours = [name.partition(".")[2] for name in loaded if name.startswith("pytest_cbm_savings.")]
    assert ours == ["names", "options", "plugin", "plugin.hookspecs", "settings"]


@pytest.mark.parametrize("option", ["--collect-only", "--setup-only", "--setup-plan", "--fixtures"])
def test_looking_spends_nothing(project, model, option):
    run = project.run("--cbm-agent=openai:scripted", "--cbm-gate=min-pairs=1", option)
    assert run.status == pytest.ExitCode.OK
    assert not model.requests
    assert not run.directory.exists()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (
            "@pytest.mark.cbm_question('Q', expects={'a': 1})\ndef test(): ...",
            "test_q.py:2: unknown key 'expects'",
        ),
        (
            "@pytest.mark.cbm_question('Q', expect={'cites': ['x.py']})\ndef test(): ...",
            "test_q.py:2: x.py does",
        ),
        ("def test(cbm_pair): ...", "test_q.py:2: test[r1] needs exactly one question"),
        ("@pytest.mark.parametrize('cbm_question', ['Q', 'Q'])\ndef test(cbm_pair): ...", "is given twice"),
        (
            "@pytest.fixture(params=['x'])\ndef cbm_question(request): ...\ndef test(cbm_pair): ...",
            "your own cbm_question fixture cannot build one",
        ),
        (
            "import unittest\nclass T(unittest.TestCase):\n"
            " @pytest.mark.cbm_question('Q')\n def test(self): ...",
            "a unittest method cannot have replicates",
        ),
        ("import missing_module", "collection failed, so questions may be missing"),
    ],
)
def test_a_bad_python_question_is_refused(project, code, error):
    project.client()
    project.write({"test_q.py": f"import pytest\n{code}"})
    project.run("--continue-on-collection-errors", "--cbm-replicates=2").assert_refused(error)


def test_a_run_with_no_questions_is_a_usage_error(project):
    project.run("--cbm-agent=probe", "-k", "nothing").assert_refused("all of them are deselected or skipped")
    project.no_question_file()
    project.write({"test_it.py": "def test(): pass"})
    project.run("--cbm-agent=probe").assert_refused("There are no questions to measure")


def test_running_ahead_respects_skips_and_other_fixtures(project):
    project.client("""
        assert session.question not in ("Skipped", "Skipped by text", "Not run")
        assert session.question != "Prepared" or (OUTSIDE / "prepared").exists()
        """)
    tests = f"""
        import pathlib, pytest

        @pytest.fixture
        def prepared():
            pathlib.Path({str(project.outside)!r}, "prepared").touch()

        @pytest.mark.cbm_question("Prepared")
        def test_prepared(prepared, cbm_pair): ...

        @pytest.mark.skip
        @pytest.mark.cbm_question("Skipped", expect={{"cites": ["stale.py"]}})
        def test_skipped(): ...

        @pytest.mark.skipif("1 + 1 == 2")
        @pytest.mark.cbm_question("Skipped by text")
        def test_skipped_by_text(): ...

        @pytest.mark.xfail(run=False)
        @pytest.mark.cbm_question("Not run")
        def test_not_run(): ...
        """
    project.write({"test_q.py": tests})
    run = project.run("--cbm-gate=min-pairs=3")
    run.counts(passed=4, skipped=2, xfailed=1)
    assert len(run.pairs) == 3
    assert "SUBSET: 1 skipped by marks; 2 skipped while running." in run.text


def test_no_pair_is_in_flight_while_another_test_runs(project):
    project.client("(OUTSIDE / session.question_id).touch()")
    test = f"import os, time\ndef test(): time.sleep(1); assert not os.path.exists('{project.outside}/z')"
    project.write({"test_between.py": test, "z.cbm.yaml": "- {id: z, question: Z}"})
    project.run().counts(passed=4)


@pytest.mark.parametrize("place", ["conftest.py", "skipper.py"])
def test_a_question_that_a_hook_skips_is_in_no_figure(project, monkeypatch, place):
    hook = "import pytest\ndef pytest_runtest_setup(item):\n    if item.name == 'callers': pytest.skip()"
    project.write({place: hook})
    monkeypatch.syspath_prepend(project.path)
    run = project.run("--cbm-agent=probe", *(["-p", "skipper"] if place == "skipper.py" else []))
    run.counts(passed=1, skipped=1)
    assert (run.tokens["pairs"], len(run.rows()), run.summary["scope"]["subset"]) == (
        1,
        2,
        "1 skipped while running",
    )
    assert place != "conftest.py" or len(run.pairs) == 1
