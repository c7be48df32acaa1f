import re

import pytest

from support.judge import JUDGE


def statuses(printed):
    return {
        subject: status for status, subject in re.findall(r"^(ok|FAULT|skipped) +(\w+)", printed.output, re.M)
    }


def test_a_sound_set_up_is_ready_and_no_model_is_asked(project, model, command):
    done = command("doctor", "--agent=anthropic:m", JUDGE.replace("cbm-", ""))
    assert statuses(done) == dict.fromkeys(
        ["settings", "git", "graph", "questions", "agent", "judge", "request", "price"], "ok"
    )
    assert "4 sessions of anthropic:m to run" in done.text
    assert "about 6 sessions of the judge" in done.text
    assert (done.status, model.requests, done.text.count("accepts the key")) == (0, [], 2)
    assert not list(project.path.glob(".cbm-savings"))


def test_one_fault_does_not_hide_the_next(project, model, command, monkeypatch):
    project.write({"more.cbm.yaml": "- question: Q\n  expect: {cites: [cart.py]}"})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-0123456789")
    done = command("doctor", "--agent=openai:m", "--binary=./gone")
    assert done.status == 1
    assert statuses(done) == {"settings": "ok", "git": "ok", "price": "skipped"} | dict.fromkeys(
        ["graph", "questions", "agent"], "FAULT"
    )
    for advice in (
        "gone does not exist",
        "more.cbm.yaml:2: ",
        "Did you mean shop/cart.py?",
        "Set OPENAI_API_KEY",
    ):
        assert advice in done.text


@pytest.mark.slow
def test_a_client_hook_is_found_and_a_broken_conftest_is_named(project, command):
    project.client()
    assert "pytest_cbm_run_session in conftest.py" in command("doctor").text
    project.write({"conftest.py": "import not_installed"})
    done = command("doctor", "--agent=probe")
    assert (done.status, "not_installed" in done.text, "with `cbm-savings run`" in done.text) == (
        0,
        True,
        True,
    )
    assert command("doctor", ".", "--agent=probe").status == 1
    assert command("doctor", "--agent=probe", "--", "--noconftest").status == 0


def test_what_depends_on_a_fault_is_skipped(project, command):
    assert statuses(command("doctor", "--sha=nowhere"))["graph"] == "skipped"
    project.configure("replicats = 2")
    done = command("doctor")
    assert (statuses(done)["settings"], statuses(done)["git"]) == ("FAULT", "skipped")
    assert "Did you mean 'replicates'?" in done.text


def test_without_a_question_file_it_plans_for_those_that_run_will_draw(project, command):
    project.no_question_file()
    done = command("doctor", "--agent=probe")
    assert (done.status, "`cbm-savings run` will draw these" in done.text) == (0, True)
    drawn = int(re.search(r"(\d+) apply", done.text)[1])
    assert f"(baseline {drawn}, graph {drawn}). The probe costs nothing." in done.text
