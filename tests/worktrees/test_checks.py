"""The worktree check, against real git."""

import asyncio
import os
import resource
import shutil
import time

import pytest

from pytest_cbm_savings.errors import GitFailure
from pytest_cbm_savings.worktrees import directories
from pytest_cbm_savings.worktrees.frozen import BASELINE_ROLE, MAX_WORKTREES, FrozenWorktrees
from pytest_cbm_savings.worktrees.origin import open_origin
from pytest_cbm_savings.worktrees.private import PrivateRepository
from pytest_cbm_savings.worktrees.withholding import withheld_files
from pytest_cbm_savings.worktrees.worktree import Worktree

from support.repository import QUESTIONS, SHOP, commit, git, write


def private(tmp_path, files):
    commit(tmp_path / "shop", files)
    return PrivateRepository.create(open_origin(tmp_path / "shop", "HEAD"), tmp_path / "private.git")


def same_size_edit(path):
    status = path.stat()
    path.write_text(path.read_text().replace("1.2", "9.9"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def backdated(directory, name):
    status = directory.stat()
    (directory / name).touch()
    os.utime(directory, ns=(status.st_atime_ns, status.st_mtime_ns))


def hidden_edit(flag):
    return lambda root: (git(root, "update-index", flag, "README.md"), write(root, {"README.md": "edited"}))


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        (lambda root: write(root, {"new dir/a b.txt": ""}), "changed or added: new dir/a b.txt"),
        (lambda root: backdated(root / "shop", "new.py"), "changed or added: shop/new.py"),
        (lambda root: write(root, {"ignored.log": ""}), "changed or added: ignored.log"),
        (lambda root: (root / "README.md").unlink(), "changed or added: README.md"),
        (lambda root: (root / "README.md").chmod(0o755), "changed or added: README.md"),
        (lambda root: same_size_edit(root / "shop/prices.py"), "changed or added: shop/prices.py"),
        (hidden_edit("--assume-unchanged"), "flagged differently in git's index: README.md"),
        (hidden_edit("--skip-worktree"), "flagged differently in git's index: README.md"),
        (lambda root: write(root, {"q.cbm.yaml": QUESTIONS}), "withheld but present: q.cbm.yaml"),
        (lambda root: git(root, "commit", "--allow-empty", "--message=x"), "HEAD is no longer"),
        (lambda root: git(root, "switch", "--create", "topic"), "HEAD is no longer detached"),
        (lambda root: (root / ".git").unlink(), "could not be checked"),
        (shutil.rmtree, "could not be checked"),
    ],
)
@pytest.mark.parametrize("settled", [False, True])
def test_every_kind_of_change_fails_the_check(tmp_path, monkeypatch, harm, fault, settled):
    monkeypatch.setattr(directories, "_TICK_NS", 10**7 if settled else 10**12)
    repository = private(tmp_path, SHOP | {"q.cbm.yaml": QUESTIONS})
    worktree = Worktree(tmp_path / "tree", repository.sha, ["q.cbm.yaml"])
    worktree.check_out(repository)
    time.sleep(0.03)
    assert worktree.fault() is None
    harm(worktree.path)
    assert fault in worktree.fault()


def test_what_is_withheld(tmp_path):
    held = {
        "a/[x] é.CBM.csv": "",
        ".codebase-memory/graph.db.zst": "",
        "results/manifest.json": '{"format": "pytest-cbm-savings run"}',
        "results/pairs/q/graph.answer.txt": "",
        "test_marked.py": "@pytest.mark.cbm_question('Q')\ndef test(): ...",
        "test_many.py": "@pytest.mark.parametrize('cbm_question', QS)\ndef test(cbm_pair): ...",
        "helper.py": "from pytest_cbm_savings import Question as Q",
        "conftest.py": "def pytest_cbm_grade(): ...",
        "notes/deep/answers.md": "",
        "img/a.png": "",
        "[v1]/a.md": "",
    }
    visible = {
        "web/manifest.json": '{"name": "an app"}',
        "talk.py": "print('cbm_question', 'pytest_cbm_grade')",
        "src/notes/keep.md": "",
    }
    repository = private(tmp_path, held | visible)
    assert set(withheld_files(repository, ["./notes/", "*.png", "[v1]/a.md"])) == set(held)
    repository.close()


