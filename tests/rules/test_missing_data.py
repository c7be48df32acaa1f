"""Missing data never helps: not a gate, not the verdict and not a cap."""

import random
import shutil
from dataclasses import replace

import pytest

from pytest_cbm_savings.analysis.changes import compare
from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import UNFINISHED, Exclusion, SessionRecord, Usage

from support.model_server import Fail, Say, competent
from support.project import BAR
from support.records import run_of, side

GATES = {"min-graph-quality": 0.8, "min-token-reduction": 20, "min-pairs": 1}
OPTIONS = [f"--gate={name}={value}" for name, value in GATES.items()]
AGENT = ("--cbm-agent=openai:gpt-4o", "--cbm-jobs=1")
FAILURE = Exclusion("API failure", "500", "graph")
HEADER = "run_id,condition,repo_sha,question_id,window,input_tokens,output_tokens,total_tokens,tool_calls,"


def saving(count=10):
    return run_of(*((side(1000), side(500 + n)) for n in range(count)), gates=GATES)


def with_lost_attempt(run, condition, session, exclusion=FAILURE):
    lost = replace(run.trials[0], sessions={condition: session}, exclusions=(exclusion,))
    return replace(run, trials=(lost, replace(run.trials[0], attempt=2), *run.trials[1:]))


def passed(run):
    return [gate.passed for gate in summarise(run).gates]


@pytest.mark.parametrize("seed", range(10))
def test_nothing_passes_while_any_planned_pair_is_unmeasured(seed):
    chance, run = random.Random(seed), saving(12)
    assert (summarise(run).verdict.kind, passed(run)) == ("saves", [True] * 3)
    pairs = list(run.trials)
    for index in chance.sample(range(12), chance.randint(1, 4)):
        pairs[index] = chance.choice(
            [
                None,
                replace(pairs[index], exclusions=(FAILURE,)),
                replace(pairs[index], grader_error="it raised"),
            ]
        )
    run = replace(run, trials=tuple(filter(None, pairs)))
    assert summarise(run).verdict.kind != "saves"
    assert passed(run) == [False] * 3


UNCOUNTED = SessionRecord("failed", partial_usage=Usage(total_tokens=10))


@pytest.mark.parametrize(
    ("condition", "session", "exclusion", "saves"),
    [
        ("graph", replace(side(9000), outcome="failed"), FAILURE, False),
        ("graph", side(9000), Exclusion("breach of isolation", "a file changed", "graph"), False),
        ("graph", UNCOUNTED, FAILURE, False),
        ("graph", replace(side(20), outcome="failed"), FAILURE, True),
        ("graph", SessionRecord("failed"), FAILURE, True),
        ("graph", replace(side(9000), outcome="failed"), UNFINISHED, True),
        ("baseline", UNCOUNTED, FAILURE, True),
    ],
)
def test_a_saving_must_hold_with_failed_attempts_charged(condition, session, exclusion, saves):
    run = with_lost_attempt(saving(), condition, session, exclusion)
    assert (summarise(run).verdict.kind == "saves") == saves
    assert passed(run) == [True, saves, True]
    (gate,) = compare(saving(), run, {"max-graph-token-increase": 5}, on_bound=False).gates
    assert gate.passed == saves


def test_the_baselines_failures_make_no_saving():
    ties = run_of(*((side(1000), side(990 + 2 * n)) for n in range(10)), gates=GATES)
    run = with_lost_attempt(ties, "baseline", replace(side(90_000), outcome="failed"))
    assert summarise(run).charged.tokens.baseline == 100_000
    assert (summarise(run).verdict.kind, passed(run)[1]) == ("cannot_tell", False)


@pytest.mark.parametrize("again", ["resume", "reruns"])
def test_repeating_a_runaway_does_not_hide_it(project, model, command, again):
    project.ask(6)
    project.configure("retries = 0")
    failed = []

    def script(request):
        if (request.condition, request.prompts[0]) != ("graph", "Question 0") or failed:
            return competent(request)
        if request.step:
            failed.append(request)
            return Fail(500)
        return replace(competent(request), extra_input=500_000)

    model.script = script
    options = (*AGENT, BAR, "--cbm-gate=min-token-reduction=-100")
    run = project.run(*options, *(["--reruns=1"] if again == "reruns" else []))
    if again == "resume":
        assert run.gates == {"min-graph-quality": False, "min-token-reduction": False}
        run = project.resume(run, *options)
    assert (run.status, run.gates) == (1, {"min-graph-quality": True, "min-token-reduction": False})
    assert run.summary["charged"]["tokens"]["graph"] == sum(model.billed("graph")[:2])
    alone = shutil.copy(run.directory / "usage.csv", project.outside / "copy.csv")
    for path in (run.directory / "usage.csv", alone):
        assert command("report", path, "--gate=min-graph-quality=0.8").status == 1


