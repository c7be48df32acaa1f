"""The checklist, the command that repeats a run, and report.md's places."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import Exclusion
from pytest_cbm_savings.report import markdown
from pytest_cbm_savings.report.view import view_of

from support.project import BAR, Outcome
from support.records import run_of, side


def unticked(summary):
    return {check["rules"]: check["lacking"] for check in summary["checklist"] if not check["ticked"]}


def test_lines_are_ticked_from_the_runs_evidence(project, model, command):
    run = project.run("--cbm-agent=openai:gpt-4o", BAR)
    assert unticked(run.summary) == {
        "2": "the stand-in ran",
        "11": "not retrieval, architecture, cross-cutting",
        "16": "its class is unknown",
        "17": "--cbm-latency was not given",
        "18": "--cbm-latency was not given",
        "19": "--cbm-soak was not given",
    }
    project.client("session.record_usage(total_tokens=5); return RIGHT")
    project.write({"more.cbm.yaml": "- {question: Why, generated: true}"})
    poor = project.run("--cbm-graph-file-tools")
    assert unticked(poor.summary).keys() - unticked(run.summary).keys() == {"3", "12", "13", "15", "20 to 24"}
    assert "GENERATED: 1 of 3 questions" in poor.text
    by_hand = command("report", run.directory / "usage.csv", "--format=json").json
    assert unticked(by_hand)["4, 5"] == "a usage CSV does not show it"


def test_the_command_repeats_the_run_after_head_has_moved(project, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--cbm-seed=3 -k where")
    monkeypatch.chdir(project.path / "shop")
    run = project.run("..", "--cbm-agent", "probe", "--cbm-orientation=It's ``` $(here).")
    monkeypatch.delenv("PYTEST_ADDOPTS")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    project.commit({"shop/more.py": "def add_tax(): pass"})
    script = (run.directory / "report.md").read_text().split("````sh\n")[1].removesuffix("````\n")
    subprocess.run(["sh", "-c", script], cwd=project.path, check=True, capture_output=True)
    again = Outcome(None, next(project.path.glob(".cbm-savings/*")))
    assert (again.results, again.manifest["controls"]["seed"]) == (run.results, 3)


def test_the_job_summary_gets_the_report_after_what_it_had(project, monkeypatch):
    (page := project.outside / "page.md").write_text("Earlier.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(page))
    run = project.run("--cbm-agent=probe")
    assert page.read_text() == "Earlier.\n" + (run.directory / "report.md").read_text()


def test_the_markdown_of_a_large_run_fits_a_comment_and_keeps_its_end():
    pairs = list(run_of(*[(side(1000 + n), side(500)) for n in range(2000)]).trials)
    pairs[::2] = [replace(pair, exclusions=(Exclusion("API failure", "*" * 2000),)) for pair in pairs[::2]]
    text = markdown.render(view_of(summarise(run_of(*pairs))))
    assert len(text) < 65_536
    assert "And 995 more" in text
    assert "## Reproducibility checklist" in text
