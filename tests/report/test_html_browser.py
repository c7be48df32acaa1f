"""report.html in real browsers."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from pytest_cbm_savings.records import Exclusion, Grade, Question, Quotation, Split, Subset, Usage
from pytest_cbm_savings.report.html import limits
from pytest_cbm_savings.store.directory import RunDirectory
from pytest_cbm_savings.store.gradings import Gradings

from support.browser import Chromium, Firefox
from support.pages import FORMAT_2, page_of
from support.project import wait_until
from support.real_clients import MODELS, User
from support.records import run_of, side

MARKUP = (
    "</pre></title></svg>\"'><script>document.title = 'taken'</script><img src=picture.png>"
    "<style>* { display: none }</style><a href=elsewhere.html>{{ 7 * 7 }} &amp; é 漢"
)
HOSTILE = f"{MARKUP} \x00\x1b\u202e\ud800 {'w' * 200}"
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
CLIENTS = os.environ.get("CBM_CLIENTS")
# The numbers in tables and plots that run over more than one line.
BROKEN_NUMBERS = """[...document.querySelectorAll('td:not(.text, :first-child), .cells span')]
    .flatMap(cell => [...cell.childNodes].filter(node => node.nodeType == 3))
    .flatMap(node => [...node.data.matchAll(/[-+$]?[\\d,.]+%?/g)].filter(number => {
        const range = new Range();
        range.setStart(node, number.index);
        range.setEnd(node, number.index + number[0].length);
        return [...range.getClientRects()].filter(box => box.width).length > 1;
    }).map(number => number[0]))"""
# The least WCAG contrast of any text, and then of any mark, with what lies behind it.
CONTRASTS = """{
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = colour => [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
        const share = channels(colour)[at] / 255;
        return sum + weight * (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4);
    }, 0.05);
    const behind = node => {
        const colour = getComputedStyle(node).backgroundColor;
        return channels(colour)[3] < 1 ? behind(node.parentElement) : colour;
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


def started(kind, tmp_path_factory):
    if not (executable := next(filter(None, map(shutil.which, kind.PROGRAMS)), None)):
        pytest.skip(f"put {kind.PROGRAMS[-1]} on PATH to test report.html in it")
    return closing(kind(executable, tmp_path_factory.mktemp("profile")))


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with started(Chromium, tmp_path_factory) as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with started(Firefox, tmp_path_factory) as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


def boxes(browser, selector):
    """Of the elements that take up room."""
    nodes = f"[...document.querySelectorAll({selector!r})]"
    found = browser.evaluate(f"{nodes}.map(node => node.getBoundingClientRect().toJSON())")
    return [box for box in found if box["width"]]


def saved(run, directory):
    (path := directory / "report.html").write_text(page_of(run, directory), "ascii")
    return path


def priced(tokens, verdict="PASS"):
    usage = Usage(total_tokens=tokens, tool_calls=1, cost_usd=tokens / 10**5)
    return side(tokens, verdict, full_session=usage)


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
    result = call | {"event": "tool_result", "text": HOSTILE, "is_error": True}
    directory.write_line(pair.run_id, "graph", json.dumps(result) + "\n")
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
    return saved(run, directory.path)


def test_hostile_text_stays_text(browser, page):
    browser.open(page)
    foreign = "script, img, body style, [src], [href]:not([href^='#'])"
    assert browser.evaluate(f"document.querySelectorAll({foreign!r}).length") == 0
    for place in (
        "title",
        ".notices",
        ".question",
        ".side pre",
        ".opinion",
        "ol b",
        "ol pre",
        "td",
        ".label",
    ):
        texts = browser.evaluate(f"[...document.querySelectorAll({place!r})].map(node => node.textContent)")
        assert any(MARKUP in text for text in texts), place
    evidence = browser.evaluate("document.querySelector('#pairs').textContent.toWellFormed()")
    assert not set("\x00\x1b\u202e") & set(evidence)


def test_nothing_is_requested(chromium, page):
    chromium.open(page)
    chromium.evaluate(OPEN_ALL)
    assert [sent["request"]["url"] for sent in chromium.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert chromium.seen("Log.entryAdded") == []


def test_the_policy_would_stop_markup_that_got_through(browser, page):
    broken = page.with_name("broken.html")
    broken.write_text(page.read_text().replace("<main>", f"<main>{MARKUP}"))
    browser.open(broken)
    assert browser.evaluate("document.title") != "taken"
    assert browser.evaluate("document.body.offsetHeight") > 0


@pytest.mark.parametrize(("width", "side_by_side"), [(360, False), (820, True), (1400, True)])
def test_nothing_overflows_and_the_notices_stay_in_sight(browser, page, width, side_by_side):
    browser.open(page, width)
    browser.evaluate(f"{OPEN_ALL}; scrollTo(0, 5000)")
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert all(
        0 <= box["left"] < box["right"] <= width for box in boxes(browser, "text, rect, .row span, td")
    )
    assert {0 <= box["top"] < 150 for box in boxes(browser, ".banner .flag")} == {True}
    baseline, graph = boxes(browser, ".side")[:2]
    assert (baseline["top"] == graph["top"]) == side_by_side
    # The marks, the grid and the labels are three drawings, which must share one scale.
    scales = boxes(browser, ".long .behind, .long .row svg, .long .axis svg")
    assert len({(round(box["left"]), round(box["right"])) for box in scales}) == 1
    assert browser.evaluate(BROKEN_NUMBERS) == []


@pytest.mark.parametrize("failing", [1, 2, 4])
def test_a_phones_first_screen_has_the_verdict_the_failed_gates_and_the_figures(browser, tmp_path, failing):
    gates = {"min-pairs": 99, "min-graph-quality": 0.99, "min-token-reduction": 90, "max-quality-drop": 0}
    pairs = [
        (priced(90_000 + 999 * n), priced(50_000 + 7_000 * n, "PASS" if n else "FAIL")) for n in range(9)
    ]
    browser.open(saved(run_of(*pairs, gates=dict(list(gates.items())[:failing])), tmp_path), 360, 640)
    shown = browser.evaluate("document.querySelector('.failed-gates').innerText")
    assert [name in shown for name in gates] == [place < failing for place in range(4)]
    found = boxes(browser, ".verdict, .failed-gates, .set-up, .key-figures div")
    assert len(found) == 6
    assert max(box["bottom"] for box in found) <= 640


def test_a_link_opens_its_pair_inside_a_folded_group_and_no_other(browser, tmp_path):
    browser.open(saved(run_of(*[(side(20), side(10))] * 103), tmp_path), 360, 640)
    browser.evaluate("""document.querySelector('.label a[href="#pair-q101-r1"]').click()""")
    wait_until(lambda: browser.evaluate("document.querySelectorAll('.pair[open]').length"), 10)
    names = "[...document.querySelectorAll('.group[open] .name')]"
    drawn = browser.evaluate(f"{names}.map(name => getComputedStyle(name, '::before').content)")
    assert drawn == ['"+"', '"\N{MINUS SIGN}"', '"+"']
    (banner,), (name,) = boxes(browser, ".banner"), boxes(browser, ".pair[open] .name")
    assert banner["bottom"] <= name["top"] < 320


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="put pdftotext on PATH to test printing")
def test_on_paper_the_evidence_is_there_and_every_sheet_of_a_plot_has_its_axis(browser, tmp_path):
    first, *others = run_of(*[(side(900), side(800 - n)) for n in range(45)]).trials
    answered = replace(first.sessions["graph"], answer="Folded-away words")
    run = run_of(replace(first, sessions=first.sessions | {"graph": answered}), *others)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MOST_DETAIL_BYTES", 3_000)
        patch.setattr(limits, "PAIRS_IN_GROUP", 1)
        browser.open(saved(run, tmp_path))
    browser.print(tmp_path / "report.pdf")
    sheets = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True).split(
        "\f"
    )
    assert any("Folded-away words" in sheet for sheet in sheets)
    rows = [re.findall(r"900 / \d+ +-\d+ \(|tokens in full_session", sheet) for sheet in sheets]
    plotted = [found for found in rows if any(text.startswith("900") for text in found)]
    assert sum(text.startswith("900") for found in plotted for text in found) == 45
    assert len(plotted) > 1
    assert "900 / " in next(sheet for sheet in sheets if "Tokens by question" in sheet)
    assert all(found[-1] == "tokens in full_session" for found in plotted)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_and_marks_are_legible(chromium, page, scheme):
    chromium.open(page, scheme=scheme)
    text, marks, background = chromium.evaluate(CONTRASTS)
    assert text >= 4.5
    assert marks >= 3
    assert (background > 0.5) == (scheme == "light")