@pytest.mark.parametrize(
    ("attributes", "content"),
    [
        ("text eol=lf", b"a\r\nb\r\n"),
        ("text", b"a\r\nb\n"),
        ("text eol=crlf", b"a\nb\n"),
        ("text=auto eol=crlf", b"a\nb\n"),
        ("eol=crlf", b"a\nb\n"),
        ("crlf=input", b"a\r\nb\r\n"),
        ("ident", b"$Id$\n$Id: old $\n"),
        ("working-tree-encoding=UTF-16LE", b"a\nb\n"),
        ("filter=shout", b"a\nb\n"),
    ],
)
def test_files_have_the_commits_own_bytes_and_edits_are_still_seen(
    tmp_path, monkeypatch, attributes, content
):
    config = '[core]\nautocrlf = true\neol = crlf\n[filter "shout"]\nsmudge = tr a A\nrequired = true\n'
    write(tmp_path, {".gitconfig": config})
    monkeypatch.setenv("HOME", str(tmp_path))
    commit(tmp_path / "shop", {"deep/a.txt": content})
    repository = private(tmp_path, {"deep/.gitattributes": f"*.txt {attributes}\n"})
    worktree = Worktree(tmp_path / "tree", repository.sha, [])
    worktree.check_out(repository)
    file = worktree.path / "deep/a.txt"
    assert file.read_bytes() == content
    # With a new time, git compares the content.
    os.utime(file, (1, 1))
    assert worktree.fault() is None
    file.write_bytes(content.replace(b"\r", b"") if b"\r" in content else content.replace(b"\n", b"\r\n"))
    assert worktree.fault() == "changed or added: deep/a.txt"


@pytest.fixture
def frozen(tmp_path):
    return FrozenWorktrees(tmp_path, private(tmp_path, SHOP), "shop", [])


@pytest.mark.parametrize("spare", range(12))
def test_running_out_of_open_files_is_no_fault_of_the_worktree(frozen, spare):
    worktree = asyncio.run(frozen.current(BASELINE_ROLE)).worktree
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with open(os.devnull) as lowest_free:
        limit = lowest_free.fileno() + spare
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limits[1]))
    try:
        outcome = worktree.fault()
    except GitFailure as error:
        outcome = error
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert "Too many open files" in str(outcome) or (outcome is None and spare > 0)
    assert not isinstance(outcome, str)
    assert worktree.fault() is None


def failing_git(tmp_path, monkeypatch, script):
    write(tmp_path, {"bin/git": f"#!/bin/sh\n{script}\n"})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)


@pytest.mark.parametrize(
    "script",
    [
        "kill -9 $$",
        "echo 'fatal: Out of memory, malloc failed' >&2; exit 128",
        "echo \"warning: could not open directory 'a/': Too many open files\" >&2",
    ],
)
def test_a_git_that_the_machine_fails_retires_no_worktree(frozen, tmp_path, monkeypatch, script):
    async def check():
        slot = await frozen.current(BASELINE_ROLE)
        with monkeypatch.context() as patch:
            failing_git(tmp_path, patch, script)
            with pytest.raises(GitFailure):
                await frozen.fault(slot)
        assert await frozen.checked(BASELINE_ROLE) is slot

    asyncio.run(check())


def test_worktrees_that_cannot_be_made_are_no_breach(frozen, tmp_path, monkeypatch):
    failing_git(tmp_path, monkeypatch, "echo 'fatal: No space left on device' >&2; exit 128")
    for _ in range(MAX_WORKTREES + 1):
        with pytest.raises(GitFailure, match="No space left"):
            asyncio.run(frozen.current(BASELINE_ROLE))
