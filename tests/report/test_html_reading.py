"""A reader of report.html finds the verdict first, and gets from any question to its evidence."""

import json
import re
from dataclasses import replace

import pytest

from pytest_cbm_savings.records import Exclusion, Question, Usage
from pytest_cbm_savings.report.html.mentions import Mentions
from pytest_cbm_savings.store.directory import RunDirectory

from support.pages import first_screen, links, page_of, plot, sides, words
from support.records import run_of, side

BUSY = (Exclusion("API failure", "busy"),)


def names_of_pairs(page):
    return re.findall('<span class="name">([^< ]*)', page)


def test_the_first_screen_has_three_figures_with_intervals_and_only_the_gates_that_failed():
    def priced(tokens, cost, verdict):
        return side(tokens, verdict, full_session=Usage(total_tokens=tokens, tool_calls=1, cost_usd=cost))

    pairs = [(priced(100, 2, "PASS"), priced(230 + 10 * n, 1.3 + n / 10, "PARTIAL")) for n in range(5)]
    shown = first_screen(page_of(run_of(*pairs, gates={"min-pairs": 5, "min-graph-quality": 0.8})))
    assert re.findall(r"FAILED ([\w-]+)", shown) == ["min-graph-quality"]
    for pattern in (
        r"Tokens 150% more 95% interval: 1[0-4]\d% to 1[5-9]\d% more baseline 500, graph 1,250",
        r"Cost 25.0% lower 95% interval: 1?\d.\d% to [34]\d.\d% lower baseline \$10.00, graph \$7.5000",
        r"Quality -0.50 95% interval: -\S+ to \S+ mean score: baseline 1.00, graph 0.50",
        r"Model: .+ Profile: method",
    ):
        assert re.search(pattern, shown), shown


def test_a_figure_says_if_it_has_no_interval_or_covers_fewer_pairs():
    shown = first_screen(page_of(run_of((side(100), side(50)), (side(100), side(None, "ungraded")))))
    assert "50.0% fewer An interval needs 5 questions baseline 100, graph 50, over only 1 pair" in shown
    assert "Cost N/A" in shown
    assert "the difference is of the 1 pair with both grades" in shown


def test_questions_and_pairs_come_worst_first_and_a_lost_one_stays():
    graphs = [side(90), side(300), side(10, "FAIL"), side(5), side(5)]
    *counted, lost, never_run = run_of(*[(side(100), graph) for graph in graphs]).trials
    run = run_of(*counted, replace(lost, exclusions=BUSY), never_run)
    page = page_of(replace(run, trials=run.trials[:-1]))
    assert names_of_pairs(page) == ["q2-r1", "q1-r1", "q0-r1", "q3-r1"]
    rows = re.findall('<div class="row">(.*?)</div>', plot(page, "Tokens by question"), re.DOTALL)
    assert list(map(words, rows)) == [
        "q2 100 / 10 -90 (-90%) 1.00 / 0.00 (-1.00)",
        "q1 100 / 300 +200 (+200%) 1.00 / 1.00",
        "q0 100 / 90 -10 (-10%) 1.00 / 1.00",
        "q3 excluded: API failure N/A",
        "q4 not run N/A",
    ]
    assert links("".join(rows)) == [(f"q{n}", f"q{n}-r1") for n in (2, 1, 0, 3)]


def test_every_mention_outside_the_pairs_links_to_the_attempt_that_it_means():
    first, *others = run_of((side(100), side(9_000)), *[(side(100), side(50 + n)) for n in range(6)]).trials
    again = replace(first, run_id="q0-r1-a2", attempt=2)
    page = page_of(run_of(replace(first, exclusions=BUSY), again, *others))
    before_pairs = page.partition("</head>")[2].partition('<section id="pairs">')[0]
    assert {("q0", "q0-r1-a2"), ("q0-r1", "q0-r1")} <= set(links(before_pairs))
    assert re.findall(r"\bq\d\S*", words(re.sub("<a .*?</a>", "", before_pairs))) == []
    assert "This is attempt 2" in words(page)


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("See where 7 of 7.5 tokens went, in src/a-1 and a-1.py and a-12.", []),
        ("Without the question where, it is 7.", ["where"]),
        ("where: the source has changed.", ["where"]),
        ("These expect it: where, 7, a-1 and 2 more.", ["where", "7", "a-1"]),
        ("Pairs in all: 7.", []),
        ("Flagged a-1 r2 (graph), and a-1.", ["a-1 r2", "a-1"]),
    ],
)
def test_an_id_that_is_also_a_word_or_a_number_links_only_as_an_id(text, linked):
    mentions = Mentions(dict.fromkeys(["where", "7", "a-1", "a-1 r2"], "pair-x"))
    assert [name for name, _ in links(mentions.prose(text))] == linked
    assert words(mentions.prose(text)) == text


