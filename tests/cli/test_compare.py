"""`cbm-savings compare` and `plan`."""

import random
from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.changes import compare
from pytest_cbm_savings.analysis.pilot import forecast
from pytest_cbm_savings.records import ColdIndex, Ending, Exclusion, Question, Stop, Usage
from pytest_cbm_savings.report.changes import changes_view
from pytest_cbm_savings.report.terminal import render

from support.judge import JUDGE, with_judge
from support.project import BAR
from support.records import run_of, side
from support.repository import QUESTIONS

SIZES = [1000, 2500, 4000, 1500, 9000, 3000, 2000, 7000]


def run_with(graph=0.5, baseline=1, verdict="PASS"):
    return run_of(*((side(round(n * baseline)), side(round(n * graph), verdict)) for n in SIZES))


def passes(a, b, name, threshold, on_bound=False):
    return compare(a, b, {name: threshold}, on_bound).gates[0].passed


def test_two_real_runs_name_their_controls_and_gate_on_a_regression(project, command):
    project.client()
    a = project.run("--cbm-agent=custom:old")
    project.client("if graph: return session.record_usage(total_tokens=90, tool_calls=1) or RIGHT")
    project.commit({"questions.cbm.yaml": QUESTIONS.replace("Where is", "Where's").replace("total, ", "")})
    b = project.run("--cbm-agent=custom:new", "--cbm-replicates=3")
    arguments = ("compare", a.directory, b.directory)
    found = command(*arguments, "--format=json").json
    assert [c["name"] for c in found["controls"]] == [
        "commit",
        "replicates",
        "model",
        "expectations of callers",
    ]
    assert found["left_out"] == {"where": "its text differs"}
    changes = {name: change["change"] for name, change in found["measures"]["tokens"].items()}
    assert changes == {"graph": 50, "baseline": 0, "ratio": pytest.approx(-100 / 3)}
    done = command(*arguments, "--gate=max-graph-token-increase=49%")
    assert done.status == 1
    assert done.text.startswith("The data cannot tell whether token use changed")
    assert "model: old in A, new in B" in done.text
    assert "STAND-IN" in done.text
    assert "SUBSET: only 1 of 2 questions pair" in done.text
    assert command(*arguments, "--gate=max-graph-token-increase=50").status == 0
    assert "unknown key 'min-pairs'" in command(*arguments, "--gate=min-pairs=1").error
    assert command("compare", a.directory, b.directory / "usage.csv", "--format=json").json["questions"] == 2
    assert (
        "share no counted question" in command("compare", project.run("-kwhere").directory, a.directory).error
    )


def test_a_model_that_is_dearer_on_both_sides_leaves_the_ratio_alone():
    a, b = run_with(), run_with(graph=1, baseline=2)
    assert not passes(a, b, "max-graph-token-increase", 99)
    assert passes(a, b, "max-ratio-drop", 0)
    assert not passes(a, run_with(graph=1), "max-ratio-drop", 49)


def test_a_drop_in_quality_is_gated_on_the_estimate_or_the_bound():
    a = run_with()
    assert not passes(a, run_with(verdict="PARTIAL"), "max-graph-quality-drop", 0.49)
    assert passes(run_with(verdict="PARTIAL"), a, "max-graph-quality-drop", 0)
    assert passes(a, a, "max-graph-quality-drop", 0.1)
    assert not passes(a, a, "max-graph-quality-drop", 0.1, on_bound=True)


def test_an_open_question_fails_the_gate():
    a = run_with()

    def changed(**changes):
        return replace(a, trials=(replace(a.trials[0], **changes), *a.trials[1:]))

    idle = run_of(*((side(n), side(9, calls=0)) for n in SIZES))
    unknown = changed(sessions={"graph": side(None, "ungraded"), "baseline": side(9)})
    for b in (
        replace(a, ending=Ending(Stop("Ctrl-C"))),
        changed(exclusions=(Exclusion("API failure", ""),)),
        unknown,
        idle,
    ):
        for name in ("max-graph-token-increase", "max-ratio-drop", "max-graph-quality-drop"):
            assert not passes(a, b, name, 1)
    assert not passes(a, a, "max-graph-cost-increase", 1000)


