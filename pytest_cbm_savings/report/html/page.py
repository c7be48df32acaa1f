"""Fills the templates in. The page has no script, and its policy lets it load nothing."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...analysis.gates import Gate
from ...analysis.performance import PerformanceSummary
from ...analysis.summary import Summary
from ...records import Performance, Plan, Run
from ...store.directory import RunDirectory
from ..parts import Section, View, figure, gate_text, label_of
from ..performance import performance_view
from ..ranking import ranking_sentence
from ..view import view_of
from . import limits
from .headline import Headline, headline_of
from .layout import CONDITIONS, Plots, arranged, panel, run_plots
from .mentions import Mentions
from .pair_list import PairList, pair_list
from .pairs import Detail
from .performance_plots import performance_plots
from .questions import questions_of
from .terms import terms_of

_HERE = Path(__file__).parent


def run_page(run: Run[Plan], summary: Summary, homes: Mapping[str, RunDirectory]) -> str:
    """`homes` has the directory of each pair's transcripts, by run id."""
    scope = summary.scope
    questions = {name: questions_of(run, result) for name, result in summary.conditions.items()}
    order = questions[scope.condition].ids
    return page_of(
        _view(summary),
        _subject(scope.repository, scope.sha, scope.created),
        run_plots(run, summary, questions),
        bool(summary.gates),
        # A shard's gates are left to the report on all shards.
        gates=() if scope.shard else summary.gates,
        headline=headline_of(summary),
        pairs=None if scope.from_csv or not run.trials else pair_list(run, order, homes, _pair_markup),
        terms=terms_of(summary),
    )


def performance_page(found: Performance, summary: PerformanceSummary) -> str:
    subject = _subject(found.setup.repository, found.setup.sha, found.setup.created)
    plots = performance_plots(found, summary.performance)
    return page_of(performance_view(summary), subject, plots, bool(summary.gates), gates=summary.gates)


def _view(summary: Summary) -> View:
    """The ranking is no warning, so here it stands with its table, and not among the notices."""
    view = view_of(summary)
    if not summary.ranking:
        return view
    ranking = ranking_sentence(summary)
    sections = [
        Section(CONDITIONS, [ranking, *found.parts]) if found.title == CONDITIONS else found
        for found in view.sections
    ]
    return replace(view, lead=[line for line in view.lead if line != ranking], sections=sections)


def _subject(repository: str | None, sha: str | None, created: str | None) -> str:
    return ", ".join(filter(None, [sha and f"{repository} at {sha[:12]}", created and created[:10]]))


def _pair_markup(detail: Detail) -> str:
    return _ascii(_environment().get_template("pair.html").render(pair=detail, mentions=Mentions()))


def page_of(
    view: View,
    subject: str,
    plots: Plots,
    gated: bool,
    *,
    gates: Sequence[Gate] = (),
    headline: Headline | None = None,
    pairs: PairList | None = None,
    terms: Mapping[str, str] | None = None,
) -> str:
    style = (_HERE / "page.css").read_text("ascii")
    verdict, *notices = map(limits.shortened, view.lead)
    panels = arranged(view.sections, plots, gated)
    text = (
        _environment()
        .get_template("page.html")
        .render(
            title=view.title,
            subject=subject,
            style=Markup(style),
            style_hash=Markup(b64encode(sha256(style.encode()).digest()).decode()),
            verdict=verdict,
            gates=gates,
            failed=[gate for gate in gates if not gate.passed],
            headline=headline,
            notices=notices,
            flags=[label for line in view.lead if (label := label_of(line))],
            leading=[found for found in panels if found.title == CONDITIONS],
            panels=[found for found in panels if found.title != CONDITIONS],
            pairs=pairs,
            mentions=pairs.mentions if pairs else Mentions(),
            terms=terms,
            appendix=list(map(panel, view.appendix)),
        )
    )
    return _ascii(text)


def _ascii(text: str) -> str:
    """So that the page is the same through a pipe of any encoding."""
    return text if text.isascii() else text.encode("ascii", "xmlcharrefreplace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Optimising takes longer than it saves.
        optimized=False,
    )
    environment.globals |= {"open_rows": limits.OPEN_ROWS, "rows_on_paper": limits.ROWS_ON_PAPER}
    environment.filters |= {
        "figure": figure,
        "gate_text": gate_text,
        "label_of": label_of,
        "kind": lambda part: type(part).__name__,
        "anchor": lambda title: re.sub(r"\W+", "-", title.lower()),
    }
    return environment
