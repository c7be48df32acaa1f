import shlex
import shutil
import sys
import tomllib
from textwrap import dedent

import pytest

from pytest_cbm_savings.source import Source
from pytest_cbm_savings.spec.question_files import read_questions
from pytest_cbm_savings.truth.selection import draw

from support.repository import SHOP, commit, fingerprint, git, write

HOSTILE = {
    "pytest.ini": "[pytest]\ntestpaths = tests\naddopts = --cov=shop\nrequired_plugins = absent\n",
    "conftest.py": "import absent\n",
    "tests/test_shop.py": "import absent\n",
}


@pytest.fixture
def shop(pytester, monkeypatch):
    path = pytester.mkdir("shop")
    commit(path, SHOP)
    monkeypatch.chdir(path)
    return path


def printed_arguments(printed):
    return shlex.split(printed.output.splitlines()[-1])[1:]


def add_submodule_and_lfs(shop):
    attributes = "*.bin filter=lfs\nart/**/*.png filter=lfs\n"
    names = ("a.bin", "data/b.bin", "art/a.png", "art/old/b.png", "docs/kept.png", "docs/lib/kept.txt")
    sha = commit(shop, {".gitattributes": attributes} | dict.fromkeys(names, "content"))
    git(shop, "update-index", "--add", "--cacheinfo", f"160000,{sha},lib")
    git(shop, "commit", "--quiet", "--message=submodule")


def test_the_printed_command_gives_a_whole_report_whatever_the_repository_has(shop, command, tokenizer):
    commit(shop, HOSTILE)
    add_submodule_and_lfs(shop)
    before = fingerprint(shop / ".git")
    printed = command("init")
    assert "Wrote tests/questions.cbm.yaml" in printed.text
    assert fingerprint(shop / ".git") == before
    settings = tomllib.loads((shop / "cbm-savings.toml").read_text())
    assert settings == {"withhold": ["/**/*.bin", "/art/**/*.png", "/lib"]}
    with (shop / "cbm-savings.toml").open("a") as file:
        file.write(f"tokenizer = '{tokenizer}'\n")
    assert command(*printed_arguments(printed), "--binary=builtin").status == 0
    (report,) = shop.glob(".cbm-savings/*/report.md")
    assert "SUBSET" not in report.read_text()


def test_a_bare_pytest_finds_the_questions_under_testpaths(pytester, shop, command, tokenizer):
    commit(shop, {"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['tests']\n", "tests/a.txt": ""})
    command("init", "--questions=1")
    with (shop / "pyproject.toml").open("a") as file:
        file.write(f"tokenizer = '{tokenizer}'\n")
    pytester.runpytest_inprocess(
        "--cbm-sha=HEAD", "--cbm-agent=probe", "--cbm-binary=builtin"
    ).assert_outcomes(passed=1)


def test_the_file_holds_what_was_drawn_from_the_commit_and_not_from_the_working_tree(shop, command):
    odd = {"odd.py": "def null(x):\r\n\tx = 'no: #' \r\n\tx += '\u2028é'\r\n\treturn {x: 0o12}\r\n"}
    commit(shop, odd)
    commit(shop, {"later.py": "def later_on(): pass"})
    write(shop, {"shop/stock.py": "def uncommitted(): pass"})
    printed = command("init", "--sha=HEAD~", "--seed=3")
    assert f"--sha={git(shop, 'rev-parse', 'HEAD~')[:12]}" in printed_arguments(printed)
    read = [entry.question for entry in read_questions(shop / "questions.cbm.yaml", "questions")]
    assert read == draw(Source(SHOP | odd, lambda path: dedent((SHOP | odd)[path]).encode()), 25, 3)


def test_a_second_run_changes_nothing_and_no_commit_is_pinned(shop, command):
    first = command("init", "--github-actions")
    commit(shop, {"later.py": ""})
    before = fingerprint(shop)
    second = command("init", "--github-actions", "--seed=1")
    assert fingerprint(shop) == before
    assert second.output.count("alone") == 3
    assert printed_arguments(second) == printed_arguments(first)
    assert printed_arguments(first)[:2] == ["run", "--agent=probe"]
    assert "--sha=HEAD " in (shop / ".github/workflows/cbm-savings.yml").read_text()


def test_what_an_existing_table_lacks_is_on_the_command_line(shop, command):
    add_submodule_and_lfs(shop)
    write(shop, {"pyproject.toml": "[tool.cbm-savings]\nwithhold = ['art', '*.bin']\n"})
    assert [word for word in printed_arguments(command("init")) if "withhold" in word] == ["--withhold=/lib"]


def test_without_a_pyproject_the_settings_get_a_file_of_their_own(shop, command):
    add_submodule_and_lfs(shop)
    command("init", "--github-actions")
    assert not (shop / "pyproject.toml").exists()
    assert list(tomllib.loads((shop / "cbm-savings.toml").read_text())) == ["withhold"]


def test_a_pyproject_gets_no_table_beside_a_settings_file(shop, command):
    files = {"pyproject.toml": "[project]\n", "cbm-savings.toml": "replicates = 2\n"}
    write(shop, files)
    assert "Left cbm-savings.toml alone" in command("init").text
    assert {name: (shop / name).read_text() for name in files} == files


