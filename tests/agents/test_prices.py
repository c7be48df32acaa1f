import random
from dataclasses import replace

import pytest

from pytest_cbm_savings.agents.clients.costs import priced_parts
from pytest_cbm_savings.agents.clients.logs.turns import Request, Turn, tokens
from pytest_cbm_savings.agents.prices import Prices
from pytest_cbm_savings.analysis.verdict import size
from pytest_cbm_savings.records import Usage

from support.model_server import Say, competent
from support.project import BAR
from support.repository import RIGHT

LISTED = Prices({}, None, None)
# Requests of over 272,000 input tokens have a higher price.
TIERED = "gpt-5.5"


def test_the_library_gives_the_figure_that_claude_code_printed_for_the_same_tokens():
    usage = LISTED.priced(tokens(15878, 300, 10032, 3734), "claude-sonnet-4-6")
    assert usage.cost_usd == pytest.approx(0.0278481)
    assert usage.uncached_cost_usd == pytest.approx((15878 * 3 + 300 * 15) / 1e6)


def test_the_users_prices_follow_the_arithmetic():
    draw = random.Random(2)
    for _ in range(100):
        rates = {key: draw.uniform(0, 50) for key in ("input", "cache-read", "cache-write", "output")}
        counts = plain, read, stored, written = [draw.randrange(1, 10**6) for _ in rates]
        usage = tokens(plain + read + stored, written, read, stored)
        usage = Prices({"Mine": rates}, None, None).priced(usage, "mine-2026-01-02")
        assert usage.cost_usd * 1e6 == pytest.approx(sum(map(float.__mul__, rates.values(), counts)))
        assert usage.uncached_cost_usd * 1e6 == pytest.approx(
            usage.input_tokens * rates["input"] + written * rates["output"]
        )


@pytest.mark.parametrize(
    ("model", "usage"),
    [("unheard-of", tokens(9, 9, 0, 0)), (TIERED, Usage(total_tokens=9)), (TIERED, tokens(9, 9, 10, 0))],
)
def test_what_cannot_be_priced_is_not_zero(model, usage):
    assert LISTED.priced(usage, model).cost_usd is None


def test_many_short_requests_are_not_priced_as_one_long_one():
    one = tokens(100_000, 10, 0, 0)
    turn = Turn(requests=[Request(TIERED, one)] * 5)
    turn.total_the_requests()
    assert priced_parts(turn, LISTED)[0].cost_usd == pytest.approx(5 * LISTED.priced(one, TIERED).cost_usd)
    assert priced_parts(replace(turn, requests=[]), LISTED)[0].cost_usd is None


@pytest.mark.parametrize(
    ("chosen", "key", "answered", "applies"),
    [
        ("sonnet", "claude-sonnet-4-6", "claude-sonnet-4-6-20260101", True),
        ("claude-sonnet-4-6[1m]", "claude-sonnet-4-6", "claude-sonnet-4-6", True),
        ("pro", "gemini-2.5-pro", "gemini-2.5-pro", True),
        (TIERED, "gpt-5-mini", "gpt-5-mini", False),
    ],
)
def test_the_chosen_name_prices_the_main_model_alone(chosen, key, answered, applies):
    prices, one = Prices({chosen: {"input": 1e6, "output": 0}}, chosen, None, chosen), tokens(9, 1, 0, 0)
    main, side = priced_parts(
        Turn(totals={key: one, "claude-haiku-4-5": one}, answered_by={answered}), prices
    )
    assert main.cost_usd == (9 if applies else LISTED.priced(one, key).cost_usd)
    assert side.cost_usd == LISTED.priced(one, "claude-haiku-4-5").cost_usd


def test_fewer_tokens_at_a_higher_cost_fails_the_cost_gate(project, model):
    def script(request):
        if request.condition == "baseline":
            return replace(competent(request), extra_input=100_000)
        return Say(RIGHT + " " * 50_000) if request.step else competent(request)

    model.script = script
    project.configure("prices.scripted = {input = 2, cache-read = 0.2, output = 10}")
    gates = [f"--cbm-gate=min-{name}-reduction=0" for name in ("token", "cost", "uncached-cost")]
    run = project.run("--cbm-agent=openai:scripted", BAR, *gates)
    assert list(run.gates.values()) == [True, True, False, True]
    window = run.summary["windows"]["full_session"]
    for condition in ("graph", "baseline"):
        rows = [row for row in model.ledger if row[0] == condition]
        billed = sum((sent - sent // 2) * 2 + sent // 2 * 0.2 + written * 10 for *_, sent, written, _ in rows)
        assert window["cost"][condition] == pytest.approx(billed / 1e6)
    assert f"{size(window['cost']['reduction_pct'])} higher" in run.text
    assert "min-uncached-cost-reduction = 0 (cost without cache)" in run.text
    assert "from your prices for scripted, else the list prices in genai-prices" in run.text


def test_an_unknown_model_has_no_cost_and_a_cost_gate_is_refused_before_spending(project, model):
    gate = "--cbm-gate=min-cost-reduction=1"
    project.run("--cbm-agent=openai:scripted", BAR, gate).assert_refused("has no price for scripted")
    project.run("--cbm-agent=probe", BAR, gate).assert_refused("the probe costs nothing")
    assert not model.requests
    assert "cost as billed" not in project.run("--cbm-agent=openai:scripted").text


def test_a_custom_client_reports_its_own_cost(project):
    project.client("session.record_usage(total_tokens=9, cost_usd=0.5 if graph else 2); return RIGHT")
    assert project.run().summary["windows"]["full_session"]["cost"]["reduction_pct"] == 75
    project.client("session.record_usage(cost_usd=float('nan'))")
    assert "cost_usd must be a number from 0 up" in project.run().text
