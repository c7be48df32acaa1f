"""What report.html says, and where it comes from."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.performance import summarise_performance
from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import Exclusion, Provenance
from pytest_cbm_savings.report.html import limits
from pytest_cbm_savings.report.parts import Checklist, Command, Table, flattened
from pytest_cbm_savings.report.performance import performance_view
from pytest_cbm_savings.report.view import view_of
from pytest_cbm_savings.store.directory import RunDirectory
from pytest_cbm_savings.store.gradings import Gradings

from support.pages import FORMAT_2, page_of, plot, sides, words
from support.records import FORMAT_1, run_of, side
from support.repository import RIGHT


def texts_of(view):
    yield from view.lead
    for section in (*view.sections, *view.appendix):
        yield section.title
        for part in flattened(section):
            match part:
                case Table(header, rows):
                    yield from map(" ".join, [header, *rows])
                case Checklist(lines):
                    yield from (f"{'yes' if ticked else 'NO'} {text}" for ticked, text in lines)
                case Command(text) | str(text):
                    yield text


def headings(page):
    return re.findall("<h2>(.*?)</h2>", page)


@pytest.mark.parametrize("directory", [FORMAT_1, FORMAT_2])
def test_every_released_format_gets_all_the_words_of_the_other_reports(command, directory):
    view = view_of(summarise(Gradings(RunDirectory(directory)).read()))
    page = words(command("report", directory, "--format=html").output)
    assert [text for text in texts_of(view) if " ".join(text.replace("`", "").split()) not in page] == []


def test_a_run_writes_the_page_and_grade_writes_it_again(project, model, command):
    run = project.run("--cbm-agent=openai:gpt-4o", "--cbm-gate=min-pairs=1")
    path = run.directory / "report.html"
    page = path.read_text()
    assert page == command("report", run.directory, "--format=html").output
    assert headings(page)[:2] == ["Questions, worst first", "Gates"]
    assert headings(page)[-4:] == ["Pairs", "Terms", "Reproducibility checklist", "To repeat this run"]
    assert words(page).index("STAND-IN: the built-in") < words(page).index("Scope of the claim")
    assert re.findall('<a class="flag"[^>]*>(.*?)<', page) == ["STAND-IN"]
    titles = ["Tokens by question", "Quality against tokens", "Tokens by part", "Context growth per step"]
    assert all("<svg" in plot(page, title) for title in titles)
    # A plot whose section had been renamed would get a second one.
    expected = {section.title for section in view_of(summarise(RunDirectory(run.directory).read())).sections}
    assert set(headings(page)[:-4]) - expected == {"Questions, worst first"}
    baseline, graph = sides(page, "callers")
    assert f"Answer {RIGHT} Grade PASS" in graph
    assert re.findall(r"(\w+) \{", baseline) == ["grep", "read_file", "read_file"]
    assert re.search(
        r'trace_path {"project": "shop", "function_name": "add_tax"} → \d+ characters .*quote', graph
    )
    assert re.search(r"Over \d requests: prompts and tool schemas [\d,]+, tool results \d", graph)

    questions = project.path / "questions.cbm.yaml"
    questions.write_text(questions.read_text().replace("[total, quote]", "[total, reserve]"))
    command("grade", run.directory, f"--questions={questions}")
    assert "Expected mentions: total, reserve" in words(path.read_text())
    assert "Grade PASS" not in sides(path.read_text(), "callers")[1]


def test_each_side_has_its_own_passes_of_the_judge_with_their_quotations(command):
    page = command("report", FORMAT_2, "--format=html").output
    baseline, graph = sides(page, "where")
    assert re.findall(r"pass \d: ([\d.]+),", baseline) == ["0.57", "0.90", "0.57"]
    assert re.findall(r"pass \d: ([\d.]+),", graph) == ["0.90", "0.57", "0.90"]
    assert re.findall("as ([AB])", baseline) == ["B", "A", "B"]
    assert re.findall("as ([AB])", graph) == ["A", "B", "A"]
    assert "A and B The first and the second answer" in words(page)
    assert "correctness 0.60 (capped at 0.5)" in graph
    assert "shop/prices.py:4 NOT IN THE SOURCE def add_duty(amount):" in graph
    assert "PASS Score 1.00, by a person." in graph
    assert "FLAGGED: the preference flips" in words(page)


def test_a_shards_calls_come_from_its_own_directory(project, command):
    project.client("session.record_tool_call('look', {'for': session.question_id})")
    shards = [project.run(f"--cbm-shard={n}/2").directory for n in (1, 2)]
    page = command("report", *shards, "--format=html").output
    assert re.findall(r'"for": "(\w+)"', words(page)) == ["callers", "callers", "where", "where"]
    assert "tool calls 4." in sides(page)[0]
    assert sides(page)[0].endswith("The transcript lists 1.")
    assert "Context growth per step" not in words(page)


def test_a_usage_csv_gets_plots_but_no_answers(command):
    page = command("report", FORMAT_1 / "usage.csv", "--format=html").output
    assert "callers" in plot(page, "Tokens by question")
    assert "A usage CSV states no model" in words(page)
    assert "Pairs" not in headings(page)


@pytest.mark.parametrize(
    ("arguments", "titles"),
    [
        (["latency"], ["Index time", "Peak memory while indexing", "Warm queries"]),
        (["soak", "--minutes=0.01"], ["Memory in the mixed leg", "Calls in the query-leak leg"]),
    ],
)
def test_latency_and_soak_get_pages_of_their_own(project, command, arguments, titles):
    page = command(*arguments, "--out=../out", "--format=html").output
    assert page == (project.outside / "out" / "report.html").read_text()
    assert page == command("report", "../out", "--format=html").output
    assert "STAND-IN" in words(page)
    assert all("<svg" in plot(page, title) for title in titles)
    view = performance_view(summarise_performance(RunDirectory(project.outside / "out").read_performance()))
    assert sorted(map(words, headings(page))) == sorted(section.title for section in view.sections)


def test_reused_and_excluded_pairs_are_labelled_and_the_excluded_are_in_no_plot():
    old = replace(side(900), reused=True, first_in=Provenance("run", "2026-03-04T05:06:07+00:00", "q0-r1"))
    first, second = run_of((old, side(100)), (side(777), side(5))).trials
    page = page_of(run_of(first, replace(second, exclusions=(Exclusion("API failure", "busy", "graph"),))))
    assert ["Reused from 2026-03-04." in text for text in sides(page)] == [True, False, False, False]
    assert "q1-r1 EXCLUDED" in words(page)
    assert "EXCLUDED: API failure: busy" in words(page)
    assert "777" not in words(plot(page, "Tokens by question"))
    assert "baseline 1.00 at 900 tokens" in words(plot(page, "Quality against tokens"))


def test_a_run_without_pairs_has_a_page_without_plots():
    page = page_of(replace(run_of(), ending=None))
    assert "INCOMPLETE: the run was cut short" in words(page)
    assert "<svg" not in page


def test_long_cut_and_damaged_transcripts_are_owned_up_to(tmp_path):
    call = json.dumps({"event": "tool_call", "name": "grep", "arguments": "x" * 999, "refused": True}) + "\n"
    contents = [call * 51, call + call[:40], call[:40] + "\n", None]
    run = run_of((replace(side(9), answer=f"start {'a' * 4_000} end"), side(9)), (side(9), side(9)))
    sessions = [(pair.run_id, name) for pair in run.trials for name in ("baseline", "graph")]
    for session, content in zip(sessions, contents, strict=True):
        path = RunDirectory(tmp_path).transcript_path(*session)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content:
            path.write_text(content)
    long, cut, damaged, missing = sides(page_of(run, tmp_path))
    assert re.search(r"Answer start a+ \[10 characters left out\] a+ end Grade", long)
    assert long.count("[and 701 more characters]") == 50
    assert long.endswith("The transcript has 1 more, with 1 error.")
    assert cut.count("grep refused") == 1
    assert all(
        text.endswith("N/A: the transcript is missing or cannot be read.") for text in (damaged, missing)
    )


def test_the_page_stops_growing_but_its_totals_do_not(monkeypatch):
    run = run_of(*[(side(20), side(10))] * 1_100)
    page = page_of(run)
    assert page.count('class="pair"') == 1_000
    for phrase in (
        "1,100 22,000 11,000",
        "1,000 of 1,100 pairs are",
        "1,000 of 1,100 questions",
        "And 100 more",
    ):
        assert phrase in words(page)
    monkeypatch.setattr(limits, "MOST_DETAIL_BYTES", 5_000)
    shown = (page := page_of(run)).count('class="pair"')
    assert 0 < shown < 10
    assert f"Only the first {shown} of 1,100 pairs are shown." in words(page)


def test_other_formats_do_not_import_jinja2():
    code = "import sys; from pytest_cbm_savings.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, "report", FORMAT_2], text=True)
    assert "pytest_cbm_savings.report.outputs" in printed.split()
    assert "jinja2" not in printed.split()
