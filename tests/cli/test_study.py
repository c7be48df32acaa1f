"""`cbm-savings study`."""

from math import exp, log

import pytest
from scipy import stats

from pytest_cbm_savings.worktrees.origin import open_origin

from support.records import FORMAT_1
from support.repository import commit
from support.stored_runs import store_run


def test_each_repository_weighs_the_same(tmp_path, command):
    small = store_run(tmp_path / "a", 8, name="<small>", size=2)
    large = store_run(tmp_path / "b", 0.5, name="large", size=12, verdict="FAIL")
    found = command("study", small, large, "--format=json").json
    assert [r["windows"]["full_session"]["tokens"]["ratio"] for r in found["repositories"]] == [8, 0.5]
    tokens = found["overall"]["tokens"]
    assert (tokens["reduction_pct"], tokens["reduction_range"], tokens["reduced_in"]) == (50, [-100, 87.5], 1)
    assert tokens["reduction_interval"] is None
    assert found["overall"]["quality"]["graph"] == 0.5
    assert found["groups"][0]["difficulties"]["navigation"]["tokens"]["reduction_pct"] == 50
    assert "Navigation questions" in command("study", small, large).text
    page = command("study", small, large, "--format=html").output
    assert "&lt;small&gt;" in page
    assert "<small>" not in page


def test_the_interval_is_students_over_the_repositories(tmp_path, command):
    ratios = [1.5, 2, 4, 0.8, 3]
    for number, ratio in enumerate(ratios):
        store_run(tmp_path / str(number), ratio, name=f"r{number}", size=1)
    bounds = stats.ttest_1samp(list(map(log, ratios)), 0).confidence_interval()
    found = command("study", tmp_path, "--format=json").json["overall"]["tokens"]["reduction_interval"]
    assert found == pytest.approx([100 - 100 / exp(bound) for bound in bounds])


@pytest.mark.parametrize(
    "other", [{"model": "large"}, {"model": None}, {"cbm": "1.1"}, {"profile": "installed"}]
)
def test_runs_that_were_not_measured_alike_are_never_pooled(tmp_path, command, other):
    store_run(tmp_path / "a", 2, name="a")
    store_run(tmp_path / "b", 4, name="b", **other)
    found = command("study", tmp_path, "--format=json").json
    assert found["overall"] is None
    assert sorted(group["overall"]["tokens"]["reduction_pct"] for group in found["groups"]) == [50, 75]
    assert ("PROBE" in command("study", tmp_path).text) == (other == {"model": None})


def test_a_repository_counts_once_and_what_is_left_out_is_named(tmp_path, command):
    old = store_run(tmp_path / "old", 9, name="clone", remote="git@example.com:team/shop.git")
    new = store_run(tmp_path / "new", 2, day=2, remote="https://example.com/team/shop")
    (store_run(tmp_path / "killed", name="killed") / "ending.json").unlink()
    (store_run(tmp_path / "damaged", name="damaged") / "pairs/q0-r1/pair.json").write_text("")
    found = command("study", tmp_path, new, old, "--format=json").json
    assert [repository["path"] for repository in found["repositories"]] == [str(new)]
    assert {run["path"].split("/")[-1] for run in found["left_out"]} == {"old", "killed", "damaged"}
    assert "LEFT OUT: 3 of the runs" in command("study", tmp_path).text
    assert "cut short" in command("study", tmp_path / "killed").error
    assert command("study", new, tmp_path / "mistyped").status == 2


def test_an_old_run_has_no_size_or_language(command):
    text = command("study", FORMAT_1.with_name("format-2")).text
    assert "N/A N/A 31.9%" in text
    assert "STAND-IN" in text


def test_size_and_language_are_the_commits_from_any_folder(tmp_path):
    sha = commit(tmp_path, dict.fromkeys(["a.ts", "ui/b.tsx", "ui/c.py", "x.md", "y.md", "z.md"], ""))
    commit(tmp_path, dict.fromkeys(["d.py", "e.py"], ""))
    info = open_origin(tmp_path / "ui", sha).info
    assert (info.files, info.language) == (6, "TypeScript")