def test_every_link_has_its_place(chromium, page):
    chromium.open(page)
    links = chromium.evaluate("[...document.querySelectorAll('nav a')].map(link => link.hash.slice(1))")
    assert links == chromium.evaluate("[...document.querySelectorAll('section')].map(section => section.id)")
    assert len(set(links)) == len(links) > 10
    targets = "[...document.links].map(link => link.getAttribute('href').slice(1))"
    assert chromium.evaluate(f"{targets}.filter(id => !document.getElementById(id))") == []


@pytest.mark.skipif(not CLIENTS, reason="set CBM_CLIENTS to the directory of the real clients")
@pytest.mark.parametrize("client", MODELS)
def test_a_real_clients_calls_show_with_their_results(chromium, project, model, monkeypatch, client):
    user = User(client, MODELS[client], project.outside / "home", model.url)
    user.move_in(monkeypatch, CLIENTS)
    model.script = user.script(baseline=[user.grep("add_tax"), user.read("shop/missing.py")])
    project.ask(1)
    chromium.open(project.run(f"--cbm-agent={client}:{user.model}").directory / "report.html", 360)
    chromium.evaluate(OPEN_ALL)
    baseline, graph = chromium.evaluate("[...document.querySelectorAll('ol')].map(calls => calls.innerText)")
    assert re.search(r"trace_path.* → \d+ characters\n.*quote", graph, re.DOTALL)
    # To Codex, a script has succeeded even if a command in it has not.
    failure = "missing.py: No such file" if client == "codex" else "failed .*shop/missing.py"
    assert re.search(failure, baseline)
    assert chromium.evaluate("document.documentElement.scrollWidth") == 360
