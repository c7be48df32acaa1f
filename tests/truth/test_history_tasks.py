import random
import subprocess

import pytest

from pytest_cbm_savings.truth.history_messages import description, names_a_file
from pytest_cbm_savings.truth.history_patches import applies
from pytest_cbm_savings.worktrees.log import CommitLog
from pytest_cbm_savings.worktrees.private import PrivateRepository

from support.repository import commit, git


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("fix(client)!: keep the order (#12)", "keep the order"),
        ("[router] ignore/types: keep the order", "keep the order"),
        ("Keep it\n\nFixes #3\nSee https://example.com/a\nCo-authored-by: A <a@example.com>", "Keep it"),
        ("Keep it\r\n\r\nError: it broke\r\n", "Keep it\n\nError: it broke"),
        ("fix: keep it\n\n* fix(a): keep it\n\n* chore: x\n\n* fix(b): sort too", "keep it\n\n- sort too"),
        ("", ""),
    ],
)
def test_a_description_has_only_the_authors_account(message, expected):
    assert description(message) == expected


@pytest.mark.parametrize(
    ("text", "path", "is_named"),
    [
        ("flush the ResponseWriter", "response_writer.go", True),
        ("flush response writers", "src/ResponseWriter.java", True),
        ("allow CORS origins", "src/cors/index.ts", True),
        ("as in other.py", "a/cart.py", True),
        ("types of hono/jsx", "src/jsx/base.ts", True),
        ("flush the response", "response_writer.go", False),
        ("a happy path through c.json()", "src/app.ts", False),
    ],
)
def test_a_file_is_named_in_any_spelling(text, path, is_named):
    assert names_a_file(text, [path]) == is_named


def edited(lines, chance):
    lines = list(lines)
    place = chance.randrange(len(lines) + 1)
    lines[place : place + chance.randrange(2)] = [f"new {chance.random()}\n"]
    return lines


def test_a_patch_applies_just_where_git_applies_it(tmp_path):
    chance = random.Random(0)
    lines = [f"line {number}\n" for number in range(10)]
    verdicts = set()
    for _ in range(12):
        commit(tmp_path, {"a.txt": "".join(lines)})
        sha = commit(tmp_path, {"a.txt": "".join(edited(lines, chance))})
        log = CommitLog(PrivateRepository(tmp_path / ".git", sha))
        hunks = log.hunks(log.commits(1)[0].changes[0])
        patch = git(tmp_path, "diff", "HEAD~", "HEAD") + "\n"
        for _ in range(8):
            (tmp_path / "a.txt").write_text(other := "".join(edited(lines, chance)))
            check = subprocess.run(["git", "apply", "--check"], cwd=tmp_path, input=patch.encode())
            verdicts.add(verdict := applies(hunks, other))
            assert verdict == (check.returncode == 0)
    assert verdicts == {True, False}
