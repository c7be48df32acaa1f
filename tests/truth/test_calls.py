"""Each language has a small project in which `add_tax` has one caller, and changes that put that in doubt."""

import re

import pytest

PROJECTS = {
    "py": {
        "shop/tax.py": '__all__ = ["add_tax"]\ndef add_tax(x):\n    """Not add_tax()."""\n    return x\n',
        "shop/cart.py": "from .tax import add_tax\ndef total(x):\n    return add_tax(x)  # add_tax\n",
    },
    "js": {
        "shop/tax.js": "function add_tax(x) { return x }\nmodule.exports = { add_tax }\n",
        "shop/cart.js": "const { add_tax } = require('./tax')\nexports.total = function (x) { add_tax(x) }\n",
    },
    "ts": {
        "shop/tax.ts": "export const add_tax = (x: number) => x\n",
        "shop/cart.tsx": "import { add_tax } from './tax.js'\nconst total = () => <b>{add_tax(1)}</b>\n",
    },
    "go": {
        "go.mod": "module example.test/shop\n",
        "tax/tax.go": "package tax\nfunc add_tax(x int) int { return x }\n",
        "cart.go": 'package a\nimport "example.test/shop/tax"\nfunc (c *Cart) total() { tax.add_tax(1) }\n',
    },
    "rs": {
        "src/tax.rs": "pub fn add_tax(x: u8) -> u8 { x }\n",
        "src/cart.rs": "use crate::tax::{add_tax};\nimpl<T> Cart<T> { fn total(&self) { add_tax(1); } }\n",
    },
    "java": {
        "a/Tax.java": "package a; public class Tax { public static int add_tax(int x) { return x; } }",
        "b/Cart.java": "package b; import a.Tax; class Cart { int total() { return Tax.add_tax(1); } }",
    },
    "c": {
        "tax.c": "int add_tax(int x) { return x; }\n",
        "tax.h": "int add_tax(int x);\n",
        "cart.c": "static char *total(void) { add_tax(1); return 0; }\n",
    },
}
PY = "from shop.tax import add_tax\n"
JS = "import { add_tax } from './shop/tax'\n"
MORE_CALLERS = [
    ("py", "b.py", PY + "def other(): return lambda: add_tax(1)"),
    ("py", "b.py", PY + "def other():\n    def inner(): add_tax(1)"),
    ("py", "b.py", "from shop.cart import add_tax as add_tax\ndef other(): add_tax(1)"),
    ("js", "b.js", JS + "function other(xs) { xs.map((x) => add_tax(x)) }"),
    ("ts", "b.ts", JS + "class B { other = () => add_tax(1) }"),
    ("go", "tax/b.go", "package tax\nfunc other() { go func() { add_tax(1) }() }\n"),
    ("py", "b.py", PY + "class B:\n    @property\n    def other(self): return [add_tax(x) for x in self]"),
    ("py", "b.py", "from shop import tax\nasync def other(): return f'{tax.add_tax(1)}'"),
    ("py", "b.py", "import shop.tax as t\ndef other(): t.add_tax(1)"),
    ("js", "b.js", "var add_tax = require('./shop/tax').add_tax\nb.other = function other() { add_tax(1) }"),
    ("js", "b.js", "var t = require('./shop/tax')\nit('add_tax', other)\nfunction other() { t.add_tax(1) }"),
    ("ts", "b.ts", "import * as t from './shop/tax'\nclass B { private other(): void { t.add_tax(1) } }"),
    ("go", "tax/b.go", "package tax\nfunc other() { defer add_tax(1) }\n"),
    ("rs", "src/lib.rs", "mod tax;\nfn other() { tax::add_tax(1); }"),
    ("java", "a/B.java", "package a; class B { class C { void other() { Tax.add_tax(1); } } }"),
]
DOUBTS = {
    "shadowed": ("py", "b.py", PY + "def other():\n    def add_tax(): pass\n    add_tax()"),
    "redefined": ("py", "b.py", PY + "def add_tax(): pass\ndef other(): add_tax()"),
    "circle": ("py", "b.py", "from b import add_tax\ndef other(): add_tax(1)"),
    "alias": ("py", "b.py", "from shop.tax import add_tax as f\ndef other(): f(1)"),
    "reference": ("py", "b.py", PY + "def other():\n    f = add_tax\n    f(1)"),
    "string": ("py", "b.py", "def other(m): getattr(m, 'add_tax')(1)"),
    "top-level": ("py", "b.py", PY + "add_tax(1)"),
    "default-value": ("py", "b.py", PY + "def other(x=add_tax(1)): pass"),
    "decorator": ("py", "b.py", PY + "@add_tax(1)\ndef other(): pass"),
    "library": ("py", "b.py", "from vat.tax import add_tax\ndef other(): add_tax(1)"),
    "library-of-that-name": ("py", "b.py", "from tax import add_tax\ndef other(): add_tax(1)"),
    "star": ("py", "b.py", "from vat import *\ndef other(): add_tax(1)"),
    "unknown-receiver": ("py", "b.py", "def other(x): x.add_tax(1)"),
    "parse-error": ("py", "b.py", PY + "def other(: add_tax(1)"),
    "template": ("py", "page.html", "{{ add_tax(1) }}"),
    "other-language": ("py", "b.js", "function other() { add_tax(1) }"),
    "default-export": ("js", "shop/tax.js", "export default function add_tax(x) {}"),
    "global": ("js", "shop/tax.js", "exports.add_tax = function () {}\nfunction other() { add_tax(1) }"),
    "renamed-export": ("js", "b.js", "export { add_tax as vat } from './shop/tax'"),
    "two-names": ("js", "b.js", JS + "a.b = a.c = function other() { add_tax(1) }"),
    "constructor": ("ts", "b.ts", JS + "class B { constructor() { add_tax(1) } }"),
    "element": ("ts", "b.tsx", JS + "function other() { return <add_tax /> }"),
    "signature": ("ts", "b.ts", "declare function add_tax(x: string): string"),
    "other-module": (
        "go",
        "b.go",
        'package a\nimport "example.test/x/tax"\nfunc other() { tax.add_tax(1) }\n',
    ),
    "macro-call": ("rs", "src/b.rs", "use crate::tax::add_tax;\nfn other() { dbg!(add_tax(1)); }"),
    "other-crate": ("rs", "src/b.rs", "use tax::add_tax;\nfn other() { add_tax(1); }"),
    "overload": (
        "java",
        "a/Tax.java",
        "class Tax { static void add_tax() {} static void add_tax(int x) {} }",
    ),
    "inherited": ("java", "a/Tax.java", "class Tax extends Base { static void add_tax(int x) {} }"),
    "other-class": ("java", "a/B.java", "import x.Tax; class B { void other() { Tax.add_tax(1); } }"),
    "macro": ("c", "b.h", "#define TAXED(x) add_tax(x)\n"),
    "undeclared": ("c", "tax.h", ""),
    "static": ("c", "tax.c", "static int add_tax(int x) { return x; }\n"),
    "made-by-macro": ("c", "b.c", "void TEST(other) { add_tax(1); }\n"),
}


