"""Questions whose answers follow the code, and how runs ask for answers and report their grades."""

from support.judge import answering
from support.project import BAR

AGENT = "--cbm-agent=openai:gpt-4o"
BLOCK = "```answer\nshop/cart.py::Cart.total\nshop/prices.py::quote\n```"
QUESTIONS = """\
    - {id: callers, question: Who calls it, difficulty: navigation, target: {kind: callers, symbol: add_tax}}
    - {id: where, question: Where is quote, difficulty: look-up, target: {kind: definition, symbol: quote}}
    - {id: stock, question: Where is reserve, target: {kind: definition, symbol: reserve}}
    """


def test_an_answer_is_derived_at_the_measured_commit(project, model):
    project.write({"questions.cbm.yaml": QUESTIONS})
    model.script = answering(graph=BLOCK, baseline="It is `quote` in shop/prices.py.")
    first = project.run(AGENT, "-k", "callers")
    project.commit(
        {"shop/more.py": "from shop.prices import add_tax\n\n\ndef gross(x):\n    return add_tax(x)\n"}
    )
    later = project.run(AGENT, "-k", "callers")
    graded = [run.summary["pairs"][0]["graph"] for run in (first, later)]
    assert [(g["grade"], g["precision"], round(g["recall"], 2)) for g in graded] == [
        ("PASS", 1, 1),
        ("PARTIAL", 1, 0.67),
    ]
    (question,) = later.manifest["questions"]
    assert (question["target"]["symbol"], len(question["expect"]["items"])) == ("add_tax", 3)
    assert "which were read whole: baseline 1, graph 0." in later.text
    assert list(later.summary["difficulties"]) == ["navigation"]
    requests = {request.system.split("\n\n")[0] for request in model.requests}
    assert len(requests) == 1
    assert "```answer" in requests.pop()


def test_lapsed_questions_are_listed_and_fail_the_gates_past_a_third(project, command):
    project.write({"questions.cbm.yaml": QUESTIONS})
    project.client()
    gate = "--cbm-gate=min-pairs=1"
    project.commit({"shop/stock.py": "def hold(item):\n    return item\n"})
    run = project.run(gate)
    run.counts(passed=3, skipped=1)
    assert list(run.summary["scope"]["lapsed"]) == ["stock"]
    project.commit({"shop/prices.py": "def add_tax(amount):\n    return amount\n"})
    run = project.run_in_subprocess(gate, "-n1")
    run.counts(passed=1, skipped=2, failed=1)
    assert "2 of the 3 questions have lapsed" in run.summary["gates"][0]["reason"]
    project.commit(
        {"shop/prices.py": "RATE = 1\n", "shop/cart.py": "RATE = 2\n", "shop/a.py": "def a():\n    pass\n"}
    )
    project.run(gate).assert_refused("Every question has lapsed")


def test_a_verdict_that_rests_on_keywords_says_so(project, model):
    model.script = answering(graph=BLOCK, baseline=BLOCK)
    verdicts = {}
    for expect in ("mentions: [quote]", "items: [shop/cart.py::Cart.total, shop/prices.py::quote]"):
        project.write(
            {"questions.cbm.yaml": f"- {{id: q, question: Who calls add_tax, expect: {{{expect}}}}}"}
        )
        verdicts[expect[:5]] = project.run(AGENT, BAR).summary["verdict"]["text"]
    assert [("by keywords" in text, "quality held" in text) for text in verdicts.values()] == [
        (True, False),
        (False, True),
    ]


def test_a_reference_answer_that_would_not_pass_is_refused(project, model):
    project.write(
        {"bad.cbm.yaml": "- {id: bad, question: Where, answer: Nowhere, expect: {items: [shop/cart.py]}}"}
    )
    project.run(AGENT).assert_refused("bad.cbm.yaml:1: the reference answer of bad gets FAIL")
    assert not model.requests