@pytest.mark.parametrize(
    "rows",
    [
        ["r9,baseline,abcdef1,q9,full_session,,,1000,5,1", "r9,graph,abcdef1,q9,full_session,0,0,0,0,1"],
        ["r9,baseline,abcdef1,q9,full_session,,,0,0,0", "r9,graph,abcdef1,q9,full_session,,,500,1,1"],
        ["r9,baseline,abcdef1,q9,full_session,,,1000,5,1"],
        ["r9,graph,abcdef1,q0,full_session,,,1000,5,1"],
    ],
)
def test_a_csv_with_an_unmeasured_pair_passes_no_gate(tmp_path, command, rows):
    good = [
        f"r{n},{condition},abcdef1,q{n},full_session,,,{tokens + n},5,1"
        for n in range(8)
        for condition, tokens in (("baseline", 1000), ("graph", 500))
    ]
    path = tmp_path / "by-hand.csv"
    path.write_text("\n".join([HEADER + "quality_score", *good]))
    whole = command("report", path, "--format=json", *OPTIONS)
    assert (whole.status, whole.json["verdict"]["kind"]) == (0, "saves")
    path.write_text("\n".join([HEADER + "quality_score", *good, *rows]))
    found = command("report", path, "--format=json", *OPTIONS)
    assert found.json["windows"] == whole.json["windows"]
    assert (found.status, found.json["verdict"]["kind"], found.json["unmeasured"]) == (1, "fewer_tokens", 1)
    assert not any(gate["passed"] for gate in found.json["gates"])


def test_a_clients_total_of_zero_is_no_count(project):
    project.client("if graph: session.record_usage(total_tokens=0, tool_calls=0, cost_usd=0); return RIGHT")
    window = project.run().summary["windows"]["full_session"]
    assert [window[measure]["pairs"] for measure in ("tokens", "tool_calls", "cost")] == [0, 0, 0]


def answered_by(name_of):
    return lambda request: replace(competent(request), change={"model": name_of(request)})


def test_a_change_of_model_stops_the_run_and_each_resume(project, model):
    project.ask(4)
    model.script = answered_by(lambda request: "m-1" if request.prompts[0] == "Question 0" else "m-2")
    run = project.run(*AGENT, BAR)
    assert "changed from m-1 to m-2" in run.summary["incomplete"]
    project.resume(run, *AGENT, BAR)
    assert (run.summary["scope"]["answered_by"], len(run.summary["pairs"])) == (["m-1"], 1)
    assert len(model.sessions()) == 6


def test_two_models_are_not_pooled_across_shards_or_in_an_old_run(project, model, command):
    project.ask(4)
    shards = []
    for number in (1, 2):
        model.script = answered_by(lambda _, number=number: f"m-{number}")
        shards.append(project.run(*AGENT, f"--cbm-shard={number}/2").directory)
    refused = command("report", *shards)
    assert (refused.status, "different models" in refused.error) == (2, True)
    path = shards[0] / "pairs/q2-r1-standin/pair.json"
    path.write_text(path.read_text().replace('"m-1"', '"m-2"'))
    mixed = command("report", shards[0], "--format=json").json
    assert (mixed["scope"]["answered_by"], mixed["unmeasured"]) == (["m-1"], 1)


@pytest.mark.parametrize("cap", ["tokens=1000000", "cost=100"])
@pytest.mark.parametrize(
    "ending", [Fail(400), Say(calls=[("grep", {"pattern": "a"})])], ids=["failure", "budget"]
)
def test_a_cap_stops_on_what_it_cannot_count_whatever_the_outcome(project, model, cap, ending):
    project.ask(3)
    project.configure("max-turns = 3")
    replies = [Say(calls=[("grep", {"pattern": "a"})], unmetered=bool(step)) for step in range(2)]
    model.script = lambda request: [*replies, ending][request.step]
    run = project.run(*AGENT, f"--cbm-max-run-{cap}")
    assert "cannot be kept" in run.summary["incomplete"]
    assert len(model.sessions()) == 1
    assert run.summary["excluded"][0]["tokens"] >= sum(model.ledger[0][2:4])


def test_a_model_that_never_calls_a_tool_stops_the_run(project, model):
    project.ask(8)
    model.script = lambda _: Say("It is probably quote.")
    run = project.run(*AGENT)
    run.counts(passed=5, skipped=3, failed=1)
    assert "made no tool call on either side" in run.summary["incomplete"]
    model.script = lambda r: competent(r) if r.prompts[0] == "Question 4" else Say("It is probably quote.")
    project.run(*AGENT).counts(passed=8)
