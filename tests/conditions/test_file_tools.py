import asyncio
import random
import re

import pytest

from pytest_cbm_savings.conditions.file_tools import search
from pytest_cbm_savings.conditions.file_tools.tools import run_file_tool
from pytest_cbm_savings.conditions.file_tools.view import FileView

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
    view = FileView(root, [*FILES, *links])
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
        ("grep", {"pattern": r"(\\{9999}){9999}"}, "repeat counts are too large"),
        ("grep", {"pattern": "(?x)(a{9999}) {9999}"}, "repeat counts are too large"),
        ("grep", {"pattern": "a" * 20_001}, "longer than"),
        ("grep", {"pattern": "(?=x)(x|xx)+y?$"}, "The search took over"),
        ("grep", {"pattern": "(x|xx)+y?$", "multiline": True}, "The search took over"),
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
        view = FileView(tmp_path.resolve(), ["f"])
        wanted = [f"f:{n}:{line}" for n, line in enumerate(text.splitlines(), 1) if re.search(pattern, line)]
        assert search.grep(view, pattern) == ("\n".join(wanted) or "No matches."), (pattern, text)


@pytest.mark.parametrize(
    "pattern",
    [
        *("(?r)two", "(?V1)two", "(?R)", "(a)(?1)", "t(*SKIP)wo", r"\mtwo", r"t\Kwo", r"\L<x>", "(?au)x"),
        *("(", "[", "\\", "a{2,1}", "a{1,99999999999999999999}", r"\N{no such}", r"\p{", "(" * 5000),
    ],
    ids=lambda pattern: pattern[:20],
)
def test_a_bad_pattern_is_a_refused_call(call, pattern):
    result = call("grep", pattern=pattern)
    assert result.is_error
    assert "Invalid regular expression" in result.text


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        ("error: {e}", [1]),
        (r"error: \{e}", [1]),
        ("x{1<=e<=2}", []),
        ("error: {i,d}|{s}", []),
        (r"\p{Lu}[[:digit:]]{2}", [3]),
        (r"[(?R)]{2}", [3]),
        (r"\w{40}.{100}.{100}", []),
    ],
)
def test_braces_are_counts_or_text_and_never_a_fuzzy_match(tmp_path, pattern, lines):
    (tmp_path / "f").write_text('log(f"error: {e}")\ndef f(eror: int, x):\nÉ12()\n', encoding="utf-8")
    found = search.grep(FileView(tmp_path.resolve(), ["f"]), pattern)
    assert [int(number) for number in re.findall(r"^f:(\d+):", found, re.MULTILINE)] == lines


def test_any_pattern_that_re_accepts_finds_the_lines_that_re_finds(tmp_path):
    pick = random.Random(4).choice
    parts = [
        "a",
        "e",
        "{e}",
        "{",
        "}",
        "{2}",
        "{,1}",
        "{}",
        r"\{",
        r"\\",
        "[{a]",
        r"\s",
        r"\s*+",
        "$",
        "^",
        "|",
    ]
    parts += [r"\A", r"\Z", r"(?<!\s)", r"(?!\s)", r"(?=\s*a)", "(?:a|e)", r"\b"]
    lines = ["".join(pick(["a", "e", " ", "{e}", "{", "}", "\\"]) for _ in range(n % 5)) for n in range(40)]
    (tmp_path / "f").write_text("\n".join(lines) + "\n")
    view = FileView(tmp_path.resolve(), ["f"])
    for _ in range(1000):
        pattern = "".join(pick(parts) for _ in range(3))
        try:
            expression = re.compile(pattern)
        except re.error:
            continue
        wanted = [f"f:{n}:{line}" for n, line in enumerate(lines, 1) if expression.search(line)]
        assert search.grep(view, pattern) == ("\n".join(wanted) or "No matches."), pattern


def test_a_multiline_match_may_begin_on_the_line_where_another_ends(tmp_path):
    (tmp_path / "f").write_text("a\nb a\nb\nc\n")
    assert (
        search.grep(FileView(tmp_path.resolve(), ["f"]), r"a\nb", multiline=True) == "f:1:a\nf:2:b a\nf:3:b"
    )
