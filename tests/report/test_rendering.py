from dataclasses import replace

from pytest_cbm_savings.analysis.gates import Gate
from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.records import Exclusion, Subset
from pytest_cbm_savings.report import markdown, terminal
from pytest_cbm_savings.report.parts import gate_text
from pytest_cbm_savings.report.view import view_of

from support.records import run_of, side

HOSTILE = "\x1b[2J<img src=x>\n# [link](https://example.invalid) | `code` @someone " + "x" * 300


def crowded():
    pairs = run_of(*[(side(10**9, "ungraded", 10**4), side(10**10, "PARTIAL", n)) for n in range(40)]).trials
    pairs = [replace(pair, question_id=pair.question_id.rjust(60, "q")) for pair in pairs]
    pairs[-1] = replace(pairs[-1], exclusions=(Exclusion("API failure", HOSTILE, "graph"),))
    return view_of(summarise(run_of(*pairs, subset=Subset(paths=(HOSTILE,)))))


def test_the_terminal_summary_fits_100_columns_and_holds_no_escapes():
    lines = terminal.render(crowded(), "/long" * 40)
    assert max(map(len, lines)) <= 100
    assert all(line.isprintable() for line in lines)
    assert "  And 14 more, which --format=json has." in lines
    titles = [
        "Quality",
        "Savings: full_session",
        "Adoption",
        "Exclusions",
        "Scope of the claim",
    ]
    assert [lines[at + 1] for at, line in enumerate(lines) if not line and lines[at + 1][0] != " "] == [
        *titles,
        "Run directory",
    ]


def test_markdown_lists_every_pair_and_keeps_text_as_text():
    text = markdown.render(crowded())
    assert text.count("ungraded / PARTIAL") == 39
    assert r"\<img src=x\> \# \[link\](https\://example.invalid) \| \`code\` \@someone" in text


def test_a_near_miss_is_not_rounded_onto_its_threshold():
    gate = Gate("min-token-reduction", 20, 19.99996, False, "it is below the threshold", 19.99996)
    assert "measured 19.99996% fewer;" in gate_text(gate)
