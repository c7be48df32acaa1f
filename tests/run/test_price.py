"""The planned sessions and their price, on records."""

import asyncio
from dataclasses import replace

import pytest

from pytest_cbm_savings.records import (
    UNFINISHED,
    AgentInfo,
    Exclusion,
    JudgeInfo,
    Judgement,
    JudgePass,
    Marks,
    PlannedTrial,
    Question,
    SessionRecord,
    Trial,
    Usage,
)
from pytest_cbm_savings.redaction import Redactor
from pytest_cbm_savings.run.first_requests import FirstRequest
from pytest_cbm_savings.run.planned_sessions import planned_sessions
from pytest_cbm_savings.run.price import price_lines
from pytest_cbm_savings.settings import Settings, SetUp, controls_in
from pytest_cbm_savings.store.directory import RunDirectory

from support.records import ORDER, run_of

AGENT = AgentInfo("openai", "m", "loop", prices={"m": {"input": 2, "output": 8}})
JUDGE = JudgeInfo(AgentInfo("openai", "j", "loop"), "Judge.")
BASE = run_of().plan


def manifest_of(count, **changes):
    plan = {
        "agent": AGENT,
        "format_version": 3,
        "conditions": (replace(BASE.conditions[0], controls=controls_in(SetUp())),),
        "questions": tuple(Question(f"Question {n}", id=f"q{n}") for n in range(count)),
        "trials": tuple(PlannedTrial(f"q{n}", 1, ORDER) for n in range(count)),
    }
    return replace(BASE, **plan | changes)


def used(tokens, outcome="answered"):
    usage = Usage(total_tokens=tokens, cost_usd=tokens / 1000)
    return SessionRecord(outcome, usage={"full_session": usage})


def trial(number, baseline=None, graph=None, **fields):
    sessions = {name: s for name, s in {"baseline": baseline, "graph": graph}.items() if s}
    return Trial(f"q{number}-r1", f"q{number}", 1, 1, ORDER, sessions, **fields)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def store(name, manifest, *trials):
        directory = RunDirectory.create(tmp_path / ".cbm-savings" / name)
        directory.begin(manifest)
        for one in trials:
            directory.write_trial(one)
        return str(directory.path)

    return store


def price(manifest, requests=None, **settings):
    async def first_requests():
        return requests or {}

    settings = Settings(home=".", **settings)
    planned = planned_sessions(settings, manifest, Redactor())
    return " ".join(asyncio.run(price_lines(settings, manifest, planned, first_requests)))


def test_without_a_run_the_floor_is_one_first_request_for_each_session(store):
    requests = {"baseline": FirstRequest(("x" * 5000,), "m"), "graph": FirstRequest(("x" * 20_000,), "m")}
    text = price(manifest_of(3), requests)
    assert "6 sessions of openai:m to run (baseline 3, graph 3)." in text
    assert "only a floor: at least 15,000 tokens. That is $0.0300 " in text
    assert "price is not known" in price(manifest_of(3, agent=replace(AGENT, prices={})), requests)


def test_the_latest_comparable_run_gives_each_question_its_own_use_and_a_new_one_the_mean(store, tmp_path):
    store("z-old", manifest_of(1, created="2020"), trial(0, used(1), used(1)))
    failed = trial(2, used(9, "failed"), exclusions=(Exclusion("API failure", "", "baseline"),))
    pairs = trial(0, used(1000), used(100)), trial(1, used(3000), used(500)), failed
    store("latest", manifest_of(3, created="2021"), *pairs)
    store("empty", manifest_of(1, created="2022"))
    (tmp_path / ".cbm-savings/damaged").mkdir()
    (tmp_path / ".cbm-savings/damaged/manifest.json").write_text("{")
    assert "1,100 tokens and $1.1000, by 4 sessions of .cbm-savings/latest." in price(manifest_of(1))
    assert "9,200 tokens and $9.2000" in price(manifest_of(4))
    assert "1,100 tokens, at an unknown cost" in price(manifest_of(1, agent=replace(AGENT, prices={})))


@pytest.mark.parametrize(
    ("changes", "set_up"),
    [
        ({"agent": replace(AGENT, model="other")}, {}),
        ({"agent": replace(AGENT, request_options={"effort": "high"})}, {}),
        ({"controls": BASE.controls | {"profile": "installed"}}, {}),
        ({"controls": BASE.controls | {"orientation": "Look around."}}, {}),
        ({"repository": replace(BASE.repository, name="other")}, {}),
        ({}, {"binary": "builtin"}),
        ({}, {"graph_file_tools": True}),
        ({}, {"graph_tools": ("search_graph",)}),
        ({}, {"mode": "fast"}),
    ],
)
def test_a_run_of_another_kind_is_not_comparable(store, changes, set_up):
    store("earlier", manifest_of(1), trial(0, used(1000), used(100)))
    assert "Likely use" in price(manifest_of(1, repository=replace(BASE.repository, sha="0" * 40)))
    assert "only a floor" in price(manifest_of(1, **changes), conditions=(SetUp(**set_up),))


def test_a_resume_plans_only_what_is_lacking(store):
    failed = Exclusion("API failure", "", "graph")
    path = store(
        "begun",
        manifest_of(4),
        trial(0, used(1000), used(100)),
        trial(1, None, used(300), exclusions=(UNFINISHED,)),
        trial(2, used(3000), used(7, "failed"), exclusions=(failed,)),
    )
    text = price(manifest_of(4), resume=path)
    assert "4 sessions of openai:m to run (baseline 2, graph 2), besides 4 that the run has." in text
    assert "4,400 tokens" in text


def test_reused_baselines_are_not_planned(store):
    path = store("earlier", manifest_of(1), trial(0, used(1000), used(100)))
    text = price(manifest_of(2), reuse_baseline=(path,))
    assert "(baseline 1, graph 2), with 1 baseline session reused. Likely use: 1,200 tokens" in text


def test_the_judge_is_priced_apart(store):
    assert price(manifest_of(2, judge=JUDGE)).count("only a floor") == 2
    marks = dict.fromkeys(ORDER, Marks(1, 1, 1, (), (), ""))
    passes = tuple(JudgePass(ORDER, Usage(total_tokens=n, cost_usd=0.5), (), marks) for n in (10, 20, 60))
    judged = trial(0, used(1000), used(100), judgements={"graph": Judgement("k", passes)})
    store("earlier", manifest_of(1, judge=JUDGE), judged)
    agent, judge = price(manifest_of(2, judge=JUDGE)).split("about 6 sessions of the judge, openai:j.")
    assert "2,200 tokens and $2.2000" in agent
    assert "180 tokens and $3.0000, by 3 sessions" in judge