def test_swapping_the_runs_inverts_every_change():
    chance = random.Random(5)
    for _ in range(20):
        a, b = (
            run_of(*((side(chance.randint(9, 999)), side(chance.randint(9, 999))) for _ in SIZES))
            for _ in "ab"
        )
        there, back = (vars(compare(*runs, {}, False).measures["tokens"]) for runs in ((a, b), (b, a)))
        for name, change in there.items():
            figures = zip(
                (change.change, *change.interval),
                (back[name].change, *back[name].interval[::-1]),
                strict=True,
            )
            assert [(100 + x) * (100 + y) for x, y in figures] == pytest.approx([10_000] * 3)
            assert change.interval[0] < change.change < change.interval[1]


def test_a_plan_scales_the_pilots_spend():
    def session(tokens):
        return replace(
            side(0), usage={"full_session": Usage(total_tokens=tokens, cost_usd=0.5, wall_time_ms=90_000)}
        )

    pilot = run_of(*((session(n), session(2000)) for n in SIZES), gates={"min-graph-quality": 0.8})
    (loose,), (tight,) = (forecast(pilot, "tokens", points).designs for points in (10, 5))
    assert 3.5 < tight.questions / loose.questions < 4.1
    assert vars(loose.agent) == pytest.approx(
        {"tokens": 5750 * loose.pairs, "cost_usd": loose.pairs, "hours": loose.pairs / 20}
    )
    assert forecast(pilot, "tokens", 10).questions_for_bar == 17


def test_plan_on_a_real_run(project, model, command):
    model.script = with_judge()
    agent = "--cbm-agent=openai:scripted"
    assert "A pilot needs 5 questions" in command("plan", project.run(agent).directory).error
    project.write({"questions.cbm.yaml": "".join(f"- question: Why {'so ' * n**3}?\n" for n in range(6))})
    run = project.run(agent, JUDGE, BAR, "--cbm-replicates=2")
    found = command("plan", run.directory, "--precision=2", "--format=json").json
    assert [design["replicates"] for design in found["designs"]] == [1, 2, 3, 5]
    first = found["designs"][0]
    assert first["judge"]["tokens"] == round(sum(model.billed("judge")[:2]) / 12 * first["pairs"])
    assert (
        f"ask about {first['questions']:,} questions" in command("plan", run.directory, "--precision=2").text
    )
    assert "must be above 0" in command("plan", run.directory, "--precision=nan").error


def asking(*symbols_and_tokens, text="Who calls {}?", derived=True):
    questions = tuple(
        Question(text.format(symbol), id=f"q{number}", target={"kind": "callers", "symbol": symbol})
        for number, (symbol, _) in enumerate(symbols_and_tokens)
    )
    pairs = [(side(1000), side(tokens)) for _, tokens in symbols_and_tokens]
    return run_of(*pairs, questions=questions, derived=tuple(q.id for q in questions if derived))


def test_derived_questions_match_by_their_target_whatever_their_ids_and_words():
    a = asking(("one", 100), ("two", 200), ("gone", 400), ("old", 1))
    b = asking(("new", 900), ("one", 110), ("two", 220), ("other", 2), text="What calls {}?")
    found = compare(a, b, {}, False)
    tokens = found.measures["tokens"].graph
    assert (tokens.questions, tokens.a, tokens.b) == (2, 300, 330)
    assert found.left_out == {
        "q0 (in B)": "it counts only in B",
        "q2": "it counts only in A",
        "q3": "its target differs",
    }
    assert [control.name for control in found.controls] == ["wording of q0, q1"]


def test_a_question_with_its_own_answer_does_not_match_by_target():
    b = asking(("two", 200), ("one", 100), derived=False)
    assert compare(asking(("one", 100), ("two", 200)), b, {}, False).questions == 0


def test_it_shows_index_time():
    a, b = (
        replace(run_with(), indexes=tuple(ColdIndex(("graph",), 1, seconds, []) for seconds in times))
        for times in ([1, 2, 9], [3])
    )
    text = " ".join(" ".join(render(changes_view(compare(a, b, {}, False), "a", "b"))).split())
    assert "cold 2.00 3.00 +50.0%" in text
