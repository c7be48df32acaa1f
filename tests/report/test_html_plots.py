"""The plots of report.html are honest: a mark is where its axis says, and N/A has none."""

import re
from dataclasses import replace
from itertools import product

import pytest

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import Split
from pytest_cbm_savings.report.html import savings_plots
from pytest_cbm_savings.report.html.axes import fitting, linear
from pytest_cbm_savings.report.html.charts import Dot, Row, Stroke, curve
from pytest_cbm_savings.report.html.questions import by_question, questions_of

from support.pages import page_of, plot, words
from support.records import run_of, side


def test_every_value_lies_on_its_axis_among_a_few_round_ticks():
    values = [0, 0.003, 0.1, 0.3, 1, 7, 30, 999, 1000, 31_623, 2e7, 1e12]
    for low, high in product(values, values):
        for axis, ends in ((fitting("", [low, high]), (low, high)), (linear("", [-low, high]), (-low, high))):
            assert all(0 <= axis.at(value) <= 100 for value in ends)
            assert 2 <= len({label for _, label in axis.labels}) == len(axis.ticks) <= 7
            assert axis.log == ("log scale" in axis.title) == (0 not in axis.ticks)


@pytest.mark.parametrize(
    ("counts", "ticks", "places", "title"),
    [
        ((800, 200), ["0", "200", "400", "600", "800"], [100, 25], "tokens in full_session"),
        ((10**6, 10**3), ["1k", "3k", "10k", "30k", "100k", "300k", "1M"], [100, 0], "on a log scale"),
        ((10**6, 0), ["0", "200k", "400k", "600k", "800k", "1M"], [100, 0], "tokens in full_session"),
    ],
)
def test_a_questions_marks_are_where_the_axis_says(counts, ticks, places, title):
    found = plot(page_of(run_of(tuple(map(side, counts)))), "Tokens by question").partition("</figcaption>")[
        2
    ]
    marks = re.findall(r'<rect class="(\w+)" x="([\d.]+)%"', found)
    assert [(name, float(x)) for name, x in marks] == list(zip(["baseline", "graph"], places, strict=True))
    assert re.findall("<text[^>]*>(.*?)<", found) == ticks
    assert f"{title}</p>" in found


def test_replicates_are_added_up_only_where_both_sides_have_a_count():
    counts = [(100, 10), (300, 30), (9_000, None), (None, 5)]
    *replicates, other = run_of(*[(side(a), side(b, "PARTIAL")) for a, b in counts]).trials
    run = run_of(*(replace(trial, question_id="q0") for trial in replicates), other)
    chart = by_question(questions_of(run, summarise(run)), "", replicates=3)
    assert [(row.text, *row.cells, row.remark, len(row.dots)) for row in chart.rows] == [
        ("400 / 40", "-360 (-90%)", "1.00 / 0.50 (-0.50)", "", 2),
        ("N/A", "N/A", "1.00 / 0.50 (-0.50)", "1 of 3 pairs", 0),
    ]


def test_an_ungraded_answer_is_not_drawn_as_a_fail():
    pairs = run_of((side(100, "FAIL"), side(50, "PARTIAL")), (side(70), side(20, "ungraded"))).primary_pairs
    (chart,) = savings_plots.quality_against_tokens(pairs)
    assert {(dot.style.split()[0], dot.x, dot.y) for dot in chart.dots} == {
        ("baseline", 100, 100),
        ("graph", 50, 50),
    }


def test_without_counts_or_scores_each_plot_says_so_in_words():
    page = page_of(run_of((side(None, "ungraded", None), side(None, "ungraded", None))))
    assert "<svg" not in page
    for title in ("Tokens by question", "Quality against tokens", "Change in tokens", "in quality"):
        assert f"{title}: N/A" in words(page)


def test_an_interval_is_drawn_from_the_summary_and_marked_where_it_leaves_the_axis():
    summary = summarise(run_of((side(100), side(50))))

    def drawn(interval):
        window = summary.windows["full_session"]
        window = replace(window, tokens=replace(window.tokens, reduction_interval=interval))
        chart = next(savings_plots.intervals(replace(summary, windows={"full_session": window}), {}))
        return chart, chart.rows[0]

    assert drawn(None)[1] == Row("all questions", "50.0% fewer, no interval", [Dot("estimate", 0)])
    chart, row = drawn((-50, 100))
    assert (row.text, row.strokes) == (
        "50.0% fewer (100% fewer to 50.0% more)",
        [Stroke("interval", 0, 100)],
    )
    assert (chart.zero, row.dots) == (66.67, [Dot("estimate", 33.33)])
    chart, row = drawn((-90_000, 99))
    assert (chart.x.ticks[-1], row.dots[-1], chart.legend[-1][0]) == (
        300,
        Dot("beyond right", 100),
        "beyond right",
    )
    assert "to 90,000% more" in row.text


def test_the_median_context_does_not_follow_one_runaway_session():
    def grown(*context):
        return replace(side(sum(context)), split=Split(context, sum(context), {}, 0, 0))

    baselines = [grown(10), grown(20, 40), grown(30, 60, 80, 90, 100)]
    pairs = run_of(*[(baseline, grown(10)) for baseline in baselines], (grown(999), side(1))).primary_pairs
    (chart,) = savings_plots.context_growth(pairs)
    assert chart.dots == [Dot("baseline", 20, 80), Dot("baseline", 40, 50), Dot("graph", 20, 90)]
    assert ("baseline faint", "M20 70 20 70 40 40 60 20 80 10 100 0") in chart.curves


def test_a_long_curve_is_thinned_but_keeps_its_spikes():
    points = [(n, {7_777: 100, 33_333: 0}.get(n, 50)) for n in range(100_001)]
    path = curve("graph", linear("", [100_000]), linear("", [100]), points).path
    assert len(path.split()) < 1_000
    assert " 7.78 0 " in path
    assert " 33.33 100 " in path
    assert path.endswith(" 100 50")
