from dataclasses import replace

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.analysis.worst import worst_first

from ..support.records import run_of, side


def test_a_worse_answer_comes_before_any_number_of_tokens():
    run = run_of(
        (side(100), side(50)),
        (side(100), side(900)),
        (side(100), side(None)),
        (side(100), side(10, "PARTIAL")),
        (side(100), side(10, "FAIL")),
        (side(100, "FAIL"), side(200)),
    )
    found = [(q.question_id, q.extra_tokens, q.score_difference) for q in worst_first(summarise(run).pairs)]
    assert found == [
        ("q4", -90, -1),
        ("q3", -90, -0.5),
        ("q1", 800, 0),
        ("q5", 100, 1),
        ("q0", -50, 0),
        ("q2", None, 0),
    ]


def test_replicates_add_up_only_where_both_sides_have_a_figure():
    run = run_of((side(100), side(258)), (side(700), side(None, "ungraded")), (side(100), side(258, "FAIL")))
    (question,) = worst_first([replace(pair, question_id="q") for pair in summarise(run).pairs])
    assert (question.baseline_tokens, question.graph_tokens, question.reduction_pct) == (200, 516, -158)
    assert (question.baseline_score, question.graph_score, len(question.run_ids)) == (1, 0.5, 3)
