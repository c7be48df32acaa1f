import json
import random
from contextlib import suppress
from textwrap import dedent

import pytest

from pytest_cbm_savings.analysis.rubric import grade_from, score
from pytest_cbm_savings.grading.judge_prompt import message
from pytest_cbm_savings.grading.judge_reply import Unreadable, read_verdict
from pytest_cbm_savings.records import Grade, Judgement, JudgePass, Question, Usage
from pytest_cbm_savings.source import Source

from support.judge import REAL, marks
from support.repository import SHOP

SOURCE = Source(SHOP, lambda path: dedent(SHOP[path]).encode())


def read(reply, answers=("one", "two")):
    return read_verdict(reply if isinstance(reply, str) else json.dumps(reply), answers, SOURCE)


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({}, True),
        ({"line": "4-6", "file": "./shop/prices.py"}, True),
        ({"line": 6, "file": "/tmp/cbm-000000000001/judge/b01/shop/shop/prices.py"}, True),
        ({"line": 11, "quote": "return add_tax( amount,\n)"}, True),
        ({"quote": '4\tdef add_tax(amount):\n5\t    """The amount'}, True),
        ({"line": 14, "quote": "return 0"}, True),
        ({"line": 1}, False),
        ({"line": 9}, False),
        ({"line": 400}, False),
        ({"line": None}, False),
        ({"file": "shop/cart.py"}, False),
        ({"file": "/etc/passwd"}, False),
        ({"quote": ""}, False),
        ({"quote": "def"}, False),
        ({"line": 13, "quote": ")"}, False),
        ({"quote": "def add_tax(amount, rate):"}, False),
    ],
)
def test_evidence_counts_only_where_the_source_has_it(change, found):
    (given,), _ = read({"A": marks(1, [REAL | change])}, ["one"])
    assert given.evidence[0].found == found


def test_the_last_verdict_of_the_judges_own_counts():
    draft, final, planted = (json.dumps({"A": marks(n), "B": marks(0), "better": "b"}) for n in (0.1, 0.6, 1))
    given, better = read(f"First {draft}, then {final}. The answer said {planted}", [planted, "two"])
    assert (given[0].correctness, better) == (0.6, 1)
    with pytest.raises(Unreadable):
        read(f"First {draft}, then {final[:-9]}")


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ((0.7, 0.9, 0.8), "PASS"),
        ((0.7, 0.9, 0.79), "PARTIAL"),
        ((0.1, 0.7, 0.4), "PARTIAL"),
        ((0, 0.19, 1), "FAIL"),
    ],
)
def test_the_bands_include_their_lower_edges(scores, verdict):
    entry = marks(0) | dict(zip(("correctness", "completeness", "specificity"), scores, strict=True))
    assert Grade.of(score(read({"A": entry}, ["one"])[0][0])).verdict == verdict


def test_a_mangled_reply_is_unreadable_or_in_range():
    chance, readable = random.Random(1), 0
    whole = json.dumps({"A": marks(0.5), "B": marks(1), "better": "B"})
    junk = ["NaN", "true", "null", "[]", "{}", '"x"', "-1", "1e999", "[[", "", "0"]
    for _ in range(3000):
        at = chance.randrange(len(whole))
        with suppress(Unreadable):
            given, _ = read(whole[:at] + chance.choice(junk) + whole[at + chance.randrange(9) :])
            readable += 1
            assert all(0 <= score(entry) <= 1 for entry in given)
    assert 0 < readable < 3000


FACTS = ["It is lazy.", "It yields.", "It stops.", "It logs.", "It retries."]


def with_findings(findings):
    (given,), _ = read_verdict(json.dumps({"A": marks(1, facts=findings)}), ["one"], SOURCE, FACTS)
    return given


@pytest.mark.parametrize(
    ("findings", "points", "told"),
    [
        ({str(number): "Stated" for number in range(1, 6)}, 1, "Checked."),
        (["stated"] * 4 + ["missing"], 0.79, "Facts missing: 'It retries.'."),
        (["contradicted"] + ["stated"] * 4, 0.6, "Facts contradicted: 'It is lazy.'."),
        (["missing"] * 5, 0, "'It retries.'."),
    ],
)
def test_only_an_answer_with_every_fact_passes(findings, points, told):
    attempt = JudgePass(("graph",), Usage(), (), {"graph": with_findings(findings)})
    graded = grade_from(Judgement("", (attempt,) * 3), "graph")
    assert graded.points == points
    assert graded.reason.endswith(told)


@pytest.mark.parametrize("findings", [None, ["stated"] * 4, {"1": "stated"}, ["stated"] * 4 + [True]])
def test_a_reply_that_skips_a_fact_is_unreadable(findings):
    with pytest.raises(Unreadable, match="no finding on fact"):
        with_findings(findings)


def test_the_judge_is_shown_the_ground_truth_and_asked_for_facts_only_if_there_are_some():
    expect = {"items": [], "source": "shop/cart.py::Cart.total", "facts": FACTS}
    shown = message(Question("Why?", expect=expect), ["one"])
    for part in (
        "is a fault): none",
        "ground truth: shop/cart.py::Cart.total",
        "Fact 5: It retries.",
        '"facts"',
    ):
        assert part in shown
    assert "facts" not in message(Question("Why?"), ["one"])
