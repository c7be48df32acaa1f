"""`cbm-savings report A B C` on the parts of one experiment."""

import pytest

from support.project import BAR

GATES = (BAR, "--cbm-gate=min-pairs=6")


@pytest.fixture(autouse=True)
def _six_questions(project):
    project.ask(6)
    project.client()


def test_shards_add_up_to_the_whole_run_and_only_all_of_them_pass(project, command):
    whole = project.run(*GATES)
    runs = [project.run(*GATES, f"--cbm-shard={n}/3") for n in (1, 2, 3)]
    a, b, c = (run.directory for run in runs)
    for run in runs:
        run.counts(passed=2, deselected=4)
    assert "Left to the report on all shards" in runs[0].text

    done = command("report", c, a, b, "--format=json")
    assert done.status == 0
    for key in ("verdict", "windows", "quality", "gates", "pairs", "checklist"):
        assert done.json[key] == whole.summary[key]
    assert (done.json["scope"]["subset"], done.json["scope"]["command"]) == (
        None,
        whole.summary["scope"]["command"],
    )

    assert (
        command("report", a).status == command("report", project.run("--cbm-shard=1/2").directory).status == 1
    )
    partly = command("report", a, c, "--gate=min-pairs=1")
    assert partly.status == 1
    assert "a shard is missing, with q1-r1, q4-r1" in partly.text
    for twice in (a, whole.directory):
        assert "overlap" in command("report", a, b, twice).error
    (b / "ending.json").unlink()
    assert command("report", a, b, c).status == 1


def test_shards_by_keyword_know_what_they_lack(project, command):
    a, b, c = (project.run(BAR, "-k", k).directory for k in ("q0 or q1", "q2 or q3", "q4 or q5"))
    assert command("report", a, b).status == 1
    done = command("report", a, b, c)
    assert (done.status, "SUBSET" in done.text) == (0, False)


def test_shards_by_path_cannot_show_that_none_is_missing(project, command):
    project.write({"more.cbm.yaml": "- {question: More, expect: {mentions: [quote]}}"})
    done = command(
        "report", *(project.run(BAR, name).directory for name in ("questions.cbm.yaml", "more.cbm.yaml"))
    )
    assert done.status == 1
    assert "Use --cbm-shard" in done.text


def test_shards_with_other_controls_are_refused(project, command):
    a, b = project.run("--cbm-shard=1/2"), project.run("--cbm-shard=2/2", "--cbm-mode=fast", "--cbm-jobs=1")
    error = command("report", a.directory, b.directory).error
    assert ("index mode: full, and here fast" in error, "jobs" in error) == (True, False)


@pytest.mark.parametrize(("shard", "cause"), [("3/2", "no shard 3/2"), ("0/2", "K/N"), ("7/7", "is empty")])
def test_an_impossible_shard_is_refused(project, shard, cause):
    project.run(f"--cbm-shard={shard}").assert_refused(cause)
