"""`cbm-savings grade` on a run of the scripted model."""

import csv
import io
from itertools import count

import pytest

from support.judge import JUDGE, answering, fair, judge_requests, marks, with_judge
from support.model_server import Fail, Say
from support.project import BAR, wait_until
from support.repository import QUESTIONS, RIGHT, fingerprint
from support.spreadsheets import FORMS, saved

AGENT = "--cbm-agent=openai:scripted"
WRONG = "=checkout, says grep"


@pytest.fixture
def run(project, model):
    model.script = with_judge(agent=answering(baseline=WRONG))
    run = project.run(AGENT, BAR)
    model.requests.clear()
    return run


def means(summary):
    return tuple(summary["quality"][side]["mean"] for side in ("baseline", "graph"))


def test_a_new_judge_runs_no_agent_and_keeps_the_earlier_grades(project, model, run, command):
    before, first, git = fingerprint(run.directory / "pairs"), run.summary, fingerprint(project.path / ".git")
    done = command("grade", run.directory, "--judge=openai:other", "--format=json")
    assert (done.status, means(done.json), done.json) == (0, (0.2, 1), run.summary)
    assert {request.condition for request in model.requests} == {"judge"}
    assert run.summary["judge"]["usage"]["total_tokens"] == sum(model.billed("judge")[:2])
    assert {row["quality_score"] for row in run.rows()} == {"0.2", "1.0"}
    assert (fingerprint(run.directory / "pairs"), fingerprint(project.path / ".git")) == (before, git)
    assert command("report", run.directory, "--grading=0", "--format=json").json == first

    assert means(command("grade", run.directory, "--judge=none", "--format=json").json) == (0, 1)
    assert means(command("report", run.directory, "--grading=1", "--format=json").json) == (0.2, 1)
    assert "It has 0, 1, 2." in command("report", run.directory, "--grading=3").error


def test_corrected_expectations_are_checked_and_applied(project, run, command):
    def grade(old, new):
        project.write({"questions.cbm.yaml": QUESTIONS.replace(old, new)})
        return command("grade", run.directory, "--questions=questions.cbm.yaml")

    assert "questions.cbm.yaml:9: nowhere does not exist" in grade("total", "nowhere").error
    assert "questions.cbm.yaml:7: callers is not the question" in grade("Which", "What").error
    assert "none of these questions has an id" in grade("id: ", "id: x").error
    assert not (run.directory / "grades").exists()
    done = grade("mentions: [total, quote], cites: [shop/cart.py, shop/prices.py]", "mentions: [checkout]")
    assert done.status == 1
    assert done.error.splitlines() == [
        "cbm-savings: 2 of the grades changed.",
        "  callers-r1-standin, baseline: was FAIL, now PASS",
        "  callers-r1-standin, graph: was PASS, now FAIL",
    ]
    assert means(run.summary) == (0.5, 0.5)
    grade("id: callers", "id: callers\n      applies: false")
    assert (means(run.summary), run.tokens["pairs"]) == ((0, 1), 1)


def test_the_runs_judge_sees_only_what_has_changed(project, model, command):
    project.configure("judge-request-options = {seed = 7}")
    model.script = with_judge()
    run = project.run(AGENT, JUDGE)
    project.configure()
    model.requests.clear()
    assert command("grade", run.directory).status == 0
    assert not model.requests
    project.write(
        {
            "questions.cbm.yaml": QUESTIONS.replace(
                "id: where", "id: where\n      answer: Line 4 of shop/prices.py."
            )
        }
    )
    command("grade", run.directory, "--questions=questions.cbm.yaml")
    assert ["Line 4 of" in request.prompts[0] for request in judge_requests(model)] == [True] * 3
    command("grade", run.directory, "--judge=openai:scripted-judge")
    assert len(judge_requests(model)) == 3 + 6


def test_a_grading_that_fails_changes_nothing_and_goes_on_where_it_stopped(model, run, command):
    numbers, first = count(), run.summary
    model.script = with_judge(lambda answers: Fail(402, "no credit") if next(numbers) == 4 else fair(answers))
    arguments = ("grade", run.directory, "--judge=openai:other", "--jobs=1")
    assert "no credit" in command(*arguments).error
    assert command("report", run.directory, "--format=json").json == first
    assert command(*arguments).status == 0
    assert (means(run.summary), len(judge_requests(model))) == ((0.2, 1), 6 + 1)
    assert run.summary["judge"]["usage"]["total_tokens"] == sum(model.billed("judge")[:2])


def test_a_hooks_grades_stay_unless_they_are_dropped(project, command):
    project.client(more="def pytest_cbm_grade(question): return 'FAIL' if question.id == 'where' else None")
    run = project.run()
    command("grade", run.directory)
    assert (means(run.summary), run.summary["scope"]["grader"]) == (
        (0.5, 0.5),
        "pytest_cbm_grade in conftest.py, else `expect`",
    )
    command("grade", run.directory, "--no-hook")
    assert (means(run.summary), run.summary["scope"]["grader"]) == ((1, 1), "`expect`")


