"""Questions about random programs, whose true answers are known from how they were made."""

from collections import Counter

import pytest

from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.truth.derivation import derive
from pytest_cbm_savings.truth.selection import draw

from support.programs import FORMS, Program


def block(items):
    return "\n".join(["```answer", *items, "```"])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("suffix", FORMS)
def test_the_true_answer_passes_and_one_that_lacks_a_part_does_not(source_of, suffix, seed):
    program = Program(suffix, seed)
    source = source_of(program.files)
    grader = Grader(source, "project")
    drawn = draw(source, 30, seed)
    assert Counter(each.difficulty for each in drawn) == {"navigation": 17, "look-up": 13}
    assert len({question.dimension for question in drawn}) == 5
    assert all(each.generated and not each.expect for each in drawn)
    for question in derive(drawn, source):
        items = sorted(program.answer(question.target))
        assert question.expect.get("items", [question.expect.get("source")]) == items
        assert grader.grade(question, question.answer).verdict == "PASS", question
        assert grader.grade(question, block(items[1:])).verdict != "PASS", question


def test_the_seed_decides_and_the_questions_are_spread(source_of):
    source = source_of(Program("py", 0).files)
    questions = draw(source, 25, 1)
    assert questions == draw(source, 25, 1) != draw(source, 25, 2)
    assert len({each.target["kind"] for each in questions}) == 8


def test_more_questions_avoid_the_kept_ones_and_make_up_their_share_of_navigation(source_of):
    source = source_of(Program("py", 0).files)
    kept = [each for each in draw(source, 10) if each.difficulty == "look-up"]
    more = draw(source, 4, kept=kept)
    assert {each.difficulty for each in more} == {"navigation"}
    assert not {each.target.get("symbol") for each in kept} & {each.target["symbol"] for each in more}


def test_a_question_names_a_file_only_to_tell_namesakes_apart(source_of):
    files = {f"{side}.py": "def load(): pass" for side in "ab"}
    files |= {f"use_{side}.py": f"from {side} import load\ndef start_{side}(): load()" for side in "ab"}
    questions = draw(source_of(files), 25)
    assert any(each.target["symbol"] == "load" for each in questions)
    for each in questions:
        assert (".py" in each.question) == ("file" in each.target) == (each.target["symbol"] == "load")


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
    assert ("layout-shop" in [each.id for each in draw(source_of(files | more), 9, 0)]) == asked


@pytest.mark.parametrize("seed", range(4))
def test_a_public_name_is_asked_about_before_a_private_one(source_of, seed):
    code = "".join(f"def _hidden_{n}(): pass\n" for n in range(9)) + "def shown(): pass"
    assert draw(source_of({"a.py": code}), 1, seed)[0].target["symbol"] == "shown"
