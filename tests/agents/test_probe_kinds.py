"""The probe against derived answers, for every kind of target."""

import asyncio
from textwrap import dedent

import pytest

from pytest_cbm_savings.agents.probe.on_files import FileStrategy
from pytest_cbm_savings.agents.probe.on_graph import GraphStrategy
from pytest_cbm_savings.agents.probe.strategy import answer
from pytest_cbm_savings.conditions.file_tools.tools import run_file_tool
from pytest_cbm_savings.conditions.file_tools.view import FileView
from pytest_cbm_savings.conditions.servers.stand_in.server import Server
from pytest_cbm_savings.conditions.servers.stand_in.tools import Tools
from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.records import Question, ToolResult
from pytest_cbm_savings.source import Source
from pytest_cbm_savings.truth.derivation import derive
from pytest_cbm_savings.truth.selection import draw

from support.programs import FORMS, Program
from support.repository import write


class Probed:
    def __init__(self, tmp_path, files):
        self.root = tmp_path.resolve() / "code"
        write(self.root, files)
        self.source = Source(files, lambda path: (self.root / path).read_bytes())
        self.view = FileView(self.root, files)
        self.server = Server(Tools(tmp_path / "cache"))
        self.graph_tool("index_repository", {"repo_path": str(self.root), "name": "p"})

    def file_tool(self, name, arguments):
        return asyncio.run(run_file_tool(self.view, name, arguments))

    def graph_tool(self, name, arguments):
        request = {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        result = self.server.reply(request)["result"]
        return ToolResult(result["content"][0]["text"], result["isError"])

    def passes(self, question, side="baseline"):
        """Asserts that the answer is right, and gives the calls of each turn."""
        strategy = FileStrategy() if side == "baseline" else GraphStrategy("p", self.root)
        run = self.file_tool if side == "baseline" else self.graph_tool
        steps, turns, results = answer(strategy, question.question, question.target), [], None
        try:
            while True:
                turns.append(steps.send(results))
                results = [run(*call) for call in turns[-1]]
        except StopIteration as finished:
            grade = Grader(self.source, "p").grade(question, finished.value)
        assert grade.verdict == "PASS", (question.target, grade.reason)
        return turns

    def asked(self, **target):
        (question,) = derive([Question("Q", target=target)], self.source)
        return question


@pytest.mark.parametrize("suffix", FORMS)
def test_the_baseline_answers_what_is_drawn_in_as_many_calls_as_the_label_says(tmp_path, suffix):
    probed = Probed(tmp_path, Program(suffix, 0).files)
    questions = derive(draw(probed.source, 20), probed.source)
    calls = [sum(map(len, probed.passes(question))) for question in questions]
    labels = [question.difficulty == "navigation" for question in questions]
    assert sum(label == (count >= 5) for label, count in zip(labels, calls, strict=True)) >= 18
    assert sum(count >= 5 for count in calls) >= 8


def test_the_graph_answers_what_is_drawn_in_one_call(tmp_path):
    probed = Probed(tmp_path, Program("py", 0).files)
    for question in derive(draw(probed.source, 25), probed.source):
        assert sum(map(len, probed.passes(question, "graph"))) == 1


FAMILIES = {
    "py": {
        "shop/a.py": "class Base:\n    class Meta: pass\n",
        "shop/b.py": "from .a import Base\nclass Child(\n    dict,\n    Base,\n): pass\n",
        "shop/c.py": "from . import b\nclass Last(b.Child[int]): pass\n",
        "shop/deeper/d.py": "class Apart: pass\n",
    },
    "ts": {
        "shop/a.ts": "export interface Base<T> {}\n",
        "shop/b.ts": "import { Base } from './a'\nexport class Child<\n  T = {}\n> implements Base<T> {}\n",
        "shop/c.ts": "import { Child } from './b'\nclass Last extends Child {}\n",
    },
    "java": {
        "shop/Base.java": "public interface Base {}\n",
        "shop/Child.java": "public class Child\n    implements Base {}\nclass Last extends Child {}\n",
    },
    "rs": {
        "src/a.rs": "pub trait Base {}\n",
        "src/b.rs": "use crate::a::Base;\npub struct Child<T>(T);\nimpl<T> Base for Child<T> {}\n",
    },
    "go": {
        "shop/a.go": "package a\ntype Base interface {\n\tName() string\n\tSize(a, b int) (int, error)\n}\n",
        "shop/b.go": "package a\ntype (\n\tChild struct{}\n\tHalf  struct{}\n)\n"
        "func (Child) Name() string {}\nfunc (c *Child) Size(x, y int) (n int, err error) {\n}\n"
        "func (Half) Name() string {}\nfunc (Half) Size() {}\n",
    },
}


@pytest.mark.parametrize(
    ("suffix", "side"), [*((suffix, "baseline") for suffix in FAMILIES), ("py", "graph")]
)
def test_subtypes_and_classes(tmp_path, suffix, side):
    files = FAMILIES[suffix]
    probed = Probed(tmp_path, files)
    probed.passes(probed.asked(kind="subtypes", symbol="Base"), side)
    probed.passes(probed.asked(kind="classes", directory=next(iter(files)).partition("/")[0]), side)


@pytest.mark.parametrize(
    ("suffix", "definition", "user"),
    [
        ("py", "def load(): pass\n", "from {0} import (\n    load,\n)\ndef start_{0}():\n    load()\n"),
        ("py", "def load(): pass\n", "import {0}\ndef start_{0}():\n    {0}.load()\n"),
        (
            "ts",
            "export function load() {}\n",
            "import {{\n  load,\n}} from './{0}'\nconst start_{0} = () => load()\n",
        ),
    ],
)
def test_the_baseline_tells_namesakes_apart_by_their_imports(tmp_path, suffix, definition, user):
    files = {f"{side}.{suffix}": definition for side in "ab"}
    probed = Probed(tmp_path, files | {f"use_{side}.{suffix}": user.format(side) for side in "ab"})
    probed.passes(probed.asked(kind="callers", symbol="load", file=f"b.{suffix}"))


@pytest.mark.parametrize("files", [["a.py"], ["a.py", "b.py"]])
def test_the_baseline_finds_a_method_far_below_its_class_without_reading_up_to_it(tmp_path, files):
    method = """
        def total(self):
            def inner():
                return add_tax(1)
    """
    code = "from tax import add_tax\nclass Cart:\n" + "    x = 1\n" * 900
    code += "".join(f"    {line}\n" for line in dedent(method).split("\n"))
    probed = Probed(tmp_path, dict.fromkeys(files, code) | {"tax.py": "def add_tax(x): pass\n"})
    turns = probed.passes(probed.asked(kind="callers", symbol="add_tax"))
    assert list(map(len, turns)) == [1, len(files) + 1]


def test_a_call_in_a_docstring_is_no_call_and_does_not_make_the_baseline_read_the_whole_file(tmp_path):
    code = "x = 1\n" * 2000 + 'def last():\n    """As in:\n    reserve(1)\n    """\n'
    code += "def reserve(n): pass\ndef order():\n    reserve(1)\n"
    probed = Probed(tmp_path, {"big.py": code, "b.py": 'def f():\n    """As ``reserve()`` does."""\n'})
    turns = probed.passes(probed.asked(kind="callers", symbol="reserve"))
    assert list(map(len, turns)) == [1, 2]


def test_an_import_from_a_package_means_its_own_definition_and_not_a_submodules(tmp_path):
    files = {
        "store/__init__.py": "from . import disk\ndef load():\n    disk.load()\n",
        "store/disk.py": "def load(): pass\n",
        "use.py": "from store import load\ndef start():\n    load()\n",
    }
    probed = Probed(tmp_path, files)
    probed.passes(probed.asked(kind="callers", symbol="load", file="store/disk.py"))


@pytest.mark.parametrize("side", ["baseline", "graph"])
@pytest.mark.parametrize(
    ("words", "tests"),
    [("", ["tests/test_a.py::test_used"]), ("Leave out tests.", []), ("Only non-test code.", [])],
)
def test_a_test_is_a_direct_caller_unless_the_question_leaves_tests_out(tmp_path, side, words, tests):
    files = {
        "a.py": "def used():\n    pass\n\n\ndef user():\n    used()\n",
        "tests/test_a.py": "from a import used\n\n\ndef test_used():\n    used()\n",
    }
    expect, target = {"items": ["a.py::user", *tests]}, {"kind": "callers", "symbol": "used"}
    assert Probed(tmp_path, files).passes(
        Question(f"Who calls used? {words}", expect=expect, target=target), side
    )
