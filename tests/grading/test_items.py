import random

import pytest

from pytest_cbm_savings import Question
from pytest_cbm_savings.grading.answer_block import ANSWER_BLOCK_REQUEST
from pytest_cbm_savings.grading.grader import reference_problems
from pytest_cbm_savings.spec.questions import Location, declare

from support.grading import FILES, block, grade, source_of

TOTAL, QUOTE, CHECKOUT = "shop/cart.py::Cart.total", "shop/prices.py::quote", "shop/cart.py::checkout"
SPELLINGS = {
    TOTAL: [
        TOTAL,
        "- `shop/cart.py::Cart.total()`",
        "1. **./shop/cart.py**::`Cart.total` (line 8)",
        "shop/cart.py:8-13::Cart.total",
        "shop/cart.py::Cart.total:8",
        "shop/cart.py::Cart::total",
        "shop/cart.py:Cart.total",
        "shop/cart.py :: Cart.total(self, rate)",
        "shop\\cart.py::Cart.total",
        "shop/cart.py::Cart.total  # unlike checkout, or shop/prices.py",
        "shop/cart.py::Cart.total \u2014 calls `add_tax` from shop/prices.py",
        "Cart.total (shop/cart.py:8)",
        "`Cart.total` in shop/cart.py, lines 8-13",
        "[Cart.total](shop/cart.py#L8)",
        "/tmp/cbm-000000000001/g01/store/shop/cart.py::Cart.total",
        "store.shop.cart.Cart.total",
        "tmp-cbm-1-g01-store.shop.cart.Cart.total",
        "shop.cart.Cart.total",
        "shop/cart.py::store.shop.cart.Cart.total",
        "shop/cart.py::Cart.total.net",
        "shop/cart.py::net",
        "shop/cart.py:\n  - Cart.total",
    ],
    "shop/__init__.py::version": ["store.shop.version", "shop/\\_\\_init\\_\\_.py::version"],
    "shop/cart.py": ["store.shop.cart", "store.shop.cart.py.__file__", TOTAL, "shop/cart.py::<module>"],
    "shop/cart.py::Cart": [TOTAL, "shop/cart.py::class Cart"],
    "shop/cart.py::clear": ["shop/cart.py::Cart.clear"],
    "shop/cart.py::LIMIT": ["store.shop.cart.LIMIT"],
    "web/my-app/index.ts::App.#route": ["store.web.my-app.App.#route", "index.ts::App<T>#route"],
    "web/my-app/index.ts::App.fetch": ["index.ts::store.web.my-app.App.fetch"],
    "web/my-app/index.ts::Props": ["store.web.my-app.JSX.Props"],
    "web/[id]/my page.js::Page.show": ["- web/[id]/my page.js::Page.prototype.show", "my page.js::Page.show"],
    "web/[id]/my page.js::load": ["web/[id]/my page.js::exports.load"],
    "render/json.go::Pure.Render": ["json.go::(*Pure[T]).Render", "json.go::(r *Pure[T]) Render"],
    "render/json.go::JSON.Flush": ["store.render.Flush", "json.go::Flush", "json.go::render.JSON.Flush"],
    "render/text.go::Text.Render": ["store.render.Render (render/text.go)", "store.render.text.Text.Render"],
    "src/lib.rs::Pool.drop": ["src/lib.rs::Pool<T>::drop", "src/lib.rs::<Pool<T> as Drop>::drop"],
    "src/lib.rs::works": ["src/lib.rs::tests::works"],
    "java/com/acme/Till.java::Till.sum": ["com.acme.Till.sum", "store.java.com.acme.Till.sum"],
    "java/com/acme/Till.java::Till.Till": ["Till.java::Till.<init>"],
    "c/pool.c::copy": ["store.c.pool.copy"],
    "lib/order.rb::ship": ["lib/order.rb::Order#ship"],
    "Makefile": ["Makefile", "- `Makefile`"],
}


@pytest.mark.parametrize(("item", "line"), [(item, line) for item in SPELLINGS for line in SPELLINGS[item]])
def test_a_right_line_passes_however_it_is_written(item, line):
    graded = grade(f"Not shop/gone.py, nor `checkout`.\n{block(line)}", items=[item])
    assert (graded.verdict, graded.precision, graded.recall) == ("PASS", 1, 1), graded.reason
    assert (graded.method, graded.has_block) == ("items", True)


