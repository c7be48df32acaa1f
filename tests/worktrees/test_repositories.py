"""The kinds of repository that people have. Each works or is refused, and none is written."""

import pytest

from support.repository import SHOP, commit, fingerprint, git, write


def measure(project, repository, *options):
    before = fingerprint(repository) | fingerprint(project.path / ".git")
    run = project.run("--cbm-agent=probe", f"--cbm-repo={repository}", "-p", "no:cacheprovider", *options)
    assert fingerprint(repository) | fingerprint(project.path / ".git") == before
    return run


def clone(project, name, *options):
    git(project.path, "config", "uploadpack.allowFilter", "true")
    git(project.outside, "clone", "--quiet", *options, project.path.as_uri(), name)
    return project.outside / name


@pytest.mark.parametrize(
    ("name", "options", "project_name"),
    [
        ("shallow", ["--depth=1"], "shallow"),
        ("partial", ["--filter=blob:none"], "partial"),
        ("bare.git", ["--bare"], "bare"),
        ("it's a café & $hop", [], "it-s-a-caf-hop"),
        ("日本語", [], "repo"),
    ],
)
def test_clones_work(project, name, options, project_name):
    project.commit({"README.md": "A second commit."})
    run = measure(project, clone(project, name, *options))
    run.counts(passed=2)
    assert run.summary["quality"]["graph"]["mean"] == 1
    repository = run.manifest["repository"]
    assert (repository["shallow"], repository["partial"]) == (name == "shallow", name == "partial")
    assert run.manifest["conditions"][0]["server"]["project"] == project_name


def test_a_linked_worktree_is_measured_at_its_own_head(project):
    linked = project.outside / "linked"
    git(project.path, "worktree", "add", "--quiet", "--detach", linked)
    sha = commit(linked, {"README.md": "Only here."})
    assert measure(project, linked / "shop").manifest["repository"]["sha"] == sha != project.sha


def test_a_sha256_repository_works(project):
    git(project.outside, "init", "--quiet", "--object-format=sha256", "new")
    commit(project.outside / "new", SHOP)
    measure(project, project.outside / "new").counts(passed=2)


@pytest.mark.parametrize(
    ("kind", "revision", "lacks"), [("blob:none", "HEAD~", "files of"), ("tree:0", "HEAD", "the history of")]
)
def test_a_partial_clone_is_refused_rather_than_filled_in(project, kind, revision, lacks):
    project.commit({"README.md": "A second commit."})
    partial = clone(project, "partial", f"--filter={kind}")
    measure(project, partial, f"--cbm-sha={revision}").assert_refused(
        f"is a partial clone that lacks {lacks}"
    )
    unfetched = commit(project.path, {"README.md": "A third."})
    measure(project, partial, f"--cbm-sha={unfetched}").assert_refused("is not a commit")


def test_submodules_and_lfs_files_are_refused_until_withheld(project):
    git(project.path, "update-index", "--add", "--cacheinfo", f"160000,{project.sha},vendor/lib")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "version https://git-lfs"})
    project.run("--cbm-agent=probe").assert_refused("submodules, which would be empty", "vendor/lib")
    project.configure("agent = 'probe'\nwithhold = ['vendor/lib']")
    project.run().assert_refused("Git LFS files, which would be pointers", "model.bin")
    project.run("--cbm-withhold=*.bin").counts(passed=2)


def test_an_annotated_tag_is_frozen_with_its_history_and_nothing_later(project):
    project.commit({"README.md": "Tagged."})
    tagged = project.sha
    git(project.path, "tag", "--annotate", "--message=v1", "v1")
    project.commit({"later.txt": ""})
    project.client(f"""
        log = subprocess.check_output(["git", "log", "--all", "--format=%H"], cwd=session.worktree, text=True)
        assert log.split()[0] == {tagged!r} and len(log.split()) == 2
        assert sorted(os.listdir(session.worktree)) == [".git", ".gitignore", "README.md", "shop"]
        """)
    project.run("--cbm-sha=v1").counts(passed=2)


def test_the_environment_and_configuration_of_a_git_hook_reach_no_child(project, monkeypatch):
    hooks = project.outside / "hooks"
    write(hooks, {"post-checkout": "#!/bin/sh\ntouch hook-ran\n"})
    (hooks / "post-checkout").chmod(0o755)
    write(project.outside, {".gitconfig": f"[core]\nhooksPath = {hooks}\nautocrlf = true\n"})
    monkeypatch.setenv("GIT_DIR", str(project.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.path / ".git/index"))
    project.client("""
        assert b"\\r" not in (session.worktree / "README.md").read_bytes()
        subprocess.run(["git", "update-index", "--really-refresh"], cwd=session.worktree)
        """)
    before = fingerprint(project.path / ".git")
    project.run("--cbm-jobs=1").counts(passed=2)
    assert fingerprint(project.path / ".git") == before


def test_the_withheld_files_do_not_depend_on_the_selection(project):
    project.commit(
        {"other/more.cbm.csv": "question\nWhy?", "test_q.py": "from pytest_cbm_savings import Question"}
    )
    run = project.run("--cbm-agent=probe", "questions.cbm.yaml", "-k", "where")
    assert run.manifest["withheld"] == ["other/more.cbm.csv", "questions.cbm.yaml", "test_q.py"]


def test_a_dirtied_worktree_invalidates_every_pair_that_is_running_in_it(project):
    project.write({"more.cbm.yaml": "- {id: z-later, question: Later, expect: {mentions: [total]}}"})
    project.client(
        """
        if not graph and session.question_id != "z-later":
            both_running.wait(30)
            if session.question_id == "where":
                (session.worktree / "litter").touch()
            both_running.wait(30)
        """,
        more="import threading; both_running = threading.Barrier(2)",
    )
    run = project.run("--cbm-jobs=2", "questions.cbm.yaml", "more.cbm.yaml")
    run.counts(errors=2, passed=1)
    assert [pair["question_id"] for pair in run.summary["pairs"]] == ["z-later"]
