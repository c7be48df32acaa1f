import csv
import io
import json
import random

import pytest
import yaml

from pytest_cbm_savings import Question
from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.spec.question_files import read_questions

from support.project import shared

WANTED = Question(
    "Who calls send, and where?",
    id="0123",
    dimension="cross-cutting",
    expect={"mentions": ["no", "request"], "cites": ["src/a b.py"]},
    target={"kind": "callers", "symbol": "send"},
)
YAML = """\
- id: 0123
  question: Who calls send, and where?
  dimension: cross-cutting
  expect: {mentions: [no, request], cites: [src/a b.py]}
  target: {kind: callers, symbol: send}
"""
HEADER = "id,question,dimension,mentions,cites,kind,symbol\n"
ROW = '0123,"Who calls send, and where?",cross-cutting,no;request,src/a b.py,callers,send\n'


@pytest.fixture
def read(tmp_path):
    def read(suffix, content):
        path = tmp_path / f"q.cbm.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [declared.question for declared in read_questions(path, "q")]

    return read


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("yaml", YAML),
        ("yaml", "\ufeff# A title\n---\n\n" + YAML.replace("\n", "\r\n") + "-\n"),
        ("yaml", "questions:\n" + YAML),
        ("yaml", YAML.replace("question", "Question").replace("cross-cutting", "Cross cutting")),
        ("yaml", YAML.replace("[src/a b.py]", "./src/a b.py") + "  answer:\n"),
        ("yaml", YAML.replace("dimension: cross-cutting", "<<: {dimension: cross-cutting}")),
        ("jsonl", "\ufeff\n" + json.dumps(vars(WANTED)) + "\r\n\r\n"),
        ("csv", HEADER + ROW),
        ("csv", "\ufeffMy questions,,,\r\n\r\n" + HEADER.upper() + ",,,,\n" + ROW + HEADER.upper() + "\n"),
        ("csv", "Question\n" + HEADER + ROW),
        ("csv", "# owner,Remarks," + HEADER + "someone,," + ROW),
        ("csv", HEADER.replace(",", ", ") + ROW.replace("no;request", '"no, request"').replace("3,", "3, ")),
        ("csv", HEADER.replace("cites", "expect.cites").replace("\n", ",,\n") + ROW),
        ("csv", HEADER + ROW.replace("no;request", '"[""no"", ""request""]"')),
        (
            "csv",
            "sep=;\n"
            + HEADER.replace(",", ";")
            + '0123;Who calls send, and where?;cross-cutting;"no;request";src/a b.py;Callers;send',
        ),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(read, suffix, content):
    assert read(suffix, content) == [WANTED]


