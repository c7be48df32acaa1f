"""The worktree check, against real git."""

import os
import shutil
import time

import pytest

from pytest_cbm_savings.worktrees import directories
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
