"""`cbm-savings history`."""

import shutil

import pytest

from pytest_cbm_savings.analysis import reported

from support.records import FORMAT_1
from support.stored_runs import store_run


def test_runs_come_in_the_order_of_time_with_a_mark_where_a_control_changed(tmp_path, command):
    store_run(tmp_path / "c", 2, day=1)
    store_run(tmp_path / "b", 4, day=2)
    store_run(tmp_path / "a" / "downloaded", 5, day=3, cbm="1.1", size=7)
    runs = command("history", tmp_path, "--format=json").json["runs"]
    assert [run["tokens"]["reduction_pct"] for run in runs] == [50, 75, 80]
    assert [run["index_seconds"] for run in runs] == [1.5, 3, 4.5]
    assert [[c["name"] for c in run["changed"]] for run in runs] == [[], [], ["CBM version", "questions"]]
    text = command("history", tmp_path).text
    assert "3* 2026-03-03 0303030 80.0%" in text
    assert "Run 3, CBM version: 1.0, then 1.1" in text
    assert "1 to 2 1.0 openai:small method" in text
    assert "| 2 2026-03-02 | 0202020 | 75.0% |" in command("history", tmp_path, "--format=markdown").output
    page = command("history", tmp_path, "--format=html").output
    assert page.count("<figure>") == 3
    assert "a control changed" in page


def test_the_stored_summary_saves_the_analysis_and_changes_no_figure(tmp_path, command, monkeypatch):
    run = store_run(tmp_path / "run", 3.3)
    with monkeypatch.context() as patch:
        patch.setattr(reported, "result_of", None)
        quick = command("history", tmp_path, "--format=json").json
    (run / "summary.json").write_text("{")
    assert command("history", tmp_path, "--format=json").json == quick


def test_records_overrule_a_summary_that_they_contradict(tmp_path, command):
    pair = store_run(tmp_path / "run") / "pairs/q0-r1/pair.json"
    pair.write_text(pair.read_text().replace("2000", "23000"))
    assert command("history", tmp_path, "--format=json").json["runs"][0]["tokens"]["ratio"] == 3


@pytest.mark.parametrize("file", ["manifest.json", "ending.json", "indexes/01.json", "pairs/q1-r1/pair.json"])
def test_a_damaged_run_is_named(tmp_path, command, file):
    store_run(tmp_path / "good")
    (store_run(tmp_path / "bad", day=2) / file).write_text("{")
    done = command("history", tmp_path)
    assert done.text.startswith("1 run, ")
    assert "UNREADABLE" in done.text
    assert f"bad/{file}" in command("history", tmp_path, "--format=json").json["unreadable"][0]["reason"]
    assert command("history", tmp_path / "bad").status == 2


@pytest.mark.parametrize("file", ["ending.json", "pairs/q1-r1/pair.json"])
def test_an_incomplete_run_shows_no_figure(tmp_path, command, file):
    (store_run(tmp_path / "run") / file).unlink()
    text = command("history", tmp_path).text
    assert "INCOMPLETE" in text
    assert "the run was cut short" in text
    assert "50.0%" not in text
    assert "Reduction in tokens: N/A" in command("history", tmp_path, "--format=html").output


def test_old_formats_open_and_the_probe_and_stand_in_are_named(tmp_path, command, monkeypatch):
    for name in ("format-1", "format-2"):
        shutil.copytree(FORMAT_1.with_name(name), tmp_path / ".cbm-savings" / name)
    store_run(tmp_path / ".cbm-savings" / "new", model=None)
    monkeypatch.chdir(tmp_path)
    assert command("history").text.startswith("3 runs")
    assert "PROBE" in command("history", ".").text
    assert "STAND-IN" in command("history", "--format=html").text


def test_without_runs_it_says_so(tmp_path, command):
    assert "holds no run directory" in command("history", tmp_path).error
    assert "is not a directory" in command("history", tmp_path / "none").error
