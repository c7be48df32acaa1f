"""`cbm-savings run`, in a process of its own as people start it."""

import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.repository import QUESTIONS, git

BIN = Path(sys.executable).parent


def run(*arguments, **environment):
    variables = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"} | environment
    command = arguments if arguments[:1] == ("cbm-savings",) else ("cbm-savings", "run", *arguments)
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def on_a_terminal(typed, *arguments):
    """The exit status, and what the terminal showed."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [BIN / "cbm-savings", "run", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return process.returncode, " ".join(shown.decode().split())


def summary(project):
    return json.loads(max(project.path.glob(".cbm-savings/*/summary.json")).read_text())


def test_it_gives_a_verdict_where_nothing_is_prepared_and_writes_only_its_run(project, model):
    git(project.path, "rm", "-q", "questions.cbm.yaml")
    (project.path / "pyproject.toml").unlink()
    project.commit(
        {"pytest.ini": "[pytest]\naddopts = --no-such-option\n", "conftest.py": "import missing\n"}
    )
    options = ("--agent=openai:gpt-4o", "--binary=builtin")
    stopped = run(*options, "--max-run-tokens=1", PYTEST_ADDOPTS="--nor-this")
    resume = next(line for line in stopped.stdout.splitlines() if "--resume=" in line)
    done = run(*shlex.split(resume.replace("--max-run-tokens=1", "")))
    assert (stopped.returncode, done.returncode) == (1, 0), done.stdout + done.stderr
    scope = summary(project)["scope"]
    assert scope["generated_questions"] == scope["counted_pairs"] == len(model.sessions()) / 2 > 2
    assert scope["subset"] is None
    assert "only a floor" in stopped.stdout
    assert "that the run has" in " ".join(done.stdout.split())
    assert git(project.path, "status", "--porcelain", "--ignored") == "!! .cbm-savings/"


def test_it_takes_every_question_file_and_our_hooks_and_settings_from_their_own_file(project):
    table = (project.path / "pyproject.toml").read_text()
    project.write(
        {
            "pyproject.toml": "[project]\nname = 'shop'\n",
            "cbm-savings.toml": table.partition("\n")[2] + "agent = 'probe'\ngates = {min-pairs = 5}\n",
            "deep/down/More.CBM.yaml": QUESTIONS.replace("id: ", "id: more-"),
            "conftest.py": "def pytest_cbm_grade():\n    return 'PARTIAL'\n",
            "other/cbm-savings.toml": "replicates = 2\n",
            "other/theirs.cbm.yaml": QUESTIONS,
        }
    )
    assert run().returncode == 1
    found = summary(project)
    assert (found["quality"]["graph"]["partial"], found["scope"]["subset"]) == (4, None)
    assert [(gate["name"], gate["passed"]) for gate in found["gates"]] == [("min-pairs", False)]


@pytest.mark.parametrize(
    ("text", "pyproject", "problem"),
    [
        ("seed = 1\n", None, "has settings too"),
        (
            "[tool.cbm-savings]\nseed = 1\n",
            "",
            "cbm-savings.toml:1: in this file, settings stand at the top level",
        ),
        ("\nsede = 1\n", "", "cbm-savings.toml:2: unknown key 'sede'. Did you mean 'seed'?"),
    ],
)
def test_a_settings_file_that_is_wrong_is_refused(project, command, text, pyproject, problem):
    project.write({"cbm-savings.toml": text} | ({} if pyproject is None else {"pyproject.toml": pyproject}))
    refused = command("run", "--agent=probe")
    assert (refused.status, problem in refused.error) == (2, True)
    project.run("--cbm-agent=probe").assert_refused(problem)


def test_tasks_are_measured_at_their_own_commit_and_skipped_at_another(project, model):
    earlier = project.sha
    project.commit({"shop/stock.py": "def hold(item):\n    return item\n"})
    task = {"id": "task", "question": "Rename it.", "sha": earlier, "from_commit": project.sha}
    project.write({"history.cbm.jsonl": json.dumps(task | {"expect": {"items": ["shop/stock.py::reserve"]}})})
    assert "a model may remember them" in " ".join(
        run("history.cbm.jsonl", "--agent=openai:m").stdout.split()
    )
    assert summary(project)["scope"]["sha"] == earlier
    at_head = project.run("--cbm-agent=openai:m")
    at_head.counts(passed=2, skipped=1)
    assert at_head.summary["not_applicable"] == {"task": f"it is to be asked at {earlier[:7]}"}


@pytest.mark.slow
def test_on_a_terminal_it_asks_first_and_a_no_leaves_nothing(project):
    project.client('(OUTSIDE / "spent").touch()')
    status, shown = on_a_terminal("\n")
    assert "4 sessions of custom to run" in shown
    assert (status, "Go on? [y/N]" in shown) == (2, True)
    assert not (project.path / ".cbm-savings").exists()
    assert not (project.outside / "spent").exists()
    assert (on_a_terminal("y\n")[0], summary(project)["scope"]["counted_pairs"]) == (0, 2)
    status, shown = on_a_terminal("n\n", "--yes")
    assert (status, "Go on?" in shown, "Likely use: 520 tokens" in shown) == (0, False, True)
