"""A run that goes on until it is settled, as pytest runs it."""

import pytest

SETTLED = "--cbm-until-settled"
# Notes each session, and fails those of the question that the file `broken` names.
CLIENT = """
with open(OUTSIDE / "asked", "a") as file:
    print(session.question_id, file=file)
if (OUTSIDE / "broken").exists() and session.question_id == (OUTSIDE / "broken").read_text():
    raise RuntimeError("no answer")
"""


def asked(project):
    return (project.outside / "asked").read_text().split()


def test_a_clear_result_stops_at_the_first_look_and_is_complete(project, command):
    project.ask(40)
    project.client(CLIENT)
    options = (SETTLED, "--cbm-agent=custom", "--cbm-jobs=16", "--cbm-gate=min-graph-quality=0.6")
    run = project.run(*options)
    run.counts(passed=11, skipped=30)
    looks = run.manifest["looks"]
    assert (run.status, run.summary["incomplete"], run.summary["scope"]["subset"]) == (0, None, None)
    assert looks["after"] == [10, 20, 30, 40]
    assert sorted(asked(project)) == sorted(2 * looks["order"][:10])
    assert run.summary["settled"] == {
        "look": 1,
        "looks": 4,
        "questions": 10,
        "planned_questions": 40,
        "sessions_not_run": 60,
        "tokens_not_spent": 30 * 260,
        "cost_not_spent": None,
    }
    assert command("report", run.directory, "--format=json").json == run.summary
    assert command("report", run.directory, "--gate=min-graph-quality=0.9").status == 1

    project.resume(run, *options).counts(passed=11, skipped=30)
    assert len(asked(project)) == 20
    assert "until-settled" in project.resume(run, *options[1:]).text


def test_a_look_with_an_unmeasured_pair_is_passed_and_stays_passed(project):
    project.ask(20)
    project.client(CLIENT)
    options = (SETTLED, "--cbm-agent=custom", "--cbm-jobs=1")
    # A cap stops it within the first look. Its resumed run then meets an error.
    run = project.run(*options, "--cbm-max-run-tokens=500")
    assert (run.status, run.summary["settled"]) == (1, None)
    (project.outside / "broken").write_text(run.manifest["looks"]["order"][5])
    project.resume(run, *options).counts(passed=19, errors=1)
    (project.outside / "broken").unlink()
    project.resume(run, *options).counts(passed=20)
    assert (run.summary["settled"], run.summary["incomplete"], run.tokens["pairs"]) == (None, None, 20)


def test_replicates_and_skipped_tests_keep_to_the_looks(project):
    project.no_question_file()
    project.client(CLIENT)
    tests = """\
import pytest

seen = []

@pytest.fixture
def skips_the_first_question(cbm_question):
    seen.append(cbm_question)
    if cbm_question == seen[0]:
        pytest.skip("not today")

@pytest.mark.parametrize("cbm_question", [f"Question {n}" for n in range(20)])
def test_it(skips_the_first_question, cbm_pair):
    pass
"""
    project.write({"test_questions.py": tests})
    run = project.run(SETTLED, "--cbm-agent=custom", "--cbm-replicates=2")
    run.counts(passed=18, skipped=22)
    assert run.summary["settled"]["sessions_not_run"] == 40
    assert run.summary["scope"]["subset"] == "2 skipped while running"


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--cbm-shard=1/2"], "cannot be kept with shards"),
        (["-n1"], "cannot be kept with xdist"),
        (["--lf"], "cannot be kept with --lf"),
        # 20 passes bound the mean at 0.83 with one look, and at 0.81 with two.
        (
            ["--cbm-gate-on=bound", "--cbm-gate=min-graph-quality=0.82"],
            "the gate min-graph-quality could never pass",
        ),
    ],
)
def test_it_is_refused_where_it_cannot_be_kept(project, options, phrase):
    project.ask(20)
    project.client()
    project.run(SETTLED, "--cbm-agent=custom", *options).assert_refused("until-settled", phrase)