@pytest.mark.parametrize(
    ("item", "line"),
    [
        (TOTAL, "shop/cart.py"),
        (TOTAL, "shop/cart.py::Cart"),
        (TOTAL, "shop/cart.py::total"),
        (TOTAL, "shop/cart.py::Basket.total"),
        (TOTAL, "shop/prices.py::Cart.total"),
        (TOTAL, "cart.py::Cart.total"),
        (TOTAL, "Cart.total"),
        (TOTAL, "none"),
        ("shop/cart.py::Cart.clear", "shop/cart.py::clear"),
        (CHECKOUT, "shop/cart.py::Cart.checkout"),
        ("render/json.go::JSON.Render", "render/json.go::Render"),
        ("render/text.go::Text.Render", "store.render.Render"),
        ("lib/order.rb::Order.ship", "lib/order.rb::ship"),
    ],
)
def test_a_wrong_or_less_specific_line_fails_whatever_the_prose_says(item, line):
    graded = grade(f"It is {item}.\n{block(line)}", items=[item])
    assert (graded.verdict, graded.recall) == ("FAIL", 0)
    assert graded.reason.startswith(f"missing: {item}; extra: ")


@pytest.mark.parametrize(
    ("lines", "extra"),
    [
        (f"{TOTAL}\n{QUOTE}", QUOTE),
        (f"{TOTAL}, {QUOTE}", QUOTE),
        (f"{TOTAL}, checkout", CHECKOUT),
        (f"{TOTAL} (or `checkout`)", CHECKOUT),
        (f"{TOTAL} (or {QUOTE})", QUOTE),
        (f"{TOTAL} (or shop/prices.py)", "shop/prices.py"),
        (f"{TOTAL}\nshop/gone.py::total", "shop/gone.py::total"),
        (f"{TOTAL}\nshop/cart.py::made_up", "shop/cart.py::made_up"),
        (f"{TOTAL}\nand some others", "and some others"),
        (f"{TOTAL}\nnone", "none"),
    ],
)
def test_anything_more_in_the_block_costs_the_pass(lines, extra):
    graded = grade(block(lines), items=[TOTAL])
    assert (graded.verdict, graded.reason, graded.precision) == ("PARTIAL", f"extra: {extra}", 0.5)


def test_precision_and_recall_are_those_of_the_sets_and_only_the_exact_set_passes():
    files = {"a.py": "".join(f"def f{n}(): ...\n" for n in range(14))}
    everything, chance, verdicts = [f"a.py::f{n}" for n in range(14)], random.Random(1), set()
    for _ in range(200):
        items, allowed = set(chance.sample(everything[:12], chance.randint(1, 12))), everything[12:]
        claimed = items ^ set(chance.sample(everything, chance.choice([0, 1, 2, 10])))
        graded = grade(block(*claimed, *claimed), files=files, items=sorted(items), allowed=allowed)
        claimed -= set(allowed)
        hits = len(items & claimed)
        assert (graded.precision, graded.recall) == (hits / (len(claimed) or 1), hits / len(items))
        near = 5 * hits >= len(items) + len(claimed)
        assert graded.verdict == ("PASS" if claimed == items else "PARTIAL" if near else "FAIL")
        verdicts.add(graded.verdict)
    assert len(verdicts) == 3


def test_the_question_completes_a_path_or_gives_the_file():
    assert grade(block("cart.py::Cart.total"), "What in `shop/` adds tax?", items=[TOTAL]).verdict == "PASS"
    assert grade(block("Cart.total"), "What in shop/cart.py adds tax?", items=[TOTAL]).verdict == "PASS"


@pytest.mark.parametrize(
    "answer",
    [
        f"{block(QUOTE)}\nOn second thoughts:\n{block(TOTAL)}\nThat is my ```answer block.",
        f"~~~Answer\r\n{TOTAL}\r\n~~~\r\n",
        f"> ```answer\n> {TOTAL}\n> ```",
        f"```\nanswer\n{TOTAL}\n```",
        f"```answer {TOTAL}```",
        f"So: ```answer\n{TOTAL}",
        block("Callers:", "", TOTAL, "---"),
    ],
)
def test_the_last_block_counts_in_any_form(answer):
    graded = grade(f"Unlike {CHECKOUT}:\n{answer}", items=[TOTAL])
    assert (graded.verdict, graded.has_block) == ("PASS", True)


