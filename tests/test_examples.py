"""Every directory of conftest_examples, run as its header says in a clone of this project."""

import pytest

from support.model_server import Say
from support.project import ROOT, Outcome
from support.repository import commit, git

pytestmark = pytest.mark.slow

ANSWER = "Redactor, in pytest_cbm_savings/redaction.py. The lock is in pytest_cbm_savings/posix.py."


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The whole project, tests included, since a run is refused if any file gives an answer away."""
    path = tmp_path_factory.mktemp("examples") / "clone"
    # Uncommitted work counts, and what git ignores does not.
    names = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    commit(path, {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    return path


@pytest.fixture
def example(project, clone, monkeypatch):
    """Runs a command from the example's header, with the stand-in where a user has CBM."""
    monkeypatch.chdir(clone)

    def run(name, line=0):
        header = (clone / "conftest_examples" / name / "pyproject.toml").read_text().splitlines()[line]
        comment, program, *arguments = header.partition("(with ")[0].replace("MODEL", "scripted").split()
        assert (comment, program) == ("#", "pytest")
        out = project.outside / "run"
        return Outcome(project.pytest(*arguments, "--cbm-binary=builtin", f"--cbm-out={out}").result, out)

    return run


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


@pytest.mark.parametrize("line", [0, 1], ids=["anthropic", "openai"])
def test_model_api(example, model, line):
    model.script = searching
    run = example("model_api", line)
    run.counts(passed=7)
    assert run.read("spent.json") == {side: sum(model.billed(side)[:2]) for side in ("graph", "baseline")}


def test_custom_client(example, model):
    model.script = searching
    run = example("custom_client")
    run.counts(passed=1)
    (question,) = run.manifest["questions"]
    for side in ("graph", "baseline"):
        assert run.used(side) == model.billed(side)
        assert run.used(side, "answering") == model.billed(side, question["question"])
    assert run.summary["quality"]["graph"]["mean"] == 1


def test_custom_grader(example):
    run = example("custom_grader")
    run.counts(passed=3)
    assert [pair["graph"]["why"] for pair in run.summary["pairs"]] == [
        "has all 1 expected",
        "quotes 5 of 5 lines",
    ]
