"""A question can also be a test, which may assert on its own pair."""

import pytest


@pytest.mark.cbm_question(
    "Where is the class Scheduler defined?",
    id="scheduler",
    dimension="definition",
    expect={"items": ["pytest_cbm_savings/run/scheduler.py"]},
    target={"kind": "definition", "symbol": "Scheduler"},
)
def test_the_graph_is_no_worse(cbm_pair):
    assert cbm_pair.graph.score >= cbm_pair.baseline.score