@pytest.fixture
def callers(expected):
    """Their bare names, or `None` if the question lapses."""

    def callers(files):
        expect = expected(files, "callers", "add_tax")
        return expect and sorted(re.split("[.:]", item)[-1] for item in expect["items"])

    return callers


@pytest.mark.parametrize("language", PROJECTS)
def test_imports_comments_and_prose_leave_no_doubt(expected, callers, language):
    files = PROJECTS[language] | {"README.md": "Call add_tax(1)."}
    assert expected(files, "definition", "add_tax")
    assert callers(files) == ["total"]


@pytest.mark.parametrize(("language", "path", "code"), MORE_CALLERS)
def test_a_caller_is_found_through_its_import(callers, language, path, code):
    assert callers(PROJECTS[language] | {path: code}) == ["other", "total"]


@pytest.mark.parametrize(("language", "path", "code"), DOUBTS.values(), ids=DOUBTS)
def test_any_doubt_means_no_callers_are_claimed(callers, language, path, code):
    assert callers(PROJECTS[language] | {path: code}) is None


@pytest.mark.parametrize(
    ("path", "code", "items"),
    [
        ("b.py", "from a import A\nclass B(A):\n  def total(self): self.add_tax()", ["b.py::B.total"]),
        ("b.py", "from a import A\ndef total(a: A): a.add_tax()", ["b.py::total"]),
        ("b.py", "from a import A\ndef total(a): A.add_tax(a)", ["b.py::total"]),
        ("b.py", "from vat import A\nclass B(A):\n  def total(self): self.add_tax()", None),
        ("b.py", "from vat import A\ndef total(a: A): a.add_tax()", None),
        ("b.py", "from a import A\ndef total(a: A): a.add_tax()\nclass B(A):\n  def add_tax(s): pass", None),
    ],
)
def test_a_method_is_called_through_a_subclass_or_a_typed_parameter(expected, path, code, items):
    expect = expected({"a.py": "class A:\n  def add_tax(self): pass", path: code}, "callers", "A.add_tax")
    assert (expect and expect["items"]) == items


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "class A:\n  def add_tax(self): pass\n  def total(self): self.add_tax()\n"),
        ("a.js", "class A { add_tax() {} total() { this.add_tax() } }\n"),
        ("a.go", "package a\nfunc (a A) add_tax() {}\nfunc (self *A) total() { self.add_tax() }\n"),
        ("a.rs", "impl A { fn add_tax(&self) {} fn total(&self) { self.add_tax(); } }\n"),
        ("A.java", "class A { void add_tax() {} void total() { add_tax(); } }\n"),
    ],
)
def test_a_method_is_surely_called_only_by_its_own_class(callers, path, code):
    assert callers({path: code}) == ["total"]
    stranger = code.replace("add_tax", "other", 1).replace("A", "B")
    assert callers({path: code, f"x{path}": stranger}) is None


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("b.py", "def add_tax(): pass"),
        ("b.py", "add_tax = print"),
        ("b.py", "def other(add_tax): pass"),
        ("b.pyi", "def add_tax(x): ..."),
        ("b.rb", "def add_tax; end"),
        ("shop/tax.py", "if new:\n    def add_tax(): pass"),
    ],
)
def test_a_name_that_may_be_defined_elsewhere_is_not_unique(expected, path, code):
    assert expected(PROJECTS["py"] | {path: code}, "definition", "add_tax") is None


@pytest.mark.parametrize(
    ("language", "path", "code"),
    [
        ("py", "b.py", PY + "def other(): map(add_tax, [])"),
        ("py", "b.py", "from shop import tax\ndef other(): sorted([], key=tax.add_tax)"),
        ("js", "b.js", JS + "function other(xs) { xs.map(add_tax) }"),
        ("go", "tax/b.go", "package tax\nfunc other() { apply(add_tax) }\n"),
    ],
)
def test_passing_a_function_is_no_call_but_may_be_named(expected, callers, language, path, code):
    files = PROJECTS[language] | {path: code}
    assert callers(files) == ["total"]
    assert f"{path}::other" in expected(files, "callers", "add_tax")["allowed"]
    assert expected(files, "calling-files", "add_tax") is None
