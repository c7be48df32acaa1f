"""Every directory of conftest_examples, on this project's own source as it stands."""

import shutil

import pytest

from support.model_server import Say
from support.project import ROOT
from support.repository import commit, git

ANSWER = "Redactor, in pytest_cbm_savings/redaction.py. The lock is in pytest_cbm_savings/posix.py."


@pytest.fixture
def example(project):
    git(project.path, "rm", "-r", "--quiet", ".")
    (project.path / "pyproject.toml").unlink()
    for name in ("pytest_cbm_savings", "conftest_examples"):
        shutil.copytree(ROOT / name, project.path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    git(project.path, "add", ".")
    commit(project.path, {"README.md": "A copy."})
    return lambda name, *options: project.run(f"conftest_examples/{name}", "--cbm-binary=builtin", *options)


def searching(request):
    if request.step:
        return Say(ANSWER)
    if request.condition == "graph":
        return Say(calls=[("search_graph", {"project": request.project, "name_pattern": "^Redactor$"})])
    return Say(calls=[("grep", {"pattern": "redact", "ignore_case": True, "context": 5})])


def test_every_example_has_a_test():
    for path in (ROOT / "conftest_examples").iterdir():
        assert f"test_{path.name}" in globals()


def test_quickstart(example):
    run = example("quickstart")
    run.counts(passed=7)
    assert [window["pairs"] for window in run.summary["windows"].values()] == [5, 5]
    assert run.summary["quality"]["baseline"]["mean"] == 1
    assert run.summary["scope"]["subset"] is None
    assert "counting with HuggingFaceTB/SmolLM2-135M-Instruct" in run.text


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_model_api(example, model, provider):
    model.script = searching
    run = example("model_api", f"--cbm-agent={provider}:scripted")
    run.counts(passed=7)
    assert run.read("spent.json") == {side: sum(model.billed(side)[:2]) for side in ("graph", "baseline")}


def test_custom_client(example, model):
    model.script = searching
    run = example("custom_client", "--cbm-agent=custom:scripted")
    run.counts(passed=1)
    for side in ("graph", "baseline"):
        assert run.used(side) == model.billed(side)
        assert run.used(side, "answering") == model.billed(
            side, "Which class keeps API keys out of transcripts?"
        )
    assert run.summary["quality"]["graph"]["mean"] == 1


def test_custom_grader(example):
    run = example("custom_grader")
    run.counts(passed=3)
    assert [pair["graph"]["why"] for pair in run.summary["pairs"]] == [
        "has all 1 expected",
        "quotes 5 of 5 lines",
    ]