def test_backticks_become_code_except_in_an_answer():
    answered = replace(side(9), answer="It is `total`.")
    page = page_of(run_of((side(9), answered), questions=(Question("Who calls `<b>`, or `?", id="q0"),)))
    assert "Who calls <code>&lt;b&gt;</code>, or `?" in page
    assert re.findall("`[^` ]+`", words(page)) == ["`total`"]


def test_groups_count_their_troubles_and_equal_questions_sort_by_number():
    *trials, lost = run_of(*[(side(20), side(10, "FAIL" if n == 150 else "PASS")) for n in range(203)]).trials
    page = page_of(run_of(*sorted(trials, key=lambda trial: trial.run_id), replace(lost, exclusions=BUSY)))
    assert names_of_pairs(page) == [f"q{n}-r1" for n in (150, *range(150), *range(151, 203))]
    assert [words(title) for title in re.findall('group"><summary>(.*?)</summary>', page)] == [
        "Pairs 1 to 100 1 graph FAIL",
        "Pairs 101 to 200: every answer passed",
        "Pairs 201 to 203 1 EXCLUDED",
    ]


def test_a_call_shows_its_results_start_its_size_and_its_failure(tmp_path):
    results = {"long": ("x" * 2_000, False), "tall": ("y\n" * 20, False), "broken": ("No such file", True)}
    events = [{"event": "tool_call", "name": name, "arguments": {}} for name in (*results, "silent")]
    events += [
        {"event": "tool_result", "name": name, "arguments": {}, "text": text, "is_error": is_error}
        for name, (text, is_error) in results.items()
    ]
    (path := RunDirectory(tmp_path).transcript_path("q0-r1", "graph")).parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    page = page_of(run_of((side(9), side(9, calls=4))), tmp_path)
    assert [words(call) for call in re.findall("<li><b>.*?</li>", page, re.DOTALL)] == [
        f"long {{}} → 2,000 characters {'x' * 500} [and 1,500 more characters]",
        f"tall {{}} → 40 characters {'y ' * 12}[and 16 more characters]",
        "broken failed {} → 12 characters No such file",
        "silent {} → result not recorded",
    ]


def test_several_conditions_lead_with_their_table_and_each_has_its_answers_and_plots():
    tokens = {"lean": 50, "flag": 70, "baseline": 100}
    trial = {name: replace(side(count), answer=f"From {name}.") for name, count in tokens.items()}
    page = page_of(run_of(trial, trial))
    assert re.search("The condition lean against.* Conditions .*cannot rank.* flag 140", first_screen(page))
    assert re.findall(r"From (\w+)\.", " ".join(sides(page))) == ["baseline", "lean", "flag"] * 2
    assert 'class="side flag"' not in page
    assert "q0 100 / 70" in words(plot(page, "Tokens by question, for flag"))
    titles = re.findall("<h2>(.*?)</h2>", page)
    assert titles[:3] == ["Conditions", "Questions, worst first", "Quality"]
    assert len(set(titles)) == len(titles)


def test_results_are_plotted_by_difficulty():
    questions = tuple(
        Question("?", id=f"q{n}", difficulty=name) for n, name in enumerate(["look-up", "navigation"])
    )
    page = page_of(run_of((side(100), side(150)), (side(100), side(25)), questions=questions))
    shown = words(plot(page, "Change in tokens, by difficulty"))
    assert "look-up 50.0% more, no interval navigation 75.0% fewer, no interval" in shown
