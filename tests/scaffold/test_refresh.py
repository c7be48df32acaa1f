import textwrap

import pytest

from pytest_cbm_savings.spec.question_files import read_questions

from support.repository import SHOP, commit, fingerprint, write

OLD_HEADER = f"""\
# Drawn from the source by `cbm-savings init --seed=0`. Edit them, and add your own.
# The answers hold at commit {"a" * 40}. At another, they may be wrong.
"""
OWN = """\
# Ours, from the review.
- id: own   # é, keep this id
  question: 'Who calls vanished?'
  target: {kind: callers, symbol: vanished}
"""
OLD = """\
- id: old
  # Too easy?
  question: Quote it.
  generated: true
  expect: {cites: [shop/stock.py]}
  answer: |-
    # part of the answer

"""
LAPSED = "- {id: gone, question: Q, generated: true, target: {kind: source, symbol: gone}}  # Why?\n"
LIVE = "- {id: live, question: R, generated: true, target: {kind: callers, symbol: add_tax}}\n"
BODY = OLD + OWN + LAPSED + LIVE + "# The end."


@pytest.fixture
def file(tmp_path, monkeypatch):
    commit(tmp_path, SHOP | {"pyproject.toml": "[tool.cbm-savings]\n"})
    monkeypatch.chdir(tmp_path)
    return tmp_path / "questions.cbm.yaml"


def questions_in(file):
    return [each.question for each in read_questions(file, file.name)]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: textwrap.indent(text, "  "),
    ],
)
@pytest.mark.parametrize("start", ["", "\ufeff---\nquestions:\n"])
def test_only_lapsed_and_old_generated_questions_are_replaced(file, command, saved, start):
    file.write_bytes((start + saved(BODY)).encode())
    file.chmod(0o640)
    printed = command("init", "--refresh")
    assert "own has lapsed: no function or type vanished" in printed.text
    text = file.read_bytes().decode()
    assert text.startswith(start)
    assert all(part in text for part in (saved(OWN), saved(LIVE), "# Too easy?", "# Why?", "# The end."))
    assert "part of the answer" not in text
    first, own, third, live = questions_in(file)
    assert (own.id, live.id) == ("own", "live")
    assert all(each.difficulty and each.target["symbol"] != "add_tax" for each in (first, third))
    assert file.stat().st_mode & 0o777 == 0o640
    assert "no generated question to replace" in command("init", "--refresh").text
    assert file.read_bytes().decode() == text


def test_an_old_file_is_measured_at_its_commit_until_it_is_refreshed(file, command):
    file.write_text(OLD_HEADER + OLD)
    assert "--sha=aaaaaaaaaaaa" in command("init").text
    assert "--sha" not in command("init", "--refresh", "--questions=3").text
    assert "aaaa" not in file.read_text()
    assert len(questions_in(file)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OLD + "- question: [", "not valid YAML"),
        (f"[{LAPSED[2:]}]", "cannot be replaced"),
        (
            OLD.replace("expect:", "expect: &shared") + "- {question: Q, expect: *shared}",
            "cannot be replaced",
        ),
    ],
)
def test_nothing_is_lost_on_an_error(file, command, text, message):
    write(file.parent, {file.name: text})
    before = fingerprint(file.parent)
    printed = command("init", "--refresh")
    assert (printed.status, message in printed.error) == (2, True)
    assert fingerprint(file.parent) == before
