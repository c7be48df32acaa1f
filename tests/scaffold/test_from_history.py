import pytest

from pytest_cbm_savings.spec.question_files import read_questions

from support.repository import commit, fingerprint, git, write

ROUNDING = "Round the amount down when a discount leaves half a cent"
EXPIRY = "Give up waiting for a payment after thirty seconds have passed"


def module(value, name="work", remark="Does the work."):
    return f'def {name}():\n    """{remark}"""\n    # {remark}\n    return {value}\n'


FILES = {f"shop/{name}.py": module(0) for name in ("prices", "gateway", "stock")}
FILES |= {"tests/test_prices.py": "", "tests/test_all.py": "", "CHANGES.md": "# Changes\n"}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    commit(path := tmp_path / "shop", FILES)
    monkeypatch.chdir(path)
    return path


def change(shop, message, files):
    write(shop, files)
    git(shop, "add", "--all")
    git(shop, "commit", "--quiet", "--allow-empty", f"--message={message}")
    return git(shop, "rev-parse", "HEAD")


def tasks_in(shop):
    return [each.question for each in read_questions(shop / "history.cbm.yaml", "history")]


def test_tasks_share_an_earlier_commit_and_the_users_git_data_is_only_read(shop, command):
    base = git(shop, "rev-parse", "HEAD")
    edits = {"shop/prices.py": module(1), "tests/test_all.py": "1", "tests/test_new.py": ""}
    edits["shop/stock.py"] = module(0, remark="Says more.")
    first = change(shop, f"fix(prices): {ROUNDING} (#12)\n\nSigned-off-by: A <a@example.invalid>", edits)
    second = change(shop, EXPIRY, {"shop/gateway.py": module(30)})
    before = fingerprint(shop / ".git")
    printed = command("init", "--from-history")
    assert fingerprint(shop / ".git") == before
    later, earlier = tasks_in(shop)
    assert [(each.sha, each.from_commit) for each in (earlier, later)] == [(base, first), (base, second)]
    assert earlier.question.split("\n\n")[1:-1] == [ROUNDING]
    assert earlier.expect == {
        "items": ["shop/prices.py"],
        "allowed": ["shop/stock.py", "tests/test_all.py", "CHANGES.md", "tests/test_prices.py"],
    }
    assert "meant for review" in (shop / "history.cbm.yaml").read_text()
    assert printed.text.endswith("cbm-savings run history.cbm.yaml --agent=claude-code")
    assert not (shop / "questions.cbm.yaml").exists()
    before = fingerprint(shop)
    assert "Left history.cbm.yaml alone" in command("init", "--from-history", "--questions=1").text
    assert fingerprint(shop) == before


@pytest.mark.parametrize(
    ("earlier", "message", "files", "reason"),
    [
        (None, ROUNDING, {"shop/prices.py": module(1), "shop/new.py": ""}, "not an edit"),
        (None, ROUNDING, {"shop/prices.py": module(0, remark="Other.")}, "lines of code"),
        (None, ROUNDING, {"shop/prices.py": module(1) + "a = 1\n" * 200}, "lines of code"),
        (None, f"chore: {ROUNDING}", None, "a chore"),
        (None, "Round down\n\n* try again\n* other way\n* now it works", None, "on its own"),
        (None, f"{ROUNDING} since 1a2b3c4", None, "on its own"),
        (None, f"{ROUNDING} of the price", None, "names a file"),
        (
            ("Plan", {"CHANGES.md": "- We round the amount down when a\n  discount leaves half a cent.\n"}),
            ROUNDING,
            None,
            "described in",
        ),
        ((f"Backport\n\n* {ROUNDING} (#3)", {}), ROUNDING, None, "described in"),
    ],
)
def test_an_unfit_commit_makes_no_task(shop, command, earlier, message, files, reason):
    if earlier:
        change(shop, *earlier)
    change(shop, message, files or {"shop/prices.py": module(1)})
    printed = command("init", "--from-history")
    assert printed.status == 2
    assert reason in printed.error
    assert git(shop, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("between", "last", "reason"),
    [
        ({"shop/gateway.py": module(5)}, module(30), "does not apply"),
        ({"shop/clock.py": module(5, "time_left")}, module("time_left()"), "builds on code"),
    ],
)
def test_a_change_that_needs_later_work_is_left_out(shop, command, between, last, reason):
    kept = {change(shop, ROUNDING, {"shop/prices.py": module(1)})}
    kept.add(change(shop, "Hold goods back for an order that is not yet paid", {"shop/stock.py": module(1)}))
    change(shop, "Prepare", between)
    change(shop, EXPIRY, {"shop/gateway.py": last})
    assert reason in command("init", "--from-history").text
    assert {each.from_commit for each in tasks_in(shop)} == kept


def test_a_merged_commit_is_asked_about_before_its_merge(shop, command):
    git(shop, "switch", "--quiet", "--create", "side")
    fix = change(shop, ROUNDING, {"shop/prices.py": module(1)})
    git(shop, "switch", "--quiet", "main")
    base = change(shop, "Notes", {"notes.txt": ""})
    git(shop, "merge", "--quiet", "--no-edit", "side")
    command("init", "--from-history")
    assert [(each.sha, each.from_commit) for each in tasks_in(shop)] == [(base, fix)]


def test_the_commit_has_what_the_settings_withhold(shop, command):
    change(shop, ROUNDING, {"shop/prices.py": module(1)})
    base = change(
        shop, "Keep", {"key.txt": "", "pyproject.toml": "[tool.cbm-savings]\nwithhold = ['key.txt']"}
    )
    change(shop, EXPIRY, {"shop/gateway.py": module(30)})
    command("init", "--from-history")
    assert [each.sha for each in tasks_in(shop)] == [base]


def test_an_identifier_that_few_files_hold_makes_a_look_up(shop, command):
    change(shop, "Prepare", {"shop/prices.py": module(0, "net_amount")})
    change(shop, f"{ROUNDING} in net_amount", {"shop/prices.py": module(1, "net_amount")})
    change(shop, EXPIRY, {"shop/gateway.py": module(30)})
    command("init", "--from-history")
    assert [each.difficulty for each in tasks_in(shop)] == [None, "look-up"]


@pytest.mark.parametrize(("option", "status"), [("--filter=blob:none", 2), ("--depth=2", 0)])
def test_an_incomplete_clone_is_never_fetched_into(shop, command, option, status):
    change(shop, "Prepare", {"shop/gateway.py": module("'only in the past'")})
    change(shop, EXPIRY, {"shop/gateway.py": module(30)})
    change(shop, ROUNDING, {"shop/prices.py": module(1)})
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(shop.parent, "clone", "--quiet", option, shop.as_uri(), clone := shop.parent / "clone")
    before = fingerprint(clone / ".git")
    printed = command("init", "--from-history", f"--repo={clone}")
    assert (printed.status, "partial clone" in printed.error) == (status, bool(status))
    assert fingerprint(clone / ".git") == before