@pytest.mark.parametrize(
    ("suffix", "content", "error"),
    [
        ("yaml", YAML + "- id: b\n", "q:6: 'question' is a required property"),
        ("yaml", YAML + "  expects: {}\n  anser: x\n", "q:7: unknown key 'anser'. Did you mean 'answer'?"),
        ("yaml", YAML + "  question: Again?\n", "q:6: the key 'question' is given twice"),
        ("yaml", YAML + "- question: [unclosed\n", "q:7: not valid YAML"),
        ("yaml", YAML + "- question: \0\n", "q:6: not valid YAML"),
        (
            "yaml",
            "- question: Q\n  expect:\n    cites:\n      - a\n      - {b: c}\n",
            "q:5: expect.cites: must",
        ),
        ("yaml", "- {question: Q, id: =cmd}", "q:1: id: must be letters, digits"),
        ("yaml", "- {question: Q, id: ../up}", "q:1: id: must be letters, digits"),
        ("yaml", "- question: " + "[" * 20 + "]" * 20, "q:1: nested deeper than the limit of 10"),
        ("yaml", "- question: " + "[" * 100_000, "q:1: "),
        ("yaml", "Just a line", "q:1: expected a list of questions"),
        (
            "yaml",
            "- &a0 [x]\n" + "".join(f"- &a{n + 1} [{f'*a{n},' * 50}]\n" for n in range(6)),
            "aliases expand past the limit",
        ),
        ("jsonl", '{"question": "Q"}\n\n{"question": "R",}', "q:3: each line must be one JSON object"),
        ("jsonl", '{"question": "Q", "question": "R"}', "the key 'question' is given twice"),
        ("jsonl", "[" * 100_000, "q:1: each line must be one JSON object"),
        ("jsonl", '{"question": 5}', "q:1: question: must be text, not 5"),
        ("csv", 'question\n"two\nlines"\nWho, and where?\n', "q:4: 'and where?' is under no column"),
        ("csv", HEADER + ROW + 'x,"never closed\n', "q:3: not valid CSV"),
        ("csv", "question,mention\nQ,x", "q:1: unknown column 'mention'. Did you mean 'mentions'?"),
        ("csv", "question,cites,Cites\nQ,x,y", "q:1: the column 'cites' is given twice"),
        ("csv", 'question,forbids\nQ,"No, never"', "q:2: forbids: a comma could separate"),
        ("csv", HEADER, "q:1: the file holds no questions"),
        ("csv", "prompt\nQ", "q:1: no header with a `question` column"),
        ("csv", "question\ncaf\xe9".encode("latin-1"), "q:2: the file is not UTF-8"),
        ("csv", "question\nQ".encode("utf-16"), "q:1: the file is not UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors_name_the_line_and_the_cause(read, suffix, content, error):
    with pytest.raises(InputError) as raised:
        read(suffix, content)
    assert error in str(raised.value)


def test_any_text_survives_every_format(read):
    pick = random.Random(1).choice
    pieces = [
        "a",
        "É",
        "日",
        " ",
        ",",
        ";",
        "|",
        "\t",
        '"',
        "'",
        "\n",
        ": ",
        "#",
        "- ",
        "[",
        "\\",
        "\u2028",
        "no",
    ]
    rows = [{"id": f"q{n}", "question": f"?{''.join(pick(pieces) for _ in range(12))}?"} for n in range(200)]
    wanted = [Question(**row) for row in rows]
    assert read("yaml", yaml.safe_dump(rows)) == wanted
    assert read("jsonl", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)) == wanted
    for separator in ",;\t|":
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([rows[0], *(row.values() for row in rows)])
        assert read("csv", text.getvalue()) == wanted


def test_a_derived_id_depends_only_on_the_text(read):
    first, second = read("yaml", "- Where is A?\n- Where is a?")
    assert first.id != second.id
    assert read("csv", "question\nOther\nWhere is a?")[1].id == second.id


@pytest.mark.parametrize("name", ["flask", "pytest"])
def test_swe_qa_files_work_once_renamed(read, name):
    questions = read("jsonl", shared(f"swe-qa/{name}.jsonl").read_bytes())
    assert len({question.id for question in questions if question.answer}) == 48


EXPECT = {
    "items": ["src/a.py::A.run", "src/b.py"],
    "allowed": ["tests/a.py"],
    "source": "src/a.py::A.run",
    "facts": ["It is lazy, mostly", "It yields"],
}


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (
            "yaml",
            "- question: Q\n  expect:\n    Items: [./src/a.py::A.run, src/b.py]\n    allowed: tests/a.py\n"
            "    source: ./src/a.py::A.run\n    facts: ['It is lazy, mostly', It yields]",
        ),
        ("jsonl", json.dumps({"question": "Q", "expect": EXPECT})),
        (
            "csv",
            "question,items,expect.allowed,source,facts\n"
            'Q,"src/a.py::A.run, src/b.py",tests/a.py,src/a.py::A.run,"It is lazy, mostly; It yields"',
        ),
    ],
)
def test_items_source_and_facts_in_each_format(read, suffix, content):
    assert read(suffix, content)[0].expect == EXPECT


@pytest.mark.parametrize(
    ("suffix", "content", "expect"),
    [
        ("yaml", "- {question: Q, expect: {items: []}}", {"items": []}),
        ("yaml", "- {question: Q, expect: {items: none}}", {"items": []}),
        ("yaml", "- question: Q\n  expect:\n    items:\n", None),
        ("jsonl", '{"question": "Q", "expect": {"items": [], "facts": []}}', {"items": []}),
        ("csv", "question,items\nQ,None", {"items": []}),
        ("csv", "question,items\nQ,[]", {"items": []}),
        ("csv", "question,items\nQ,", None),
    ],
)
def test_no_items_is_an_expectation_and_a_blank_is_not(read, suffix, content, expect):
    assert read(suffix, content)[0].expect == expect


@pytest.mark.parametrize(
    ("expect", "error"),
    [
        ("{items: ['a.py::']}", "expect.items: must be PATH, PATH::SYMBOL or PATH::OWNER.SYMBOL"),
        ("{items: 'a.py::f, b.py::g'}", "expect.items: must be PATH"),
        ("{source: [a.py]}", "expect.source: must be text"),
        ("{allowed: [a.py]}", "'items' is a dependency of 'allowed'"),
    ],
)
def test_malformed_items_are_refused(read, expect, error):
    with pytest.raises(InputError, match=f"q:2: .*{error}"):
        read("yaml", f"- question: Q\n  expect: {expect}")
