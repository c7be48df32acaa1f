"""report.html in a real browser."""

import json
import shutil
from dataclasses import replace

import pytest

from pytest_cbm_savings.records import Exclusion, Grade, Question, Quotation, Split, Subset
from pytest_cbm_savings.store.directory import RunDirectory
from pytest_cbm_savings.store.gradings import Gradings

from support.browser import Chromium
from support.pages import FORMAT_2, page_of
from support.records import run_of, side

MARKUP = (
    "</pre></title></svg>\"'><script>document.title = 'taken'</script><img src=picture.png>"
    "<style>* { display: none }</style><a href=elsewhere.html>{{ 7 * 7 }} &amp; é 漢"
)
HOSTILE = f"{MARKUP} \x00\x1b\u202e\ud800 {'w' * 200}"
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
# The least WCAG contrast of any text, and then of any mark, with what lies behind it.
CONTRASTS = """{
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = colour => [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
        const share = channels(colour)[at] / 255;
        return sum + weight * (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4);
    }, 0.05);
    const behind = node => {
        const colour = getComputedStyle(node).backgroundColor;
        return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
    };
    const least = nodes => Math.min(...nodes.map(node => {
        const style = getComputedStyle(node);
        const ratio = light(node.tagName == 'text' ? style.fill : style.color) / light(behind(node));
        return Math.max(ratio, 1 / ratio);
    }));
    const all = selector => [...document.body.querySelectorAll(selector)];
    const speaks = node => [...node.childNodes].some(child => child.nodeType == 3 && child.data.trim());
    [least(all('*').filter(speaks)), least(all('rect, path, .bar')), light(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (executable := shutil.which("chromium")):
        pytest.skip("put chromium on PATH to test report.html in a browser")
    started = Chromium(executable, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """With every kind of section, and hostile text wherever a user, a server or a model has a say."""
    directory = RunDirectory(tmp_path_factory.mktemp("run"))
    run = Gradings(RunDirectory(FORMAT_2)).read()
    trial = run.trials[1]
    pair = trial.pair("graph")
    evidence = {"evidence": (Quotation(MARKUP, 1, HOSTILE, False),), "unconfirmed": (HOSTILE,)}
    passes = [
        replace(attempt, marks={c: replace(m, reason=HOSTILE, **evidence) for c, m in attempt.marks.items()})
        for attempt in pair.judgement.passes
    ]
    hostile = {"answer": HOSTILE, "split": Split((10, 99), 20, {HOSTILE: 89}, 0, 0)}
    sessions = {
        "graph": replace(side(10**9), grade=Grade("FAIL", HOSTILE), **hostile),
        "baseline": replace(pair.baseline, **hostile),
    }
    trial = replace(trial, sessions=sessions, judgements={"graph": replace(pair.judgement, passes=passes)})
    directory.pair_path(pair.run_id).mkdir(parents=True)
    call = {"event": "tool_call", "name": HOSTILE, "arguments": {HOSTILE: 1}}
    directory.write_line(pair.run_id, "graph", json.dumps(call) + "\n")
    *others, lost = run_of(*[(side(100 * n), side(90)) for n in range(1, 40)]).trials
    others[0] = replace(others[0], question_id=MARKUP)
    run = run_of(
        *(trial, *others, replace(lost, exclusions=(Exclusion("API failure", HOSTILE),))),
        gates={"min-pairs": 1, "min-graph-quality": 1},
        questions=(Question(HOSTILE, id=pair.question_id, dimension="definition", answer=HOSTILE),),
        repository=replace(run.manifest.repository, name=HOSTILE),
        judge=run.manifest.judge,
        subset=Subset(paths=(HOSTILE,)),
        command=("pytest", MARKUP),
    )
    (path := directory.path / "report.html").write_text(page_of(run, directory.path), "ascii")
    return path


def test_hostile_text_stays_text_and_nothing_is_requested(browser, page):
    browser.open(page)
    browser.evaluate(OPEN_ALL)
    foreign = "script, img, body style, [src], [href]:not([href^='#'])"
    assert browser.evaluate(f"document.querySelectorAll({foreign!r}).length") == 0
    for place in ("title", ".notices", ".question", ".side pre", ".opinion", "ol", "table td", ".row span"):
        texts = browser.evaluate(f"[...document.querySelectorAll({place!r})].map(node => node.textContent)")
        assert any(MARKUP in text for text in texts), place
    assert not set("\x00\x1b\u202e") & set(browser.evaluate("document.querySelector('.sides').textContent"))
    assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") == []


def test_the_policy_would_stop_markup_that_got_through(browser, page):
    broken = page.with_name("broken.html")
    broken.write_text(page.read_text().replace("<main>", f"<main>{MARKUP}"))
    browser.open(broken)
    assert browser.evaluate("document.title") != "taken"
    assert browser.evaluate("document.body.offsetHeight") > 0
    assert [failure["blockedReason"] for failure in browser.seen("Network.loadingFailed")][:1] == ["csp"]


@pytest.mark.parametrize(("width", "side_by_side"), [(360, False), (820, True), (1400, True)])
def test_nothing_overflows_and_the_notices_stay_in_sight(browser, page, width, side_by_side):
    browser.open(page, width)
    browser.evaluate(f"{OPEN_ALL}; scrollTo(0, 5000)")

    def boxes(selector):
        nodes = f"[...document.querySelectorAll({selector!r})]"
        return browser.evaluate(f"{nodes}.map(node => node.getBoundingClientRect().toJSON())")

    assert browser.evaluate("document.documentElement.scrollWidth") == width
    assert all(0 <= box["left"] < box["right"] <= width for box in boxes("text, rect, .row span"))
    assert {0 <= box["top"] < 150 for box in boxes(".banner .flag")} == {True}
    baseline, graph = boxes(".side")[:2]
    assert (baseline["top"] == graph["top"]) == side_by_side
    # The marks, the grid and the labels are three drawings, which must share one scale.
    scales = boxes(".long .behind, .long .row svg, .long .axis svg")
    assert len({(round(box["left"]), round(box["right"])) for box in scales}) == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_and_marks_are_legible(browser, page, scheme):
    browser.open(page, scheme=scheme)
    text, marks, background = browser.evaluate(CONTRASTS)
    assert text >= 4.5
    assert marks >= 3
    assert (background > 0.5) == (scheme == "light")


def test_every_link_has_its_section(browser, page):
    browser.open(page)
    links = browser.evaluate("[...document.querySelectorAll('nav a')].map(link => link.hash.slice(1))")
    assert links == browser.evaluate("[...document.querySelectorAll('section')].map(section => section.id)")
    assert len(set(links)) == len(links) > 10
