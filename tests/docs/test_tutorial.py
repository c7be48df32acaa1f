"""The tutorial's commands, run from the page in one shell."""

import os
import re
import shlex
import subprocess
import sysconfig
from dataclasses import dataclass

import pytest

from support.project import ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)^END|.*)\n", re.MULTILINE)
SEPARATOR = "--- next command, after status"

# Only `run` starts CBM.
WITH_THE_STAND_IN = """
cbm-savings() { if [ "$1" = run ]; then set -- "$@" --binary=builtin; fi; command cbm-savings "$@"; }
"""


@dataclass
class Step:
    command: str
    shown: str
    printed: str = ""
    status: int | None = None


def follow_the_page(directory, prelude):
    steps = []
    for block in BLOCK.findall(PAGE):
        parts = COMMAND.split(block)[1:]
        steps += [Step(command, shown) for command, shown in zip(parts[::2], parts[1::2], strict=True)]
    # The status is put back, for a command of the page that reads it.
    script = "".join(f'{step.command}\ns=$?; echo "{SEPARATOR} $s"; (exit $s)\n' for step in steps)
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= identity | {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "CLONE": str(ROOT),
        "COLUMNS": "80",
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
    }
    output = subprocess.run(
        ["bash", "-c", f"exec 2>&1\n{prelude}\n{script}"],
        cwd=directory,
        env=environment,
        capture_output=True,
        text=True,
    ).stdout
    parts = re.split(rf"{SEPARATOR} (\d+)\n", output)[:-1]
    for step, printed, status in zip(steps, parts[::2], parts[1::2], strict=True):
        step.printed, step.status = printed, int(status)
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        status_is_shown = following and following.command == "echo $?"
        assert step.status == (int(following.shown) if status_is_shown else 0), step.printed
    return steps


def assert_as_shown(step):
    """A line of three dots stands for any lines, and times vary."""

    def plain(text):
        return " ".join(re.sub(r"\b[\d.]+ s\b", "TIME", text).split())

    excerpts = re.split(r"^\.\.\.\n", step.shown, flags=re.MULTILINE)
    pattern = ".*".join(re.escape(plain(excerpt)) for excerpt in excerpts)
    assert re.fullmatch(pattern, plain(step.printed)), f"$ {step.command}\n{step.printed}"


@pytest.mark.skipif(bool(os.environ.get("CBM_BINARY")), reason="the real CBM runs it")
def test_with_the_stand_in(tmp_path):
    """Its figures differ from CBM's, but the baseline's and the rest of the output do not."""
    steps = follow_the_page(tmp_path, WITH_THE_STAND_IN)
    for step in steps:
        if not step.command.startswith(("cbm-savings run", "cbm-savings report", "cbm-savings show")):
            assert_as_shown(step)
    baseline_lines = [
        line for step in steps for line in step.shown.splitlines() if line.startswith("baseline")
    ]
    printed = " ".join("".join(step.printed for step in steps).split())
    assert baseline_lines
    assert [line for line in baseline_lines if " ".join(line.split()) not in printed] == []


def test_with_a_real_cbm(tmp_path, real_cbm):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codebase-memory-mcp").symlink_to(os.path.abspath(os.environ["CBM_BINARY"]))
    steps = follow_the_page(tmp_path, f"PATH={shlex.quote(str(tmp_path / 'bin'))}:$PATH")
    (version,) = re.findall(r"output below is from (CBM [\d.]+\d)", PAGE)
    if not any(f"{version}," in step.printed for step in steps):
        pytest.skip(f"the commands work, but the page's figures are those of {version}")
    for step in steps:
        assert_as_shown(step)
