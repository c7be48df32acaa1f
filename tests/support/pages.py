"""report.html, made from records and read without a browser."""

import html
import re
from pathlib import Path

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.report.html.page import run_page
from pytest_cbm_savings.store.directory import RunDirectory

FORMAT_2 = Path(__file__).parents[1] / "store" / "format-2"


def page_of(run, directory=FORMAT_2):
    return run_page(run, summarise(run), {trial.run_id: RunDirectory(directory) for trial in run.trials})


def words(page):
    """What a reader sees, with one space between words."""
    body = re.sub("</?(?:a|b|code)\\b[^>]*>", "", page.rpartition("</head>")[2])
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def plot(page, title):
    (found,) = (figure for figure in page.split("<figure")[1:] if f"<h3>{title}</h3>" in figure)
    return found.partition(">")[2].partition("</figure>")[0]


def first_screen(page):
    return words(page.partition("<header>")[2].partition('<div id="notices"')[0])


def links(markup):
    """The text of each link to a pair, with that pair's run id."""
    return [(text, run_id) for run_id, text in re.findall('<a href="#pair-([^"]*)">(.*?)</a>', markup)]


def sides(page, question=None):
    """The words of each pair's baseline, and then of its graph. With a `question`, of its first pair."""
    if question:
        page = page.partition(f'id="pair-{question}-r1')[2].partition('<details class="pair">')[0]
    return [words(side) for side in re.findall(r'<div class="side \w+">(.*?</ol>.*?</p>)', page, re.DOTALL)]
