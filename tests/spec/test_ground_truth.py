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
        (
            "target: {kind: source, symbol: add_ta}\n  expect: {mentions: [quote]}",
            "add_ta does not exist at {sha}",
        ),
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


def test_each_stale_item_is_refused_with_its_id_place_and_remedy(project, model):
    project.commit({"two.py": "from x import moved\nclass A:\n  def f(): ...\nclass B:\n  def f(): ...\n"})
    project.commit({"order.rb": "def ship\nend\n"})
    stale = {
        "items: [shop/cart.py::Cart.totl]": "shop/cart.py does not define Cart.totl at {sha}. "
        "Did you mean shop/cart.py::Cart.total? Update `expect.items` of the question q0, or remove",
        "items: [shop/cart.py::Till.total]": "shop/cart.py does not define Till.total",
        "items: [two.py::moved]": "two.py does not define moved",
        "items: [order.rb::pack]": "order.rb does not define pack",
        "items: [order.rb::ship], allowed: [gone.py]": "gone.py does not exist at {sha}. Update",
        "source: two.py::f": "two.py::f may be any of two.py::A.f, two.py::B.f.",
        "source: order.rb::ship": "order.rb cannot be parsed",
    }
    lines = (f"- {{id: q{n}, question: Q, expect: {{{expect}}}}}\n" for n, expect in enumerate(stale))
    project.write({"more.cbm.yaml": "".join(lines)})
    run = project.run("--cbm-agent=openai:scripted")
    for line, error in enumerate(stale.values(), 1):
        run.assert_refused(f"more.cbm.yaml:{line}: " + error.format(sha=project.sha[:7]))
    assert not model.requests
