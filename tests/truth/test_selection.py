"""Questions about random programs, whose true answers are known from how they were made."""

import random
import re
from collections import Counter

import pytest

from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.scaffold.selection import draw
from pytest_cbm_savings.source import says

BRACES = "{head} {{\n{body}\n}}\n"
# A file, an import, the head of a function, a whole function and a call.
FORMS = {
    "py": ("{}", "from .{file} import {name}\n", "def {}(x):", "{head}\n{body}\n", "{name}"),
    "js": ("{}", "import {{ {name} }} from './{file}'\n", "export function {}(x)", BRACES, "{name}"),
    "tsx": ("{}", "import {{ {name} }} from './{file}'\n", "export const {} = (x: any) =>", BRACES, "{name}"),
    "go": ("package a\n{}", "", "func {}(x int)", BRACES, "{name}"),
    "rs": ("{}", "use super::{file}::{name};\n", "pub fn {}(mut x: u8)", BRACES, "{name}"),
    "java": ("class {file} {{\n{}}}\n", "", "static int {}(int x)", BRACES, "{file}.{name}"),
    "c": ("{}", "int {name}(int x);\n", "int {}(int x)", BRACES, "{name}"),
}


class Program:
    def __init__(self, suffix, seed):
        chance = random.Random(seed)
        self.home = {f"step_{n}": f"part{chance.randrange(12)}" for n in range(70)}
        self.path = {name: f"src/{file}.{suffix}" for name, file in self.home.items()}
        names = list(self.home)
        self.calls = {a: [b for b in names if a != b and chance.random() < 0.025] for a in names}
        whole, importing, head, function, call = FORMS[suffix]
        self.code, self.files = {}, {}
        for name in names:
            targets = [call.format(name=other, file=self.home[other]) for other in self.calls[name]]
            lines = [f"    x = {each}(x);" for each in ["first", *targets, "second", "last"]]
            self.code[name] = function.format(head=head.format(name), body="\n".join(lines))
        for file in set(self.home.values()):
            own = [name for name in names if self.home[name] == file]
            foreign = sorted({other for name in own for other in self.calls[name]}.difference(own))
            text = "".join(importing.format(name=name, file=self.home[name]) for name in foreign)
            self.files[self.path[own[0]]] = whole.format(text + "".join(map(self.code.get, own)), file=file)

    def callers(self, name):
        return [caller for caller, called in self.calls.items() if name in called]

    def answer(self, question):
        """The true answer in a model's words, as a list of parts that are each needed."""
        *start, name = re.findall(r"`(.+?)`", question.question)
        match question.id.partition("-")[0]:
            case "where":
                return [f"`{name}` lives in **{self.path[name]}**."]
            case "callers":
                return [f"{each}() in `{self.path[each]}` calls it." for each in self.callers(name)]
            case "impact":
                return [f"- {path}" for path in sorted({self.path[each] for each in self.callers(name)})]
            case "source":
                return [f"From `{self.path[name]}`:", f"```\n{self.code[name]}```"]
            case "chain":
                between = set(self.calls[start[0]]).intersection(self.callers(name))
                return [f"It goes through `{each}` ({self.path[each]})." for each in between]
            case "outline":
                return [f"* `{each}(x)`" for each, path in self.path.items() if path == name]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("suffix", FORMS)
def test_the_true_answer_passes_and_one_that_lacks_a_part_does_not(source_of, suffix, seed):
    program = Program(suffix, seed)
    source = source_of(program.files)
    grader = Grader(source, "project")
    questions = draw(source, 30, seed)
    assert len(questions) == 30
    assert len({question.dimension for question in questions}) == 5
    for question in questions:
        assert question.generated
        assert bool(question.target) == (question.dimension != "architecture")
        expected = [*question.expect.get("mentions", ()), *question.expect.get("cites", ())]
        assert not any(says(question.question, item) for item in expected)
        parts = program.answer(question)
        assert grader.grade(question, "\n".join(parts)).verdict == "PASS", question
        for index in range(len(parts)):
            rest = "\n".join([question.question, *parts[:index], *parts[index + 1 :]])
            assert grader.grade(question, rest).verdict != "PASS", question


def test_the_seed_decides_and_the_questions_are_spread(source_of):
    source = source_of(Program("py", 0).files)
    questions = draw(source, 25, 1)
    assert questions == draw(source, 25, 1) != draw(source, 25, 2)
    assert set(Counter(question.dimension for question in questions).values()) == {5}
    assert len({q.expect["cites"][0] for q in questions if q.dimension == "definition"}) == 5


def test_a_quotation_that_stops_early_does_not_pass(source_of):
    program = Program("go", 0)
    source = source_of(program.files)
    question = next(each for each in draw(source, 5, 0) if each.dimension == "retrieval")
    cut = "\n".join(program.answer(question)).partition("x = last")[0]
    assert Grader(source, "project").grade(question, cut).verdict == "PARTIAL"


def test_tests_and_names_that_give_away_their_file_are_not_asked_about(source_of):
    files = {"http_client.py": "class HttpClient: pass", "tests/a.py": "def helper(): pass"}
    assert draw(source_of(files), 5, 0) == []


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a_test.go", "package a\nfunc helper() {}"),
        ("a.go", "package a\nfunc helper(t *testing.T) {}"),
        ("src/a.rs", "#[tokio::test]\n#[ignore]\nasync fn helper() {}"),
        ("src/a.rs", "#[cfg(test)]\n/// Why.\nimpl A { fn helper() {} }"),
        ("src/a.rs", "#![cfg(test)]\nfn helper() {}"),
        ("src/tests.rs", "fn helper() {}"),
        ("CartTest.java", "class CartTest { void helper() {} }"),
        ("src/integrationTest/A.java", "class A { void helper() {} }"),
        ("test_a.c", "void helper(void) {}"),
        ("runtime-tests/a.ts", "function helper() {}"),
        ("src/__mocks__/a.js", "function helper() {}"),
        ("a.cy.js", "function helper() {}"),
        ("a.py", "def test_total(): pass"),
    ],
)
def test_test_code_is_no_subject_in_any_language(source_of, path, code):
    assert draw(source_of({path: code}), 5, 0) == []


def test_code_that_only_looks_like_a_test_is_a_subject(source_of):
    files = {"src/latest.rs": "#[cfg(not(test))]\nfn attest() {}", "contest/a.py": "def testify(): pass"}
    assert len(draw(source_of(files), 5, 0)) == 2


def test_no_question_names_the_test_that_calls_its_subject(source_of):
    files = {
        "a.go": "package a\nfunc LoggerFor() {}\nfunc ErrorLogger() { LoggerFor() }",
        "a_test.go": "package a\nfunc TestErrorLogger() { ErrorLogger() }",
    }
    questions = draw(source_of(files), 25, 0)
    assert questions
    assert not any("TestErrorLogger" in each.question for each in questions)


@pytest.mark.parametrize(
    ("more", "asked"),
    [
        ({}, True),
        ({"shop/c.py": "if new:\n    class Hidden: pass"}, False),
        ({"shop/c.py": "class ("}, False),
        ({"shop/c.rb": "class Hidden; end"}, False),
    ],
)
def test_a_directory_is_listed_only_if_all_of_it_is_certain(source_of, more, asked):
    files = {
        "shop/a.py": "class Cart:\n  class Meta: pass\nclass Item: pass",
        "shop/b.py": "class Stock: pass",
    }
    listed = [q.expect["mentions"] for q in draw(source_of(files | more), 9, 0) if q.id == "layout-shop"]
    assert listed == [["Cart", "Item", "Stock"]] * asked
