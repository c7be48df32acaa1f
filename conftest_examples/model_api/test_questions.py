import pytest

from pytest_cbm_savings import Question

QUESTIONS = [
    Question(
        "Which module is the only one to take a lock with a POSIX call?",
        id="posix",
        dimension="architecture",
        expect={"cites": ["pytest_cbm_savings/posix.py"]},
    ),
    Question(
        "Which class keeps API keys out of transcripts and error messages?",
        id="keys",
        dimension="cross-cutting",
        expect={"mentions": ["Redactor"], "cites": ["pytest_cbm_savings/redaction.py"]},
    ),
]


@pytest.mark.parametrize("cbm_question", QUESTIONS, ids=lambda question: question.id)
def test_the_graph_session_finishes(cbm_question, cbm_pair):
    assert cbm_pair.graph.outcome == "answered", cbm_question.question
