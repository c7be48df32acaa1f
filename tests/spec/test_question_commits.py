import json

import pytest

from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.spec.question_files import read_questions

SHA, FROM = "1" * 40, "ab" * 32


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("yaml", f"- question: Q\n  sha: {SHA}\n  from_commit: {FROM}"),
        ("jsonl", json.dumps({"question": "Q", "sha": SHA, "from-commit": FROM})),
        ("csv", f"Question,SHA,From commit\nQ, {SHA} ,{FROM.upper()}"),
    ],
)
def test_every_format_holds_both_commits(tmp_path, suffix, text):
    (path := tmp_path / f"a.cbm.{suffix}").write_text(text)
    (entry,) = read_questions(path, path.name)
    assert (entry.question.sha, entry.question.from_commit) == (SHA, FROM)


@pytest.mark.parametrize("revision", ["HEAD~3", "main", "abc1234"])
def test_a_commit_is_given_by_its_whole_id(tmp_path, revision):
    (path := tmp_path / "a.cbm.yaml").write_text(f"- question: Q\n  sha: {revision}")
    with pytest.raises(InputError, match=r"a\.cbm\.yaml:2: .*whole id"):
        read_questions(path, path.name)
