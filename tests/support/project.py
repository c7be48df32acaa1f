"""A user's project, so that an end-to-end test reads as a story: write files, run pytest, read results."""

import csv
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from textwrap import dedent, indent

import psutil
import pytest

from pytest_cbm_savings.plugin import controller

from .repository import QUESTIONS, RIGHT, SHOP, commit, write

ROOT = Path(__file__).parents[2]
BAR = "--cbm-gate=min-graph-quality=0.8"


def shared(name):
    """Recorded data that may lie beside the project."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the project")
    return path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def processes_under(directory):
    """Live processes whose CBM runtime directory is below this one."""
    environments = ((p, p.info["environ"] or {}) for p in psutil.process_iter(["environ"]))
    return [
        p for p, variables in environments if variables.get("CBM_RUNTIME_DIR", "").startswith(str(directory))
    ]


@dataclass
class Outcome:
    result: pytest.RunResult | None
    directory: Path

    @property
    def status(self):
        return self.result.ret

    @property
    def text(self):
        """All output, with the summary's line wrapping undone."""
        return " ".join(" ".join(self.result.outlines + self.result.errlines).split())

    def counts(self, **expected):
        self.result.assert_outcomes(**expected)

    def read(self, name):
        return json.loads((self.directory / name).read_text())

    @property
    def summary(self):
        return self.read("summary.json")

    @property
    def manifest(self):
        return self.read("manifest.json")

    @property
    def tokens(self):
        return self.summary["windows"]["full_session"]["tokens"]

    @property
    def gates(self):
        return {gate["name"]: gate["passed"] for gate in self.summary["gates"]}

    @property
    def pairs(self):
        return {
            path.parent.name: json.loads(path.read_text())
            for path in self.directory.glob("pairs/*/pair.json")
        }

    @property
    def results(self):
        """All that does not depend on when, where and by which command the run was made."""
        summary = self.summary
        for result in (summary, *summary["conditions"].values()):
            result["index"] = None
            result["scope"] |= {"created": None, "command": None}
        for standing in summary["ranking"]["standings"].values() if summary["ranking"] else ():
            standing["index_seconds"] = None
        return summary, self.manifest["trials"], [row | {"wall_time_ms": None} for row in self.rows()]

    def rows(self, name="usage.csv"):
        with (self.directory / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def used(self, condition, window="full_session"):
        """(input, output, tool calls) over usage.csv."""
        rows = [row for row in self.rows() if (row["condition"], row["window"]) == (condition, window)]
        return tuple(
            sum(int(row[key]) for row in rows) for key in ("input_tokens", "output_tokens", "tool_calls")
        )

    def assert_refused(self, *phrases):
        assert self.status == pytest.ExitCode.USAGE_ERROR, self.text
        for phrase in phrases:
            assert phrase in self.text
        assert not self.pairs


class Project:
    """The shop, committed with its questions, in the current directory."""

    def __init__(self, pytester, monkeypatch, tokenizer):
        self._pytester = pytester
        self._tokenizer = tokenizer
        self._numbers = count(1)
        self.outside = pytester.path
        self.path = pytester.mkdir("shop")
        self.sha = commit(self.path, SHOP | {"questions.cbm.yaml": QUESTIONS})
        self.configure()
        monkeypatch.chdir(self.path)
        # A real -v would change pytest's own output, and the command that a run records.
        self._monkeypatch, self._is_verbose = monkeypatch, controller.is_verbose
        monkeypatch.setattr(controller, "is_verbose", lambda config: True)

    def print_as_for_a_user(self):
        """Without this, a run in this process prints its whole report, as under -v."""
        self._monkeypatch.setattr(controller, "is_verbose", self._is_verbose)

    def write(self, files):
        write(self.path, files)

    def commit(self, files):
        self.sha = commit(self.path, files)

    def configure(self, settings=""):
        defaults = f"[tool.cbm-savings]\ntokenizer = '{self._tokenizer}'\nbinary = 'builtin'\n"
        self.write({"pyproject.toml": defaults + dedent(settings)})

    def another_repository(self):
        commit(self.outside / "other", {"README.md": "Another."})
        return self.outside / "other"

    def ask(self, number):
        """That many questions, q0 and on, all with the same right answer."""
        lines = (
            f"- {{id: q{n}, question: Question {n}, expect: {{mentions: [quote]}}}}" for n in range(number)
        )
        self.write({"questions.cbm.yaml": "\n".join(lines)})

    def no_question_file(self):
        (self.path / "questions.cbm.yaml").unlink()

    def client(self, body="", more=""):
        """A custom client. Unless `body` returns first, it answers rightly, and cheaper with the graph."""
        code = f"""\
import os, subprocess, time
from pathlib import Path
import pytest
from pytest_cbm_savings import BudgetSpent, Grade, IsolationBreach

RIGHT = {RIGHT!r}
OUTSIDE = Path({str(self.outside)!r})

def pytest_cbm_run_session(session):
    graph = session.condition == "graph"
{indent(dedent(body), "    ")}
    session.record_usage(input_tokens=50 if graph else 190, output_tokens=10, tool_calls=1 if graph else 4)
    return RIGHT

{dedent(more)}
"""
        self.write({"conftest.py": code})

    def faulty_cbm(self, methods):
        """The option that runs the stand-in with some of its tools overridden."""
        path = self.outside / "faulty-cbm"
        path.write_text(f"""\
#!{sys.executable}
import os, sys, time
from pathlib import Path
from pytest_cbm_savings.conditions.servers.stand_in.server import main
from pytest_cbm_savings.conditions.servers.stand_in.tools import ToolError, Tools

OUTSIDE = Path({str(self.outside)!r})

class Faulty(Tools):
{indent(dedent(methods), "    ")}

main(Faulty)
""")
        path.chmod(0o755)
        return f"--cbm-binary={path}"

    def _arguments(self, arguments):
        directory = self.outside / f"run{next(self._numbers)}"
        return directory, ["--cbm-sha=HEAD", f"--cbm-out={directory}", *map(str, arguments)]

    def pytest(self, *arguments):
        """Only these arguments."""
        return Outcome(self._pytester.runpytest_inprocess(*arguments), self.outside / "none")

    def run(self, *arguments):
        directory, arguments = self._arguments(arguments)
        return Outcome(self._pytester.runpytest_inprocess(*arguments), directory)

    def resume(self, run, *arguments):
        return Outcome(self.pytest(f"--cbm-resume={run.directory}", *arguments).result, run.directory)

    def run_in_subprocess(self, *arguments):
        directory, arguments = self._arguments(arguments)
        return Outcome(self._pytester.runpytest_subprocess(*arguments), directory)

    def start(self, *arguments):
        """A pytest process in its own group, for a test to signal."""
        directory, arguments = self._arguments(arguments)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(
            [sys.executable, "-m", "pytest", *arguments], **pipes, text=True, start_new_session=True
        )
        return process, Outcome(None, directory)
