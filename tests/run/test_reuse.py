"""`--cbm-reuse-baseline` pays for the graph's side only."""

import json
from dataclasses import replace

import pytest

from support.model_server import competent

AGENT = "--cbm-agent=openai:gpt-4o"


@pytest.fixture
def earlier(project, model):
    project.ask(5)
    run = project.run(AGENT)
    run.option = f"--cbm-reuse-baseline={run.directory}"
    model.requests.clear()
    return run


def conditions(model):
    return sorted(condition for condition, _ in model.sessions())


def test_each_baseline_serves_once_is_graded_afresh_and_is_labelled(project, model, earlier):
    text = (project.path / "questions.cbm.yaml").read_text()
    project.write({"questions.cbm.yaml": text.replace("Question 4", "Another").replace("quote", "reserve")})
    run = project.run(AGENT, earlier.option, "--cbm-replicates=2", "--cbm-mode=fast")
    run.counts(passed=10)
    assert conditions(model) == ["baseline"] * 6 + ["graph"] * 10
    assert (earlier.summary["quality"]["baseline"]["mean"], run.summary["quality"]["baseline"]["mean"]) == (
        1,
        0,
    )
    created = earlier.manifest["created"]
    reused = [
        (p["question_id"], p["replicate"])
        for p in run.summary["pairs"]
        if p["baseline"]["reused_from"] == created
    ]
    assert reused == [(f"q{n}", 1) for n in range(4)]
    assert f"reused from an earlier run (4 from {created[:10]})" in run.text
    assert r"- [ ] The conditions ran in the recorded order" in (run.directory / "report.md").read_text()
    name = "pairs/q0-r1-standin/baseline.transcript.jsonl"
    assert (run.directory / name).read_text() == (earlier.directory / name).read_text()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("max-turns = 9", "max-turns: 200, and here 9"),
        ("system-prompt = 'Answer.'", "system-prompt"),
        ("withhold = ['README.md']", "withheld files"),
        ("request-options = {temperature = 0}", "request-options"),
        ("prices.gpt-4o = {input = 1, output = 1}", "prices"),
    ],
)
def test_a_changed_control_of_the_baseline_is_refused_by_name(project, model, earlier, settings, named):
    project.configure(settings)
    project.run(AGENT, earlier.option).assert_refused("cannot be reused", named)
    assert not model.requests


def test_a_name_that_now_means_another_model_gets_new_baselines(project, model, earlier):
    model.script = lambda request: replace(competent(request), change={"model": "gpt-4o-2030-01-01"})
    run = project.run(AGENT, earlier.option)
    run.counts(passed=5)
    assert conditions(model) == ["baseline"] * 5 + ["graph"] * 5
    assert "against the recorded order" in run.text


def test_costs_from_other_list_prices_are_not_compared(project, earlier):
    manifest = earlier.manifest
    manifest["agent"]["price_source"] = "the list prices of an older library"
    (earlier.directory / "manifest.json").write_text(json.dumps(manifest))
    window = project.run(AGENT, earlier.option).summary["windows"]["full_session"]
    assert (window["tokens"]["pairs"], window["cost"]["pairs"]) == (5, 0)


def test_compare_takes_a_shared_baseline_as_one_sample(project, model, earlier, command):
    model.script = lambda request: replace(competent(request), extra_input=1000)
    second = project.run(AGENT, earlier.option)
    third = project.run(AGENT, f"--cbm-reuse-baseline={second.directory}", "--cbm-replicates=2")
    for later in (second, third):
        compared = command("compare", earlier.directory, later.directory, "--format=json").json
        tokens = compared["measures"]["tokens"]
        assert compared["shared_baselines"] == 5
        assert (tokens["baseline"]["interval"], compared["quality"]["baseline"]["questions"]) == (None, 0)
        assert tokens["ratio"]["a"] / tokens["ratio"]["b"] == pytest.approx(
            tokens["graph"]["b"] / tokens["graph"]["a"]
        )
    assert tokens["ratio"]["b"] == pytest.approx(third.tokens["ratio"])
    assert "SHARED BASELINE" in command("compare", earlier.directory, second.directory).text
    assert "SHARED" not in command("compare", earlier.directory, project.run(AGENT).directory).text


def test_shards_give_their_baselines_together_and_a_resumed_run_needs_them_again(project, model):
    project.ask(4)
    donors = [f"--cbm-reuse-baseline={project.run(AGENT, f'--cbm-shard={n}/2').directory}" for n in (1, 2)]
    model.requests.clear()
    run = project.run(AGENT, *donors, "--cbm-jobs=1", "--cbm-max-run-tokens=1")
    assert "With max-run-tokens raised" in run.text
    assert "Give --cbm-reuse-baseline again" in project.resume(run, AGENT).text
    project.resume(run, AGENT, *donors).counts(passed=4)
    assert conditions(model) == ["graph"] * 4
