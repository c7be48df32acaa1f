from textwrap import dedent

import pytest

from pytest_cbm_savings import Question
from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.source import Source, definitions_in

from support.repository import SHOP

MANY = [f"step_{n}" for n in range(60)]
PLAIN = ["get", "open", "run", "name", "read", "close", "load", "save", "send", "list"]
FILES = {name: dedent(text) for name, text in SHOP.items()} | {
    "shop/many.py": "".join(f"def {name}(): ...\n" for name in MANY),
    "shop/plain.py": "class Plain:\n" + "".join(f"    def {name}(self): ...\n" for name in PLAIN),
    "tests/cart.py": "open('settings/local.py')\n",
    "my dir/café [1].py": "x = 1\n",
    "web/app.js": "",
    "data.json": "{}",
    "Makefile": "all:\n",
}
CALLERS = {"mentions": ["total", "quote"], "cites": ["shop/prices.py"]}
GOOD = "total and quote, see shop/prices.py"


def grade(answer, expect=CALLERS, question="Who calls add_tax?", files=FILES, **more):
    source = Source(files, lambda path: files[path].encode())
    return Grader(source, "store").grade(Question(question, expect=expect, **more), answer)


@pytest.mark.parametrize(
    "answer",
    [
        GOOD,
        "`Cart.total()` and **quote** (prices.py:9-14).",
        "total, quote: /tmp/cbm-1/g01/store/shop/prices.py:14",
        "total, quote: [here](./shop/prices.py#L9-L15)",
        "total, quote, on lines 9\u201312 of `shop/prices.py`, and shop/cart.py (line 13)",
        GOOD + ". Unlike Node.js, response.json() or self.py, e.g. os.path and/or v1.2:3, at 10:30.",
        GOOD + ", as in https://example.invalid/gone.py:99 or the route /api/items.json",
        GOOD + ", which your own main.py may import, as site-packages/money/tax.py:40 does",
        "total, quote in _shop/prices.py_",
        "`store.shop.prices.quote` and `store.shop.cart.Cart.total`",
        GOOD + " and cart.py:13, cart.py/stock.py",
        GOOD + ", line 60 of shop/many.py",
        GOOD + ":9, 300 times in all; see *_test.py and shop/.../stock.py",
        "total\u548cquote\u5728shop/prices.py\u4e2d",
        "| callers | file | calls |\n| total, quote | shop/prices.py | 99 |",
        GOOD + "; tests/cart.py opens settings/local.py",
        GOOD
        + ". You can get a quote by name, open the list, read or load it, then save, send, run and close it.",
    ],
)
def test_right_answers_pass_however_they_are_written(answer):
    assert grade(answer).verdict == "PASS"


@pytest.mark.parametrize(
    ("answer", "verdict", "reason"),
    [
        ("subtotal, totals and Quote in shop/prices.pyc", "FAIL", "missing: total, quote, shop/prices.py"),
        ("total, in shop/prices.py", "PARTIAL", "missing: quote"),
        (GOOD + " and shop/gone.py", "PARTIAL", "does not exist: shop/gone.py"),
        (GOOD + " and gone.py:3.", "PARTIAL", "does not exist: gone.py"),
        (GOOD + " and shop/gone.json", "PARTIAL", "does not exist: shop/gone.json"),
        ("total, quote: lib/prices.py", "PARTIAL", "missing: shop/prices.py"),
        (GOOD + ":15", "PARTIAL", "does not exist: shop/prices.py:15"),
        (GOOD + ":0", "PARTIAL", "shop/prices.py:0"),
        (GOOD + ":4,99", "PARTIAL", "shop/prices.py:4,99"),
        (GOOD + " (lines 9-80)", "PARTIAL", "shop/prices.py:9-80"),
        (GOOD + " and line 99 of cart.py", "PARTIAL", "cart.py:99"),
        (GOOD + " " + " ".join(MANY[:40]), "PARTIAL", "names 40 files and symbols that are not expected"),
        (GOOD + " shop/many.py\n" + FILES["shop/many.py"], "PARTIAL", "names 61 files and symbols"),
    ],
)
def test_what_costs_the_pass(answer, verdict, reason):
    graded = grade(answer)
    assert graded.verdict == verdict
    assert reason in graded.reason


def test_naming_everything_is_caught_in_a_small_repository_and_in_one_file():
    small = {name: dedent(text) for name, text in SHOP.items()}
    everything = "Cart, __init__, total, checkout, add_tax, quote, reserve. shop/prices.py"
    assert grade(everything, files=small).reason == "names 7 of the 7 symbols in the repository"
    one_file = {"mentions": ["send"], "cites": ["shop/plain.py"]}
    assert "symbols in the expected files" in grade("shop/plain.py: " + ", ".join(PLAIN), one_file).reason
    assert grade("shop/plain.py: " + ", ".join(PLAIN), one_file | {"max_extra": 20}).verdict == "PASS"


