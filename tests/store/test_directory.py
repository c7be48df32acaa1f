"""`cbm-savings report` works from the directory alone, and old directories keep opening."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_cbm_savings.cli import main

from support.project import BAR
from support.records import FORMAT_1

RELEASED_FORMATS = (1, 2)


def contains(new, old):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(contains(*pair) for pair in zip(new, old, strict=True))
    return new == old


@pytest.mark.parametrize("number", RELEASED_FORMATS)
def test_a_directory_of_each_format_opens_whole(command, number):
    directory = FORMAT_1.with_name(f"format-{number}")
    written = json.loads((directory / "summary.json").read_text())
    # The verdict is worded anew from the figures.
    del written["verdict"]
    if number == 1:
        # It passed its gate although a pair had failed.
        del written["gates"], written["incomplete"]
    else:
        # It counted the refresh before one session twice, since a later attempt took that session over.
        median = pytest.approx(0.000773, abs=1e-6)
        written["index"] |= {"refreshes": 2, "refresh_median_seconds": median}
        written["index"]["refresh_classes"] = dict.fromkeys(written["index"]["refresh_classes"], 2)
    assert contains(command("report", directory, "--format=json").json, written)
    assert command("report", directory, "--format=csv").output == (directory / "usage.csv").read_text()


@pytest.mark.parametrize("number", RELEASED_FORMATS)
def test_compare_and_plan_work_on_each_format(command, number):
    directory = FORMAT_1.with_name(f"format-{number}")
    changes = command("compare", directory, directory, "--format=json").json
    assert (changes["measures"]["tokens"]["graph"]["change"], changes["controls"]) == (0, [])
    assert "this one has 2" in command("plan", directory).error


def test_an_excluded_pair_fails_a_gate_that_the_other_pairs_meet(command):
    done = command("report", FORMAT_1, "--format=json")
    (gate,) = done.json["gates"]
    assert (done.status, gate["passed"], gate["value"] >= gate["threshold"]) == (1, False, True)


def test_report_recomputes_every_output_without_the_repository(project):
    run = project.run("--cbm-agent=probe", "--cbm-orientation=Look.", BAR)
    derived = {"json": "summary.json", "markdown": "report.md", "csv": "usage.csv"}
    written = {form: (run.directory / name).read_text() for form, name in derived.items()}
    for name in derived.values():
        (run.directory / name).unlink()
    shutil.rmtree(project.path / ".git")

    def report(*options):
        command = [Path(sys.executable).with_name("cbm-savings"), "report", run.directory, *options]
        return subprocess.run(command, capture_output=True, text=True)

    assert {form: report("--format", form).stdout for form in derived} == written
    plain = report()
    assert plain.returncode == 0
    assert " ".join(plain.stdout.split("Run directory")[0].split()) in run.text
    assert report("--gate=min-pairs=3").returncode == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "error"),
    [
        ("manifest.json", '"format_version": 1', '"format_version": 99', "Upgrade pytest-cbm-savings"),
        ("manifest.json", "pytest-cbm-savings run", "other", "is not a run directory"),
        (
            "pairs/where-r1-standin/pair.json",
            '"tool_calls": 1',
            '"tool_calls": "x"',
            "pair.json cannot be read",
        ),
        ("pairs/where-r1-standin/pair.json", '"graph": {', '"graph": ', "pair.json cannot be read"),
    ],
)
def test_a_damaged_directory_is_an_error_and_not_a_smaller_result(tmp_path, capsys, name, old, new, error):
    path = shutil.copytree(FORMAT_1, tmp_path / "run") / name
    path.write_text(path.read_text().replace(old, new))
    assert main(["report", str(tmp_path / "run")]) == 2
    assert error in capsys.readouterr().err
