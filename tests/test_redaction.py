"""Keys reach no file and no screen, and taking them out changes no grade."""

import random
import string

import pytest

from pytest_cbm_savings.redaction import Redactor, public_url, reads_as_words, secrets_in

from support.judge import JUDGE, answering

AGENT = ("--cbm-agent=openai:gpt-4o", "--cbm-jobs=1")
KEY = "k7Qx9Zp2Lm4Rt8Vw3Yb6"


def stored(run):
    return "".join(path.read_text() for path in run.directory.rglob("*") if path.is_file())


def grades(summary):
    return [(pair["graph"]["grade"], pair["baseline"]["grade"]) for pair in summary["pairs"]]


@pytest.mark.parametrize(
    ("secret", "is_public"), [("password", True), ("shop/auth", True), ("baseline", True), (KEY, False)]
)
def test_an_answer_has_one_grade_when_first_graded_reused_resumed_and_regraded(
    project, model, command, monkeypatch, secret, is_public
):
    expect = f"{{mentions: [check_password, {KEY}], cites: [shop/auth.py]}}"
    project.commit(
        {
            "shop/auth.py": f"def check_password(given):\n    return given == '{KEY}'\n",
            "questions.cbm.yaml": f"- {{id: check_password, question: Where?, expect: {expect}}}",
        }
    )
    answer = f"`check_password`, in shop/auth.py, compares it with {KEY}."
    model.script = answering(graph=answer, baseline=answer)
    monkeypatch.setenv("DB_PASSWORD", secret)
    first = project.run(*AGENT, "--cbm-max-run-tokens=1")
    project.resume(first, *AGENT).counts(passed=1)
    reused = project.run(*AGENT, f"--cbm-reuse-baseline={first.directory}")
    found = [first.summary, reused.summary, command("grade", first.directory, "--format=json").json]
    assert (secret in stored(first) + stored(reused) + reused.text) == is_public
    monkeypatch.delenv("DB_PASSWORD")
    found.append(command("grade", first.directory, "--format=json").json)
    assert list(map(grades, found)) == [[("PASS", "PASS")]] * 4


def test_the_judge_reads_the_words_that_the_agent_wrote(project, model, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "checkout")
    model.script = answering(graph="It is checkout.", baseline="It is checkout.")
    project.run(*AGENT, JUDGE)
    shown = [request.prompts[0] for request in model.requests if request.condition == "judge"]
    assert shown
    assert all("It is checkout." in text for text in shown)


@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["alone", "xdist"])
@pytest.mark.slow
def test_a_key_anywhere_in_the_set_up_is_kept_from_the_manifest_and_the_screen(project, monkeypatch, workers):
    monkeypatch.setenv("SERVICE_TOKEN", KEY)
    monkeypatch.setenv("CACHE_KEY", project.sha)
    project.configure(f"system-prompt = 'Use {KEY}.'")
    project.client(f"if graph: raise OSError('x' * 1950 + '{KEY}' * 9)")
    run = project.run_in_subprocess(f"--cbm-orientation=Try {KEY}.", *workers)
    assert KEY[:8] not in stored(run) + run.text
    assert (run.manifest["controls"]["system-prompt"], run.manifest["repository"]["sha"]) == (
        "Use [redacted].",
        project.sha,
    )
    assert "cannot be resumed" not in project.resume(run, f"--cbm-orientation=Try {KEY}.").text


@pytest.mark.parametrize(
    "url",
    [
        f"https://host/v1/{KEY}/openai",
        f"https://host/v1?api-key={KEY}&api-version=2024-10-21",
        f"https://{KEY}@host/v1",
        f"https://user:{KEY}@host/v1",
    ],
)
def test_a_key_in_a_base_url_is_a_secret(url):
    assert set(secrets_in({"OPENAI_BASE_URL": url})) == {KEY}
    assert KEY not in public_url(url)


def test_an_ordinary_address_is_left_whole():
    url = "https://my-resource.openai.azure.com/openai/deployments/production-chat-model"
    assert (public_url(url), secrets_in({"OPENAI_BASE_URL": url})) == (url, [])


def test_generated_keys_do_not_read_as_words():
    chance = random.Random(0)
    for alphabet in (string.ascii_letters + string.digits, string.hexdigits.lower()):
        assert not any(reads_as_words("".join(chance.choices(alphabet, k=32))) for _ in range(500))
    assert all(map(reads_as_words, ["password", "dev_password1", "changeMe", "sha256_digest"]))


def test_a_key_is_found_in_its_percent_encoded_form():
    assert Redactor(["a+b/c=d+e/f"]).text("?key=a%2Bb%2Fc%3Dd%2Be%2Ff") == "?key=[redacted]"