def test_a_run_that_is_still_going_cannot_be_graded(project, model, command):
    model.script = lambda _: Say(delay=60)
    process, run = project.start(AGENT)
    wait_until(lambda: model.requests)
    assert "is in use by another run" in command("grade", run.directory).error
    process.terminate()
    process.communicate()


def test_another_repository_is_named_as_the_cause(project, run, command):
    assert "pass --repo=PATH" in command("grade", run.directory, "--repo", project.another_repository()).error


def exported(run, command):
    assert command("grade", run.directory, "--export-sheet=sheet.csv").status == 0
    with open("sheet.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def filled(rows, verdicts):
    return [rows[0], *([row[0], verdicts[row[5] == RIGHT], *row[2:]] for row in rows[1:])]


def test_the_sheet_is_blind_shuffled_and_safe_to_open(project, model, command):
    model.script = answering(baseline=WRONG)
    run = project.run(AGENT, "--cbm-replicates=10")
    header, *rows = exported(run, command)
    assert header == ["item", "verdict", "notes", "question", "reference", "answer"]
    answers = [row[5] for row in rows]
    assert sorted(answers) == ["'=checkout, says [tool]"] * 20 + [RIGHT] * 20
    assert len(set(answers[::2])) == len(set(answers[:20])) == len({row[3] for row in rows[:20]}) == 2
    assert not [word for word in ("graph", "baseline", "-r1", "PASS") if word in str(rows)]
    assert "File exists" in command("grade", run.directory, "--export-sheet=sheet.csv").error


def test_an_answer_too_long_for_a_cell_goes_on_below(project, model, command):
    long = "word " * 8000
    model.script = answering(graph=long, baseline="")
    _, *rows = exported(project.run(AGENT, "-kwhere"), command)
    assert ("".join(row[5] for row in rows), [bool(row[0]) for row in rows]) == (long, [True, False, False])


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_is_read_back_as_a_spreadsheet_saves_it(project, model, run, command, form):
    rows = filled(exported(run, command), {True: "pass", False: "Partial"})
    project.write({"sheet.csv": saved(rows, form)})
    found = command("grade", run.directory, "--import-sheet=sheet.csv", "--format=json").json
    assert (found["agreement"]["agreed"], found["agreement"]["person_mean"]) == (
        2,
        {"graph": 1, "baseline": 0.5},
    )
    assert means(found) == (0, 1)


def test_agreement_follows_the_judge_and_a_sheet_can_be_adopted(project, model, run, command):
    project.write({"sheet.csv": saved(filled(exported(run, command), {True: "1", False: "0,5"}))})
    command("grade", run.directory, "--import-sheet=sheet.csv")
    # Half agree, and chance would give a quarter.
    assert run.summary["agreement"]["kappa"] == pytest.approx((1 / 2 - 1 / 4) / (1 - 1 / 4))
    model.script = with_judge(
        lambda answers: {k: marks(1 if v == RIGHT else 0.6) for k, v in answers.items()}
    )
    assert (
        "4 have the same verdict (100.0%; Cohen's kappa 1.00)"
        in command("grade", run.directory, "--judge=openai:m").text
    )
    command("grade", run.directory, "--import-sheet=sheet.csv", "--adopt")
    assert (means(run.summary), run.summary["agreement"]["automatic_mean"]["baseline"]) == ((0.5, 1), 0.6)
    assert run.summary["scope"]["grader"] == "a sheet for 4 of the answers, else the judge openai:m"
    command("grade", run.directory, "--import-sheet=sheet.csv")
    assert means(run.summary) == (0.6, 1)


def test_a_faulty_sheet_names_its_lines_and_changes_nothing(project, run, command):
    header, first, second, *_ = exported(run, command)
    rows = [
        header[:2],
        [first[0], "good"],
        ["x0123456789ab", "PASS"],
        [second[0], "PASS"],
        [second[0], "FAIL"],
    ]
    project.write({"sheet.csv": saved(rows), "blank.csv": saved([header, first])})
    lines = io.StringIO(command("grade", run.directory, "--import-sheet=sheet.csv").error).readlines()
    assert "sheet.csv:2: verdict: 'good' is not PASS" in lines[0]
    assert "sheet.csv:3: 'x0123456789ab' is not an item of this run" in lines[1]
    assert f"sheet.csv:5: {second[0]} is already graded on line 4" in lines[2]
    assert "no row has a verdict" in command("grade", run.directory, "--import-sheet=blank.csv").error
    assert not (run.directory / "sheets").exists()
