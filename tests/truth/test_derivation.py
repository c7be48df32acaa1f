import pytest

from pytest_cbm_savings.records import Question
from pytest_cbm_savings.truth.derivation import Lapsed, derive

CHAIN = {
    "a.py": "def first(): first()",
    "b.py": "from a import first\ndef second(): first()",
    "c.py": "import b\nclass C:\n  def third(self): b.second()\n  def fourth(self): self.third()",
    "tests/test_b.py": "from b import second as renamed",
}
REACHED = ["b.py::second", "c.py::C.third", "c.py::C.fourth"]


@pytest.mark.parametrize(
    ("kind", "count"), [("callers", 1), ("two-hop-callers", 2), ("three-hop-callers", 3), ("reach", 3)]
)
def test_callers_go_as_far_as_the_kind_says_and_tests_are_only_allowed(expected, kind, count):
    tests = ["tests/test_b.py"] if count > 1 else []
    assert expected(CHAIN, kind, "first") == {
        "items": sorted(REACHED[:count]),
        "allowed": ["a.py::first", *tests],
    }


def test_a_doubt_matters_only_within_the_hops(expected):
    files = CHAIN | {"d.py": "def other(x): x.third()"}
    assert expected(files, "two-hop-callers", "first")
    assert expected(files, "three-hop-callers", "first") is None


def test_a_constructor_is_no_end_of_what_a_change_reaches(expected):
    files = {"a.py": "def first(): pass\nclass A:\n  def __init__(self): first()"}
    assert expected(files, "callers", "first")["items"] == ["a.py::A.__init__"]
    assert expected(files, "reach", "first") is None


def test_imports_tell_namesakes_apart_through_reexports(expected):
    files = {
        "json/read.ts": "export function load() {}",
        "json/index.ts": "export { load } from './read'",
        "yaml.ts": "export function load() {}",
        "a.ts": "import { load } from './json'\nfunction one() { load() }",
        "b.ts": "import * as y from './yaml'\nfunction two() { y.load() }",
    }
    assert expected(files, "callers", "load", file="json/read.ts")["items"] == ["a.ts::one"]
    assert expected(files, "callers", "load", file="yaml.ts")["items"] == ["b.ts::two"]
    assert expected(files, "callers", "load") is None


def test_a_test_inside_a_rust_file_is_only_allowed(expected):
    code = (
        "fn first() {}\nfn second() { first() }\n#[cfg(test)]\nmod tests { fn works() { assert!(first()) } }"
    )
    expect = expected({"src/a.rs": code}, "callers", "first")
    assert expect["items"] == ["src/a.rs::second"]
    assert "src/a.rs::works" in expect["allowed"]


FAMILIES = {
    "py": {
        "a.py": "class Base: pass",
        "b.py": "import a\nclass Child(a.Base[int]): pass\nclass Form:\n  kind = Child",
        "c.py": "from b import Child\nclass Leaf(Mixin, Child): pass\nclass Base: pass\nclass No(Base): pass",
    },
    "js": {
        "a.js": "export class Base {}",
        "b.js": "import { Base } from './a'\nexport class Child extends Base {}\nclass Leaf extends Child {}",
    },
    "ts": {
        "a.ts": "export interface Base<T> {}",
        "b.ts": "import { Base } from './a'\ninterface Child extends Base<1> {}\n"
        "class Leaf implements Child {}",
    },
    "java": {
        "Base.java": "interface Base {}",
        "Child.java": "class Child implements Base {} class Leaf extends Child {}",
    },
    "rs": {
        "src/a.rs": "pub trait Base {}",
        "src/b.rs": "use crate::a::Base;\nstruct Child;\nenum Leaf {}\n"
        "impl Base for Child {}\nimpl Base for Leaf {}",
    },
    "go": {
        "a.go": "package a\ntype Base interface {\n Run(a, b int) error\n Stop()\n}",
        "b/b.go": """package b
            type Child struct{}
            func (c *Child) Run(x int, y int) (err error) {}
            func (Child) Stop() {}
            type Leaf func()
            func (l Leaf) Run(int, int) error {}
            func (l Leaf) Stop() {}
            type Half struct{ Child }
            func (h Half) Stop() {}
            type Other int
            func (o Other) Run() {}
            func (o Other) Stop() {}
            """,
    },
}


@pytest.mark.parametrize("language", FAMILIES)
def test_subtypes_are_found_in_each_language(expected, language):
    files = FAMILIES[language]
    items = expected(files, "subtypes", "Base", file=next(iter(files)))["items"]
    assert [item.partition("::")[2] for item in items] == ["Child", "Leaf"]


@pytest.mark.parametrize(
    ("language", "path", "code"),
    [
        ("py", "d.py", "from b import Child as Other"),
        ("py", "d.py", "import b\nOther = b.Child"),
        ("py", "d.py", "from a import Base\nclass Other(wrapped(Base)): pass"),
        ("py", "d.py", "from a import Base\ndef make():\n  class Other(Base): pass"),
        ("py", "d.py", "from vendor import *\nclass Other(Base): pass"),
        ("js", "d.js", "import { Base } from './a'\nconst Other = class extends Base {}"),
        ("js", "d.js", "export { Base as Other } from './a'"),
        ("ts", "d.ts", "import { Base } from './a'\ntype Other = Base<1>"),
        ("java", "D.java", "class D { Base b = new Base() {}; }"),
        ("rs", "src/d.rs", "use crate::a::Base;\nimpl<T> Base for T {}"),
        ("rs", "src/d.rs", "macro_rules! m { ($t:ty) => { impl Base for $t {} } }"),
        ("go", "d.go", "//go:build old\npackage a\ntype Base interface { Stop() }\n"),
        ("go", "d.go", "package a\ntype D int\nfunc (D) Run(a, b Int) error {}\nfunc (D) Stop() {}"),
    ],
)
def test_a_subtype_that_could_be_hidden_lapses_the_question(expected, language, path, code):
    files = FAMILIES[language]
    assert expected(files | {path: code}, "subtypes", "Base", file=next(iter(files))) is None


def test_a_subject_that_moved_is_followed_unless_the_text_names_its_old_file(source_of):
    target = {"kind": "source", "symbol": "first", "file": "shop/old.py"}
    texts = ["Quote first.", "Quote first of `shop/old.py`.", "Quote first from the old module.", "Quote it."]
    moved, *lapsed = derive([Question(text, target=target) for text in texts], source_of(CHAIN))
    assert (moved.expect, moved.target["file"]) == ({"source": "a.py::first"}, "a.py")
    assert {each.reason for each in lapsed} == {"no function or type first is defined in shop/old.py"}


def test_results_keep_their_order_and_a_lapse_names_its_place(source_of):
    own = Question("Why?", target={"kind": "callers", "symbol": "gone"}, expect={"mentions": ["x"]})
    asked = Question("Who?", target={"kind": "callers", "symbol": "first"})
    results = derive([own, asked], source_of(CHAIN | {"d.py": "\nhandler = first"}))
    assert results == [own, Lapsed(asked, "first at d.py:2 is not a call, but may lead to one")]
