from textwrap import dedent, indent

import pytest

from support.grading import FILES, block, grade

TOTAL = "shop/cart.py::Cart.total"
LINES = FILES["shop/cart.py"].splitlines()
BODY = "\n".join(LINES[7:13])


def fenced(code):
    return f"Here it is:\n```python\n{code}\n```\n"


def numbered(form):
    return "\n".join(form.format(number) + line for number, line in enumerate(LINES[7:16], 8))


@pytest.mark.parametrize(
    "answer",
    [
        fenced(BODY),
        fenced(dedent(BODY).replace("    ", "\t").replace("\n", "\r\n\r\n")) + block(TOTAL),
        fenced(BODY.replace("(self, rate)", "(\n  self,\n  rate\n)")) + block("none"),
        fenced(FILES["shop/cart.py"]) + block("store.shop.cart.Cart.total"),
        block(BODY),
        indent(fenced(BODY), "> "),
        *(
            fenced(numbered(form))
            for form in ("{:6}\t", "{}\u2192", "{}:", "{} | ", "shop/cart.py-{}-", "L{}: ")
        ),
    ],
)
def test_the_whole_body_passes_with_any_spacing_and_numbering(answer):
    graded = grade(answer, source=TOTAL)
    assert (graded.verdict, graded.method) == ("PASS", "source"), graded.reason


@pytest.mark.parametrize(
    ("answer", "verdict", "reason"),
    [
        (fenced(BODY.replace("line.price", "line.cost")), "PARTIAL", "lacks or alters line 11"),
        (fenced(BODY.replace(LINES[11], "        ...")), "PARTIAL", "lacks or alters line 12"),
        (fenced(BODY + " + 1"), "PARTIAL", "lacks or alters line 13"),
        (fenced(BODY.replace("def total", "async def total")), "PARTIAL", "lacks or alters line 8"),
        (fenced(BODY + "\n        log(amount)"), "PARTIAL", "adds or reorders lines"),
        (fenced(BODY.replace("last.", "last.\n        rate = 0")), "PARTIAL", "adds or reorders lines"),
        (fenced(BODY) + block("shop/prices.py::total"), "PARTIAL", "not shop/prices.py"),
        (fenced(BODY) + block(TOTAL, "shop/gone.py"), "PARTIAL", "does not exist: shop/gone.py"),
        (block(TOTAL), "FAIL", "lacks or alters line 8, 9, 10, 11, 12 and 1 more"),
    ],
)
def test_any_other_body_does_not(answer, verdict, reason):
    graded = grade(answer, source=TOTAL)
    assert graded.verdict == verdict
    assert graded.reason.endswith(reason)


@pytest.mark.parametrize(
    ("item", "quotation"),
    [
        ("web/my-app/index.ts::boot", "export const boot = async () => {}"),
        ("render/json.go::Pure.Render", "func (r *Pure[T]) Render() {}"),
        ("java/com/acme/Till.java::Till.sum", "int sum() { return 0; }"),
        ("c/pool.c::copy", "static char *copy(const char *s) { return 0; }"),
        ("Makefile", "all:"),
    ],
)
def test_other_languages_and_whole_files(item, quotation):
    assert grade(f"It is `{quotation}`.", source=item).verdict == "PASS"
    assert grade(f"It is `{quotation[:-1]}`.", source=item).verdict == "FAIL"


def test_an_overload_stub_is_not_the_function():
    files = {"a.py": "@overload\ndef f(x: int): ...\ndef f(x):\n    return x\n"}
    assert grade(fenced("def f(x):\n    return x"), files=files, source="a.py::f").verdict == "PASS"
    assert grade(fenced("def f(x: int): ..."), files=files, source="a.py::f").verdict == "FAIL"
