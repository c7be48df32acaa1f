"""Which model a client's logs say answered, and whose price that gives."""

import json

import pytest

from pytest_cbm_savings.agents.clients import log_class
from pytest_cbm_savings.agents.clients.costs import priced_parts
from pytest_cbm_savings.agents.prices import Prices

PRICES = Prices({name: {"input": rate, "output": 0} for name, rate in (("a", 1e6), ("b", 2e6))}, "a", None)


def turn_of(client, events):
    log = log_class(client)()
    for event in events:
        log.feed(json.dumps(event))
    log.finish()
    return log.turn


@pytest.mark.parametrize(
    ("totals", "answered"),
    [({"b": 20}, "b"), ({"a": 20, "b": 90}, "a"), ({"a": 5, "b": 20}, "b"), ({"a": 10, "b": 10}, "ab")],
)
def test_geminis_statistics_name_the_model_even_of_an_empty_reply(totals, answered):
    reply = {"type": "gemini", "tokens": {"input": 10, "output": 0, "total": 10, "cached": 0}}
    models = {
        name: {"input_tokens": sent, "output_tokens": 0, "total_tokens": sent, "cached": 0}
        for name, sent in totals.items()
    }
    stats = {"total_tokens": sum(totals.values()), "tool_calls": 0, "models": models}
    events = [
        {"type": "init", "session_id": "s"},
        reply | {"id": "1", "model": "a"},
        reply | {"id": "2", "content": []},
        {"type": "result", "status": "success", "stats": stats},
    ]
    turn = turn_of("gemini", events)
    assert turn.answered_by == set(answered)
    assert sum(part.cost_usd for part in priced_parts(turn, PRICES)) == totals.get("a", 0) + 2 * totals["b"]


@pytest.mark.parametrize(("before", "answered", "cost"), [("error", "b", 20), ("agent_message", "ab", None)])
def test_codexs_rerouting_changes_the_model_and_the_price(before, answered, cost):
    used = {"model": "a", "usage": {"input_tokens": 10, "output_tokens": 0}}
    events = [
        {"type": "turn.started"},
        {"type": "item.completed", "item": {"type": before, "message": ""}},
        {"type": "item.completed", "item": {"type": "error", "message": "model rerouted: a -> b (Why)"}},
        {"type": "event_msg", "payload": {"type": "task_started", "turn_id": "t"}},
        {"type": "token_usage_record", "payload": used},
        {"type": "event_msg", "payload": {"type": "task_complete"}},
    ]
    turn = turn_of("codex", events)
    assert turn.answered_by == set(answered)
    assert [(part.input_tokens, part.cost_usd) for part in priced_parts(turn, PRICES)] == [(10, cost)]