def test_what_a_settings_file_withholds_is_not_repeated_on_the_command_line(shop, command):
    add_submodule_and_lfs(shop)
    command("init")
    assert "--withhold" not in command("init").text


@pytest.mark.parametrize(
    ("on_path", "is_named"), [("ours", True), ("link", True), ("other", False), ("none", False)]
)
def test_the_program_has_its_whole_path_unless_path_leads_to_it(
    shop, command, tmp_path, monkeypatch, on_path, is_named
):
    for folder in ("ours", "other"):
        write(tmp_path, {f"{folder}/cbm-savings": ""})
        (tmp_path / folder / "cbm-savings").chmod(0o755)
    for folder in ("link", "none"):
        (tmp_path / folder).mkdir()
    (tmp_path / "link/cbm-savings").symlink_to(ours := tmp_path / "ours/cbm-savings")
    (tmp_path / on_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / on_path))
    monkeypatch.setattr(sys, "argv", [str(ours), "init"])
    program = shlex.split(command("init").output.splitlines()[-1])[0]
    assert program == ("cbm-savings" if is_named else str(ours))


@pytest.mark.parametrize(
    "before", [b"[a]\r\nb = 1\r\n", b"[a]\nb = 1 # no newline", b"\xef\xbb\xbf[a]\n", b""]
)
def test_an_existing_pyproject_keeps_its_bytes_and_line_endings(shop, command, before):
    write(shop, {"pyproject.toml": before})
    command("init")
    after = (shop / "pyproject.toml").read_bytes()
    assert after.startswith(before)
    assert after.count(b"\r\n") == (after.count(b"\n") if b"\r" in before else 0)
    assert tomllib.loads(after.decode("utf-8-sig"))["tool"] == {"cbm-savings": {}}


@pytest.mark.parametrize(
    ("files", "uses_stand_in"),
    [
        (SHOP, True),
        ({"a.go": "package a\nfunc Total() {}"}, False),
        ({"a.ts": "function total() {}", "b.ts": "", "release.py": "def main(): pass"}, False),
        ({"a.rs": "fn total() {}", "setup.py": "print(1)"}, False),
    ],
)
def test_without_cbm_the_stand_in_is_offered_only_for_python(tmp_path, command, files, uses_stand_in):
    commit(tmp_path, files | {"pyproject.toml": "[tool.cbm-savings]\nbinary = 'no-such-cbm'\n"})
    printed = command("init", f"--repo={tmp_path}")
    assert ("--binary=builtin" in printed_arguments(printed)) == uses_stand_in
    assert ("pip install codebase-memory-mcp" in printed.text) != uses_stand_in


def test_an_unsupported_language_gets_a_template_that_breaks_no_test_run(pytester, command):
    commit(pytester.path / "gem", {"a.rb": "def total; end"})
    printed = command("init", "--repo=gem")
    assert "no source in any of Python, JavaScript, TypeScript, Go, Rust, Java, C" in printed.text
    assert f"cd {pytester.path / 'gem'} && " in printed.text
    pytester.runpytest_inprocess("gem").assert_outcomes(skipped=1)


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["--questions=0"], "--questions: must be from 1 to 1,000, not 0"),
        ({}, ["--from-history"], "no commit makes a task"),
        ({}, ["--from-history", "--refresh"], "--refresh does not go with --from-history"),
        ({}, ["--from-history", "--github-actions"], "--github-actions does not go with --from-history"),
        ({}, ["--sha=absent"], "'absent' is not a commit"),
        ({}, ["--repo=absent"], "absent is not a directory. Name the repository with --repo=PATH."),
        ({}, ["--repo=.git"], "no working tree"),
        ({"pyproject.toml": "[tool"}, [], "pyproject.toml is not valid TOML"),
        ({"pyproject.toml": "tool = {a = 1}"}, [], "pyproject.toml cannot take another tool's table"),
        ({"pyproject.toml": "[tool.cbm_savings]"}, [], "must be named [tool.cbm-savings]"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(shop, command, files, arguments, message):
    write(shop, files)
    before = fingerprint(shop)
    printed = command("init", *arguments)
    assert printed.status == 2
    assert message in printed.error
    assert fingerprint(shop) == before


def test_the_probe_does_not_take_an_import_for_the_function(project):
    importing = project.faulty_cbm("""
        def get_code_snippet(self, project, arguments):
            if arguments["qualified_name"] != "reserve":
                return super().get_code_snippet(project, arguments)
            place = '"file_path": "shop/cart.py", "start_line": 1, "source": "an import"'
            return '{"name": "reserve", "qualified_name": "a.reserve", "label": "Variable", %s}' % place
        """)
    project.write({"questions.cbm.yaml": "- {question: Q, target: {kind: source, symbol: reserve}}"})
    (pair,) = project.run("--cbm-agent=probe", importing).pairs.values()
    assert pair["sessions"]["graph"]["answer"].startswith("shop/stock.py:1")
