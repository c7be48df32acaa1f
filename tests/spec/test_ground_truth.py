import pytest

from support.repository import QUESTIONS


@pytest.mark.parametrize(
    ("part", "error"),
    [
        (
            "expect: {cites: [src/prices.py]}",
            "src/prices.py does not exist at {sha}. Did you mean shop/prices.py?",
        ),
        ("expect: {cites: [questions.cbm.yaml]}", "questions.cbm.yaml is withheld"),
        ("expect: {mentions: [Cart.totl]}", "totl does not exist at {sha}"),
        ("expect: {mentions: [relationship]}", "relationship does not exist at {sha}, outside the withheld"),
        ("expect: {mentions: [uncommitted]}", "uncommitted does not exist at {sha}"),
        ("target: {kind: source, symbol: add_ta}", "add_ta does not exist at {sha}"),
    ],
)
def test_what_is_expected_must_be_visible_at_the_commit(project, model, part, error):
    project.write({"more.cbm.yaml": f"- question: Q\n  {part}\n", "shop/cart.py": "def uncommitted(): ..."})
    run = project.run("--cbm-agent=openai:scripted")
    run.assert_refused("more.cbm.yaml:2: " + error.format(sha=project.sha[:7]))
    assert not model.requests
    assert not run.directory.exists()


def test_a_visible_copy_of_the_answers_is_refused_until_it_is_withheld(project):
    project.commit({"data/old-questions.yaml": QUESTIONS})
    project.run("--cbm-agent=probe").assert_refused(
        "data/old-questions.yaml holds this question and its answer"
    )
    project.run("--cbm-agent=probe", "--cbm-withhold=data").counts(passed=2)
