"""What git can show in a worktree: the commit's history, and nothing else of the user's repository."""

import asyncio
import os
import shutil
import subprocess

import pytest

from pytest_cbm_savings.worktrees.frozen import GRAPH_ROLE, FrozenWorktrees
from pytest_cbm_savings.worktrees.origin import open_origin
from pytest_cbm_savings.worktrees.private import PrivateRepository
from pytest_cbm_savings.worktrees.withholding import withheld_files
from pytest_cbm_savings.worktrees.worktree import Worktree

from support.repository import SHOP, commit, fingerprint, git, write

LONG = "".join(f"line {number}\n" for number in range(200))
CLONES = {
    "shallow": ["--depth=3", "--no-single-branch"],
    "partial": ["--filter=blob:none"],
    "bare": ["--bare"],
}


def check_out(checkout, revision, scratch):
    scratch.mkdir()
    repository = PrivateRepository.create(open_origin(checkout, revision), scratch / "repository.git")
    worktree = Worktree(scratch / "tree", repository.sha, withheld_files(repository, []))
    worktree.check_out(repository)
    assert worktree.fault() is None
    return repository, worktree.path


def objects_in(directory):
    return set(git(directory, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split())


def busy_repository(path, object_format):
    """Returns the commit to measure. The repository also has later work of every kind."""
    git(path.parent, "init", "--quiet", "--initial-branch=main", f"--object-format={object_format}", path)
    commit(path, SHOP)
    commit(path, {"long.txt": "old\n"})
    sha = commit(path, {"long.txt": LONG})
    git(path, "switch", "--quiet", "--create", "topic", "HEAD~2")
    for number in range(4):
        commit(path, {"topic.txt": str(number)})
    git(path, "switch", "--quiet", "main")
    # In a pack, the measured version is stored as a change to this one.
    commit(path, {"long.txt": LONG + "the fix\n"})
    git(path, "tag", "--annotate", "--message=later", "v2")
    git(path, "notes", "add", "--message=a note", sha)
    write(path, {"README.md": "Stashed."})
    git(path, "stash")
    git(path, "config", "uploadpack.allowFilter", "true")
    return sha


@pytest.mark.parametrize("kind", ["loose", "packed", "sha256", "linked", "alternates", *CLONES])
def test_a_worktree_has_the_history_and_no_trace_of_the_rest(tmp_path, kind):
    users = tmp_path / "users-own"
    users.mkdir()
    checkout = first = users / "first"
    sha = busy_repository(first, "sha256" if kind == "sha256" else "sha1")
    if kind == "packed":
        git(first, "repack", "-adb")
        git(first, "commit-graph", "write", "--reachable")
    elif kind == "linked":
        git(first, "worktree", "add", "--detach", checkout := users / kind)
    elif kind == "alternates":
        git(users, "clone", "--shared", first, checkout := users / kind)
    elif kind in CLONES:
        git(users, "clone", *CLONES[kind], first.as_uri(), checkout := users / kind)
    if kind == "partial":
        git(checkout, "checkout", sha)
    history = set(
        git(checkout, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", sha).split()
    )
    log = git(checkout, "log", "--format=%H", sha)
    others = objects_in(first) - set(git(first, "rev-list", "--objects", "--no-object-names", sha).split())
    before = fingerprint(users)

    repository, worktree = check_out(checkout, sha, tmp_path / "scratch")
    assert fingerprint(users) == before
    shutil.rmtree(users)
    assert objects_in(worktree) == history
    assert git(worktree, "log", "--all", "--reflog", "--format=%H") == log
    assert repository.read("long.txt").decode() == LONG
    repository.close()
    traces = [os.fsencode(users), *map(str.encode, others)]
    for path in fingerprint(tmp_path / "scratch"):
        assert not [trace for trace in traces if trace in path.read_bytes()], path


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_git_shows_no_version_of_a_withheld_file(tmp_path, object_format):
    git(tmp_path, "init", "--quiet", f"--object-format={object_format}", shop := tmp_path / "shop")
    test = "def test(cbm_question): 'KEY'\n"
    commit(shop, SHOP | {"gone.cbm.csv": "KEY 1", ".cbm-savings/run/a.txt": "KEY 2", "test_q.py": test})
    commit(shop, {"q.cbm.yaml": LONG + "KEY 3", "old.txt": "deleted, and no secret"})
    git(shop, "rm", "-r", "gone.cbm.csv", ".cbm-savings", "old.txt")
    same = {"same.cbm.yaml": "in a visible file too", "same.txt": "in a visible file too"}
    commit(shop, same | {"q.cbm.yaml": LONG + "KEY 4", "test_q.py": test * 2})
    git(shop, "repack", "-ad")

    repository, worktree = check_out(shop, "HEAD", tmp_path / "scratch")
    everything = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=worktree)
    assert b"KEY" not in everything
    patches = git(worktree, "log", "--patch")
    assert "+deleted, and no secret" in patches
    assert "KEY" not in patches
    assert git(worktree, "show", "HEAD:same.txt") == "in a visible file too"
    write(worktree, {"README.md": "An agent's edit."})
    git(worktree, "stash")
    # The plugin itself still reads them, to recognise one that a session finds elsewhere.
    assert repository.read("q.cbm.yaml").endswith(b"KEY 4")
    assert repository.files_containing(["KEY 4"], []) == ["q.cbm.yaml"]
    repository.close()


def test_other_worktrees_may_withhold_more_or_less(tmp_path):
    commit(tmp_path / "shop", {"AGENTS.md": "Rules.", ".codebase-memory/graph": "An index."})
    repository = PrivateRepository.create(open_origin(tmp_path / "shop", "HEAD"), tmp_path / "private.git")
    frozen = FrozenWorktrees(tmp_path, repository, "shop", [".codebase-memory/graph"])
    other = asyncio.run(frozen.apart("other", ["AGENTS.md"], ".codebase-memory/").checked(GRAPH_ROLE)).path
    assert (other / ".codebase-memory/graph").read_text() == "An index."
    assert git(asyncio.run(frozen.checked(GRAPH_ROLE)).path, "show", "HEAD:AGENTS.md") == "Rules."
