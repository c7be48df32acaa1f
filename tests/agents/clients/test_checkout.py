"""Nothing that a client is given says where the user's checkout is."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_cbm_savings.agents.clients.checkout import Checkout
from pytest_cbm_savings.agents.clients.launchers import codex_copy

from support.repository import commit, git, write


@pytest.fixture
def root(tmp_path):
    commit(tmp_path / "my shop", {"key.json": "the key"})
    (tmp_path / "link").symlink_to(tmp_path / "my shop")
    return tmp_path / "my shop"


@pytest.fixture
def checkout(root, tmp_path):
    (tmp_path / "scratch").mkdir()
    return Checkout.find(root, tmp_path / "scratch")


@pytest.mark.parametrize(
    "form",
    [
        "{root}",
        "{root}/.git/hooks",
        "--require {root}/a.js --trace",
        "-O2 -I{root}/include",
        "sqlite:///{root}/db",
        "{uri}/a.py",
        '{{"cwd": "{root}"}}',
        "{parent}/link/.venv",
        "--rcfile={parent}/link/rc -x",
        "{parent}/scratch/../my shop",
        "~/my shop/.venv",
    ],
)
def test_a_variable_that_names_it_is_left_out(checkout, root, form, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    assert checkout.hidden_in({"ANY": form.format(root=root, parent=root.parent, uri=root.as_uri())}) == {}


@pytest.mark.parametrize("value", ["/app2/bin", "/opt/app", "me/app", "https://app/app", "bin:.", "/", ""])
def test_a_value_that_only_resembles_it_stays(tmp_path, value):
    assert Checkout([Path("/app"), Path("/")], tmp_path).hidden_in({"ANY": value}) == {"ANY": value}


def test_lists_lose_only_its_entries_and_the_shells_trail_goes(checkout, root):
    given = {"PYTHONPATH": f"/a:{root}/src:/b", "NODE_PATH": str(root), "OLDPWD": "/a", "DIRENV_DIFF": "eJx"}
    assert checkout.hidden_in(given) == {"PYTHONPATH": "/a:/b"}


def test_a_login_file_in_it_can_still_be_read(checkout, root):
    (path,) = checkout.hidden_in({"GOOGLE_APPLICATION_CREDENTIALS": f"{root}/key.json"}).values()
    assert str(root) not in path
    assert Path(path).read_text() == "the key"


def test_every_working_tree_and_a_separate_git_directory_count(root, tmp_path):
    git(root, "worktree", "add", "--quiet", "--detach", str(tmp_path / "linked"))
    assert Checkout.find(tmp_path / "linked", tmp_path).roots == {root, root / ".git", tmp_path / "linked"}
    git(root, "init", "--quiet", f"--separate-git-dir={tmp_path / 'data'}")
    assert Checkout.find(root, tmp_path).roots >= {root, tmp_path / "data"}


@pytest.mark.parametrize("in_bin", ["link", "script"])
def test_a_codex_from_npm_runs_from_a_copy_with_its_executable(checkout, root, in_bin):
    packages, program = root / "node_modules/@openai", root / "node_modules/.bin/codex"
    script = '#!/bin/sh\ncd "$(dirname "$0")/../../codex-linux" && pwd -P && cat vendor'
    write(packages, {"codex/bin/codex.js": script, "codex-linux/vendor": "found"})
    (packages / "codex/bin/codex.js").chmod(0o755)
    program.parent.mkdir()
    if in_bin == "link":
        program.symlink_to(packages / "codex/bin/codex.js")
    else:
        program.write_text("#!/bin/sh")
    said = subprocess.check_output([codex_copy.outside(checkout, str(program))], text=True)
    assert said.endswith("found")
    assert str(root) not in said


def test_a_codex_executable_is_copied_with_its_resources_alone(checkout, root):
    write(root / "env", {"bin/python": "", "codex-path/rg": ""})
    shutil.copy(shutil.which("true"), root / "env/bin/codex")
    copy = Path(codex_copy.outside(checkout, str(root / "env/bin/codex")))
    assert not checkout.holds(copy)
    assert os.listdir(copy.parent) == ["codex"]
    assert (copy.parent.parent / "codex-path/rg").is_file()