def test_repeating_the_request_is_no_block():
    assert grade(ANSWER_BLOCK_REQUEST, items=[TOTAL]).has_block is False


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (block("none"), "PASS"),
        (block("- `None`."), "PASS"),
        (block(TOTAL), "FAIL"),
        (block("I could not tell"), "FAIL"),
        ("Nothing calls `add_tax`, which is in shop/prices.py.", "PASS"),
        ("Only `checkout` does, and no other.", "FAIL"),
        ("Let me look.", "FAIL"),
    ],
)
def test_no_items_means_that_the_answer_is_none(answer, verdict):
    assert grade(answer, items=[]).verdict == verdict


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("`Cart.total` in shop/cart.py calls `add_tax` (shop/prices.py). Copy it to your main.py.", ""),
        ("By `trace_path`, only store.shop.cart.Cart.total.", ""),
        ("total, at shop/cart.py:13", ""),
        ("In shop/cart.py, the class `Cart` does.\nIts method is total.", ""),
        ("`Cart.total` and `checkout`, in shop/cart.py", f"extra: {CHECKOUT}"),
        ("`Cart.total` in shop/cart.py, and `quote`.", "extra: quote"),
        ("`Cart.total` and `sum_lines`, in shop/cart.py", "extra: sum_lines"),
        ("`Cart.total` in shop/cart.py, or shop/till.py", "extra: shop/till.py"),
        ("`Basket.total` in shop/cart.py", f"missing: {TOTAL}; extra: shop/cart.py::Basket.total"),
    ],
)
def test_without_a_block_all_that_is_named_is_claimed(answer, fault):
    graded = grade(answer, items=[TOTAL])
    assert graded.has_block is False
    assert graded.reason == (fault or "has all 1 expected and no other")


def test_where_the_subjects_file_is_the_answer_its_namesakes_are_extra():
    answer = "Either shop/prices.py or shop/cart.py."
    assert grade(answer, "Which `clear` is meant?", items=["shop/prices.py"]).reason == "extra: shop/cart.py"


def test_every_expectation_must_hold():
    graded = grade(f"It is thread safe.\n{block(TOTAL)}", items=[TOTAL], forbids=["thread safe"])
    assert (graded.verdict, graded.method, graded.recall) == ("FAIL", "keywords", 1)
    graded = grade(f"It sums.\n{block(TOTAL)}", items=[TOTAL], mentions=["sums"])
    assert (graded.verdict, graded.method) == ("PASS", "items")


def test_facts_need_a_judge():
    graded = grade(block(TOTAL), facts=["Tax comes last."])
    assert (graded.verdict, graded.method, graded.has_block) == ("ungraded", None, True)
    assert "judge" in graded.reason
    graded = grade(block(TOTAL), facts=["Tax comes last."], items=[TOTAL])
    assert graded.verdict == "PASS"
    assert "judge" in graded.reason


@pytest.mark.parametrize(
    ("prose", "lines", "reason"),
    [
        ("It sums, unlike shop/gone.py:3.", "store.shop.cart.Cart.total", "has all 3 expected"),
        ("It sums.", f"{TOTAL}\n{QUOTE}", "has all 3 expected"),
        (f"It sums. Not {TOTAL}.", QUOTE, "not in the block: total, shop/cart.py"),
        ("It adds.", TOTAL, "missing: sums"),
        ("It sums.", f"{TOTAL}\nmain.py", "cites what does not exist: main.py"),
    ],
)
def test_keywords_that_are_files_or_symbols_must_be_in_the_block(prose, lines, reason):
    graded = grade(f"{prose}\n{block(lines)}", mentions=["total", "sums"], cites=["shop/cart.py"])
    assert (graded.reason, graded.method) == (reason, "keywords")


def test_a_reference_answer_that_would_not_pass_is_a_problem():
    questions = [
        Question("A?", id="sound", expect={"items": [TOTAL]}, answer=block(TOTAL)),
        Question("B?", id="unsound", expect={"items": [TOTAL, QUOTE]}, answer=TOTAL),
        Question("C?", expect={"items": [TOTAL]}, answer=QUOTE, applies=False),
        Question("D?", expect={"facts": ["It sums."]}, answer="It adds up."),
        Question("E?", answer="Anything."),
    ]
    declared = [declare(each, Location("q.yaml", line)) for line, each in enumerate(questions, 1)]
    (problem,) = reference_problems(declared, source_of(), "store")
    assert problem.startswith("q.yaml:2: the reference answer of unsound gets PARTIAL")
    assert f"missing: {QUOTE}" in problem


def test_any_text_gets_a_grade():
    chance = random.Random(2)
    pieces = [
        *"\n `*()[]<>#:./\\-_,$\u548c\ud800",
        "::",
        "```",
        "```answer\n",
        "store.",
        "total",
        "9",
        *FILES,
    ]
    for _ in range(300):
        answer = "".join(chance.choices(pieces, k=chance.randint(0, 30)))
        assert grade(answer, items=[QUOTE], source=TOTAL, cites=["Makefile"]).verdict == "FAIL"


@pytest.mark.parametrize(
    "piece", ["a", "a.", "a::", "`", "(", "<", "a-", "store.", "shop/cart.py::a, ", "\n1"]
)
@pytest.mark.parametrize("start", ["", "```answer\n"])
def test_a_runaway_answer_does_not_hang_the_grader(start, piece):
    answer = f"{start}{TOTAL}\n" + piece * (40_000 // len(piece))
    assert grade(answer, items=[TOTAL], source=TOTAL).recall == 1