def test_a_requested_class_may_be_quoted_with_all_its_methods():
    answer, expect = "shop/plain.py\n" + FILES["shop/plain.py"], {"cites": ["shop/plain.py"]}
    assert grade(answer, expect, "Show Plain.", dimension="retrieval").verdict == "PASS"
    numbered = "".join(f"{n} | {line}" for n, line in enumerate(answer.splitlines(keepends=True)))
    assert grade(numbered, expect, "Show Plain.", dimension="retrieval").verdict == "PASS"
    assert grade(answer, expect, "Where is send?", dimension="definition").verdict == "PARTIAL"


def test_repeating_the_question_earns_nothing():
    expect = {"mentions": ["add_tax"], "cites": ["shop/prices.py"]}
    assert grade("I could not find add_tax.", expect).verdict == "FAIL"
    assert grade("I could not find add_tax.", {"mentions": ["add_tax"]}).verdict == "ungraded"


def test_an_ambiguous_name_is_no_citation_and_no_fault():
    assert grade("cart.py", {"cites": ["shop/cart.py"]}).reason == "missing: shop/cart.py"


@pytest.mark.parametrize("path", ["my dir/café [1].py", "Makefile", ".gitignore"])
def test_unusual_paths_can_be_cited(path):
    assert grade(f"It is in {path}.", {"cites": [path]}).verdict == "PASS"
    assert grade(f"It is in `{path}:9`.", {"cites": [path]}).verdict == "PARTIAL"


def test_chinese_in_a_real_path_or_an_expected_phrase_is_kept():
    files = FILES | {"订单/计算api.py": "# 含税\n"}
    assert grade(f"{GOOD}, used by 订单/计算api.py:1", files=files).verdict == "PASS"
    expect = {"mentions": ["含税", "total"], "cites": ["订单/计算api.py"]}
    assert grade("它是含税的total见订单/计算api.py中", expect, files=files).verdict == "PASS"
    assert grade(f"{GOOD}, used by 订单/计算api.py:9", files=files).verdict == "PARTIAL"


def test_a_forbidden_claim_fails_and_no_expectation_is_ungraded():
    assert (
        grade(GOOD + ", and it is\nthread safe", CALLERS | {"forbids": ["is thread safe"]}).verdict == "FAIL"
    )
    assert grade(GOOD, {"forbids": ["checkout"]}).verdict == "ungraded"
    assert grade(GOOD, None).score is None


@pytest.mark.parametrize("piece", ["a", "a/", "a.", "`", "_", " ", "*", "1,", "a.py:1,", "line 1 of ", "a("])
def test_a_runaway_answer_does_not_hang_the_grader(piece):
    # Quadratic matching would take minutes here.
    assert grade(f"{GOOD} my dir/café [1].py " + piece * 50_000).score >= 0.5


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("    async def fetch(self):", "fetch"),
        ("export default class App extends Base {", "App"),
        ("export const useCart = async (id) => {", "useCart"),
        ("func (s *Server) Serve(l net.Listener) error {", "Serve"),
        ("type Server struct {", "Server"),
        ("pub(crate) fn parse<T>(text: &str) -> T {", "parse"),
        ("    public static List<String> names(int n) {", "names"),
        ("static char *copy(const char *s)\n{", "copy"),
        ("  async total(items): Promise<number> {", "total"),
        ("    static int round(int n) throws IOException {", "round"),
        ("export const load = async (id: string): Promise<User> => {", "load"),
        ("  if(ready) {", None),
        ("  return new Runner() {", None),
        ("class of its own", None),
        ("    else if (ready) {", None),
    ],
)
def test_definitions_are_recognised(code, name):
    assert [found for found, _ in definitions_in(code)] == ([name] if name else [])


@pytest.mark.parametrize(
    "form",
    [
        "| File | Line |\n|---|---|\n| `shop/prices.py` | {} |",
        "**File:** `shop/prices.py`\n**Lines:** 4-{}",
        "`shop/prices.py` \u2014 lines 4\u2013{}",
        "shop/prices.py (L{})",
        "shop/prices.py: 4\u2011{}",
        "shop/prices.py, **line {}**",
        "shop/prices.py, starting at line {}",
        "shop/prices.py:4, {}.",
        "shop/prices.py(lines 4 to {})",
        "shop/prices.py lines 4 and {}",
        "shop/prices.py\u2020L4-L{}",
    ],
)
def test_an_invented_line_costs_the_pass_in_any_format(form):
    assert grade("total, quote\n" + form.format(12)).verdict == "PASS"
    assert grade("total, quote\n" + form.format(99)).verdict == "PARTIAL"


def test_explaining_a_small_file_is_not_naming_everything():
    answer = "See shop/plain.py.\n" + "\n".join(f"It is then that `{name}` does its part." for name in PLAIN)
    assert grade(answer, {"mentions": ["send"], "cites": ["shop/plain.py"]}).verdict == "PASS"
