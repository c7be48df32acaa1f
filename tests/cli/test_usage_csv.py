"""`cbm-savings report usage.csv`."""

import random

import pytest

from pytest_cbm_savings.spec.numbers import Counts
from pytest_cbm_savings.store.usage import HEADER

from support.project import BAR
from support.spreadsheets import FORMS, saved

SHA = "85c5d93cbd049c4bd0679c36fd1ddcae8c37b642"


def row(number, condition, total, **changes):
    cells = [
        f"run{number}",
        condition,
        SHA,
        f"q{number}",
        "full_session",
        total - 100,
        100,
        total,
        3,
        9,
        "a",
        1,
    ]
    return list((dict(zip(HEADER, cells, strict=True)) | changes).values())


ROWS = [
    row(n, side, total)
    for n in range(1, 7)
    for side, total in (("baseline", 10_000 * n), ("graph", 4321 * n))
]


@pytest.fixture
def report(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)

    def run(rows, *options, form="clean"):
        (tmp_path / "usage.csv").write_bytes(saved([HEADER, *rows], form))
        return command("report", "usage.csv", "--format=json", *options)

    return run


def tokens(done):
    return done.json["windows"]["full_session"]["tokens"]


def test_the_plugins_own_csv_gives_the_runs_figures_and_labels(project, command):
    run = project.run("--cbm-agent=probe", "--cbm-orientation=Look.", "--cbm-replicates=2", BAR)
    found = command("report", run.directory / "usage.csv", "--format=json", BAR.replace("cbm-", "")).json
    for key in ("windows", "gates"):
        assert found[key] == run.summary[key]
    # The file does not say how its scores came about.
    unstated = {"without_block": 0, "by_keywords": 0}
    for side in ("graph", "baseline"):
        assert found["quality"][side] == run.summary["quality"][side] | unstated
    assert found["verdict"]["kind"] == run.summary["verdict"]["kind"]
    assert (found["scope"]["probe"], found["scope"]["stand_in"]) == (True, True)


@pytest.mark.parametrize("form", FORMS)
def test_every_spreadsheet_form_gives_the_clean_result(report, form):
    done = report(ROWS, "--gate=min-graph-quality=0.8", "--gate=min-token-reduction=56.79", form=form)
    assert (done.status, done.json["verdict"]["kind"]) == (0, "saves")
    assert (tokens(done)["baseline"], tokens(done)["graph"]) == (210_000, 90_741)
    assert done.json["windows"] == report(ROWS).json["windows"]


def test_gates_bounds_and_the_median_apply(report):
    rows = [*ROWS, row(7, "baseline", 200), row(7, "graph", 10**6)]
    gates = ("--gate=min-graph-quality=0.8", "--gate=min-token-reduction=50")
    assert report(rows, *gates).status == 1
    assert report(rows, *gates, "--aggregation=median").status == 0
    assert report(rows, *gates, "--aggregation=median", "--gate-on=bound").status == 1


def test_rows_without_a_partner_are_listed_and_left_out(report):
    done = report(
        [*ROWS, row(7, "graph", 999), row(1, "graph", 200, window="answering")], "--gate=min-pairs=6"
    )
    assert [(entry["run_id"], entry["reason"]) for entry in done.json["excluded"]] == [
        ("run1", "no partner: line 15 has no baseline row for answering"),
        ("run7", "no partner: line 14 has no baseline row for full_session"),
    ]
    assert (done.status, done.json["windows"]) == (1, report(ROWS).json["windows"])
    assert report([*ROWS, row(1, "graph", 200, window="answering")], "--gate=min-pairs=6").status == 0


def test_missing_counts_leave_what_is_given_usable(report):
    unsplit = {"input_tokens": "N/A", "output_tokens": "#N/A", "tool_calls": "", "quality_score": "n/a"}
    done = report(
        [row(1, "baseline", 900, total_tokens="N/A", quality_score="50%"), row(1, "graph", 300, **unsplit)]
    )
    window, quality = done.json["windows"]["full_session"], done.json["quality"]
    assert (tokens(done)["ratio"], window["tool_calls"]["pairs"], window["with_graph_calls"]["pairs"]) == (
        3,
        0,
        1,
    )
    assert (quality["baseline"]["mean"], quality["graph"]["ungraded"]) == (0.5, 1)


@pytest.mark.parametrize(
    ("extra", "error"),
    [
        (ROWS[0], "duplicate of line 2"),
        (row(7, "graph", 500, total_tokens=501), "total_tokens is 501, but input and output add up to 500"),
        (row(7, "graph", 500, output_tokens="N/A", total_tokens=5), "total_tokens is 5"),
        (row(7, "graph", 500, repo_sha="abcdef0"), "run7 has the commit abcdef0, but line 2 has 85c5d93"),
        (
            row(1, "graph", 500, window="answering", question_id="q2"),
            "run1 has the question q2, but q1 on line 2",
        ),
        (row(1, "graph", 5000, window="answering"), "answering has more input_tokens than full_session"),
        (row(1, "graph", 500, window="answering", quality_score=0), "quality_score differs from line 3"),
        (row(7, "cbm", 500), "condition: 'cbm' is not graph or baseline"),
        (row(7, "graph", 500, window=""), "this row has no window"),
        (row(7, "graph", 500, tool_calls=-1), "tool_calls: '-1' is neither"),
        (row(7, "graph", 500, tool_calls="2.5"), "tool_calls: '2.5' is neither"),
        (row(7, "graph", 500, tool_calls="3.000"), "tool_calls: '3.000' could have a decimal mark"),
        (row(7, "graph", 500, input_tokens="1.23E+11"), "input_tokens: '1.23E+11' may have lost digits"),
        (row(7, "graph", 500, quality_score=80), "quality_score: '80' is not PASS"),
    ],
)
def test_a_contradiction_is_an_error_with_its_line(report, extra, error):
    done = report([*ROWS, extra])
    assert (done.status, done.text) == (2, "")
    assert f"usage.csv:14: {error}" in done.error


def test_an_abbreviated_commit_is_the_same_commit(report):
    assert (
        report([row(1, "baseline", 900, repo_sha=SHA[:7].upper()), row(1, "graph", 300)]).json["scope"]["sha"]
        == SHA
    )


def test_formatted_numbers_are_read_rightly_or_refused():
    chance, read = random.Random(2), 0
    for _ in range(2000):
        group, mark = chance.choice([",.", ".,", " ,", "\u202f,", "'.", ("", "."), ("", ",")])
        decimals = chance.choice([0, 0, 1, 2, 3])
        numbers = [
            chance.choice([1, 1000]) * chance.randrange(10 ** chance.randrange(1, 6)) for _ in range(3)
        ]
        cells = [f"{n:_.{decimals}f}".replace(".", mark).replace("_", group) for n in numbers]
        counts = Counts(cells)
        for number, cell in zip(numbers, cells, strict=True):
            try:
                assert counts.read(cell) == number
                read += 1
            except ValueError:
                assert cell[-4:] in (".000", ",000")
    assert read > 5000
