"""What a run prints by default."""

import random
from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.settling import Settled
from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import AgentInfo, Ending, Exclusion, Stop, Subset
from pytest_cbm_savings.report.advice import what_next
from pytest_cbm_savings.report.brief import MOST_LINES, brief
from pytest_cbm_savings.report.notices import notices_on
from pytest_cbm_savings.report.parts import label_of

from support.project import BAR
from support.records import run_of, side

GATES = {"min-graph-quality": 0.8, "max-quality-drop": 0.1, "min-token-reduction": 20, "min-pairs": 5}
DEAR = [(side(1000), side(tokens)) for tokens in (2400, 2500, 2580, 2660, 2760)]


def words(lines):
    return " ".join(" ".join(line.text for line in lines).split())


def test_it_has_the_totals_the_gates_and_the_worst_questions_and_ends_with_the_verdict():
    summary = summarise(run_of(*DEAR, gates=GATES))
    lines = brief(summary, [], "out")
    text = words(lines)
    assert "baseline graph difference 95% interval tokens 5,000 12,900 158% more" in text
    assert "FAILED min-token-reduction = 20: measured 158% more" in text
    assert "-158" not in text
    assert "To see why: cbm-savings show out q4" in text
    assert [line.text.split()[0] for line in lines if line.text.startswith("q")] == [
        "quality",
        "q4",
        "q3",
        "q2",
    ]
    assert text.endswith(f"{summary.verdict.text} Report: out/report.html (-v prints it all)")
    styles = {line.text[:6]: line.style for line in lines}
    assert (styles["PASSED"], styles["FAILED"], styles["With C"]) == ("green", "red", "red")


def test_a_run_with_no_counted_pair_prints_no_table():
    lost = [replace(trial, exclusions=(Exclusion("API failure", "x"),)) for trial in run_of(*DEAR).trials]
    text = words(brief(summarise(run_of(*lost)), [], "out"))
    assert "0 of 5 pairs" in text
    assert "N/A" not in text
    assert "No result" in text


@pytest.mark.parametrize("width", [80, 100])
def test_it_fits_and_names_every_notice_and_failed_gate_however_much_is_wrong(width):
    chance = random.Random(width)
    for _ in range(25):
        tokens = [None, 10, 900, 10**7]
        pairs = [
            (side(chance.choice(tokens)), side(chance.choice(tokens), chance.choice(["PASS", "FAIL"])))
            for _ in range(8)
        ]
        trials = [replace(t, question_id=t.question_id * 20) for t in run_of(*pairs).trials]
        trials[0] = replace(trials[0], exclusions=(Exclusion("API failure", "x" * 900),))
        run = run_of(
            *trials,
            gates=GATES | {"min-tool-call-reduction": 5, "min-cost-reduction": 5},
            subset=Subset(paths=("tests/" * chance.randrange(90),)),
            lapsed={"old": "gone"},
            agent=AgentInfo(chance.choice(["probe", "codex"]), "a-model", ""),
        )
        stop = Stop("it was interrupted")
        summary = summarise(replace(run, ending=Ending(stop)))
        lines = brief(summary, list(what_next(summary, stop, ["pytest"], "out")), "out", width)
        assert len(lines) <= MOST_LINES
        assert max(len(line.text) for line in lines if "cbm-savings show" not in line.text) <= width
        for needed in (*map(label_of, notices_on(summary)), *(gate.name for gate in summary.gates)):
            assert needed in words(lines)
        assert summary.verdict.text in words(lines)


def test_several_conditions_lead_with_their_table_and_the_ranking():
    trials = [{"graph": side(500 + n), "lean": side(300 + n), "baseline": side(1000)} for n in range(6)]
    summary = summarise(run_of(*trials))
    lines = brief(summary, [], "out")
    assert [line.text.split()[0] for line in lines[:4]] == ["condition", "baseline", "graph", "lean"]
    assert words(lines[4:]).startswith(summary.ranking.text)


def test_a_settled_run_says_what_it_did_not_spend():
    summary = replace(summarise(run_of(*DEAR)), settled=Settled(1, 3, 5, 20, 30, 45_000, 1.5))
    text = words(brief(summary, [], "out"))
    assert "complete after 5 of 20 questions" in text
    assert "did not spend 30 sessions, or about 45,000 tokens and $1.5000." in text


def test_pytest_and_the_run_command_print_it_and_v_gives_the_rest(project, command):
    project.client()
    project.print_as_for_a_user()
    short = project.run(BAR, "--color=yes").result.outlines
    start = next(number for number, line in enumerate(short) if "= CBM savings =" in line)
    assert len(short[start:-1]) <= 25
    assert "only a demonstration" in short[start + 1]
    assert any(line.startswith("\x1b[32mPASSED min-graph-quality") for line in short)
    assert "report.html" in short[-3]
    assert "Scope of the claim" not in command("run").text
    assert "Scope of the claim" in command("run", "--", "-v").text
