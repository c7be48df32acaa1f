import asyncio
import random
import re

import pytest

from pytest_cbm_savings.agents.files import search
from pytest_cbm_savings.agents.files.tools import run_file_tool
from pytest_cbm_savings.agents.files.view import View

from support.repository import write

FILES = {
    "a.py": "one\ntwo\nthree\nfour\nfive\n",
    "src/b.py": b"Two\r\ndef f(\r\n):\r\n",
    "src/deep/c.ts": "two\x0cpages\n",
    "src0.txt": "x" * 600 + "two",
    "image.png": b"two\0",
}


@pytest.fixture
def call(tmp_path):
    root = tmp_path.resolve() / "tree"
    write(root, FILES | {".git": "gitdir: two", "untracked": "two", "../tree2/secret": "two"})
    links = {"out": "../tree2/secret", "outdir": "../tree2", "in": "a.py"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    view = View(root, [*FILES, *links])
    return lambda tool, **arguments: asyncio.run(run_file_tool(view, tool, arguments))


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("list_files", {"limit": 2, "offset": 4}, "outdir\nsrc/ (2)\n[1 more. Continue with offset=6.]"),
        ("list_files", {"path": "src/"}, "src/b.py\nsrc/deep/ (1)"),
        ("list_files", {"path": "src", "depth": 2}, "src/b.py\nsrc/deep/c.ts"),
        ("list_files", {"glob": "*.{py,ts}"}, "a.py\nsrc/b.py\nsrc/deep/c.ts"),
        ("list_files", {"path": "src", "glob": "deep/*"}, "src/deep/c.ts"),
        ("grep", {"pattern": "^two$", "ignore_case": True}, "a.py:2:two\nsrc/b.py:1:Two"),
        ("grep", {"pattern": "two", "output": "files"}, "a.py\nsrc/deep/c.ts\nsrc0.txt"),
        ("grep", {"pattern": "two", "output": "files", "glob": "!*.py"}, "src/deep/c.ts\nsrc0.txt"),
        ("grep", {"pattern": "two", "output": "files", "glob": "!src/"}, "a.py\nsrc0.txt"),
        ("list_files", {"path": "src", "glob": "!deep/**"}, "src/b.py"),
        ("list_files", {"glob": "*.png, *.ts"}, "image.png\nsrc/deep/c.ts"),
        ("grep", {"pattern": "o", "path": "a.py", "output": "counts"}, "a.py:3"),
        (
            "grep",
            {"pattern": "one|five", "context": 1},
            "a.py:1:one\na.py-2-two\n--\na.py-4-four\na.py:5:five",
        ),
        ("grep", {"pattern": "f(", "literal": True, "glob": None}, "src/b.py:2:def f("),
        ("grep", {"pattern": r"f\(\s*\)"}, "No matches."),
        ("grep", {"pattern": r"f\(\s*\)", "multiline": True}, "src/b.py:2:def f(\nsrc/b.py:3:):"),
        ("grep", {"pattern": "xtwo"}, f"src0.txt:1:{'x' * 500} [line cut]"),
        (
            "grep",
            {"pattern": "e", "limit": 1, "offset": 1},
            "a.py:3:three\n[More matches. Narrow the search, or continue with offset=2.]",
        ),
        ("read_file", {"path": "in", "offset": "2", "limit": 2}, "2\ttwo\n3\tthree\n[The file has 5 lines.]"),
        ("read_file", {"path": "./src/deep/c.ts"}, "1\ttwo\x0cpages"),
    ],
)
def test_results(call, tool, arguments, text):
    result = call(tool, **arguments)
    assert (result.text, result.is_error) == (text, False)


@pytest.mark.parametrize(
    "path", ["../tree2/secret", "out", "outdir/secret", "src/../..", ".git", "untracked", "/"]
)
@pytest.mark.parametrize("tool", ["list_files", "grep", "read_file"])
def test_only_the_commits_files_can_be_reached(call, tool, path):
    result = call(tool, path=path, **({"pattern": "two"} if tool == "grep" else {}))
    assert result.is_error
    assert "outside the repository" in result.text or "does not exist" in result.text


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("read_file", {"path": "b.py"}, "Similar: src/b.py"),
        ("read_file", {"path": "src"}, "is a directory"),
        ("read_file", {"path": "image.png"}, "is binary"),
        ("read_file", {"file": "a.py"}, "It takes: path, offset, limit"),
        ("read_file", {"path": "a.py", "limit": -1}, "limit is out of range"),
        ("read_file", {"path": ["a.py"]}, "path: Expected `str`"),
        ("grep", {"pattern": "(a{9999}){9999}"}, "repeat counts are too large"),
        ("grep", {"pattern": "(x|xx)+y?$"}, "The search took over"),
    ],
)
def test_a_mistake_is_explained_to_the_agent(call, monkeypatch, tool, arguments, text):
    monkeypatch.setattr(search, "TIME_LIMIT", 0.1)
    result = call(tool, **arguments)
    assert result.is_error
    assert text in result.text


def test_grep_finds_what_a_search_of_each_line_finds(tmp_path):
    pick = random.Random(3).choice
    for _ in range(300):
        text = "".join(pick("ab \n\n") for _ in range(30))
        pattern = pick(["", "^"]) + "".join(
            pick(["a", "b", r"\s", "[^a]", "a*", ".", r"\s*"]) for _ in range(2)
        )
        pattern += pick(["", "$"])
        (tmp_path / "f").write_text(text)
        view = View(tmp_path.resolve(), ["f"])
        wanted = [f"f:{n}:{line}" for n, line in enumerate(text.splitlines(), 1) if re.search(pattern, line)]
        assert search.grep(view, pattern) == ("\n".join(wanted) or "No matches."), (pattern, text)
