"""Fills the templates in. The page has no script, and its policy lets it load nothing."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...analysis.performance import PerformanceSummary
from ...analysis.summary import Summary
from ...records import Performance, Plan, Run
from ...store.directory import RunDirectory
from ..parts import View, figure
from ..performance import performance_view
from ..view import view_of
from . import limits
from .layout import Plots, arranged, panel, run_plots
from .pairs import detail_of
from .performance_plots import performance_plots

_HERE = Path(__file__).parent
# The capitals with which a notice or a gate's line begins.
_LABEL = re.compile(r"[A-Z][A-Z' -]{3,}(?=[:.] )|(?:PASS|FAIL)ED(?= )")


def run_page(run: Run[Plan], summary: Summary, homes: Mapping[str, RunDirectory]) -> str:
    """`homes` has the directory of each pair's transcripts, by run id."""
    scope = summary.scope
    details = [] if scope.from_csv else list(_details(run, homes))
    notes = [
        "Figures are tokens in full_session. Open a pair for its answers, grading evidence and tool calls.",
        *limits.only_first(len(details), len(run.trials), "pairs"),
        f"Texts are shortened past {limits.LONGEST_TEXT:,} characters, and arguments and quotations past "
        f"{limits.LONGEST_LINE}. The run directory has everything.",
    ]
    subject = _subject(scope.repository, scope.sha, scope.created)
    return _page(view_of(summary), subject, run_plots(run, summary), bool(summary.gates), details, notes)


def performance_page(found: Performance, summary: PerformanceSummary) -> str:
    subject = _subject(found.setup.repository, found.setup.sha, found.setup.created)
    plots = performance_plots(found, summary.performance)
    return _page(performance_view(summary), subject, plots, bool(summary.gates))


def _subject(repository: str | None, sha: str | None, created: str | None) -> str:
    return ", ".join(filter(None, [sha and f"{repository} at {sha[:12]}", created and created[:10]]))


def _details(run: Run[Plan], homes: Mapping[str, RunDirectory]) -> Iterator[tuple[str, Markup]]:
    """Each with its run id."""
    questions = {question.id: question for question in run.plan.questions}
    template, room = _environment().get_template("pair.html"), limits.MOST_DETAIL_BYTES
    for trial in run.trials[: limits.MOST_ROWS]:
        detail = detail_of(trial, run.plan.names, questions.get(trial.question_id), homes[trial.run_id])
        text = _ascii(template.render(pair=detail))
        if (room := room - len(text)) < 0:
            return
        yield trial.run_id, Markup(text)


def _page(
    view: View,
    subject: str,
    plots: Plots,
    gated: bool,
    details: Sequence[tuple[str, Markup]] = (),
    notes: Sequence[str] = (),
) -> str:
    style = (_HERE / "page.css").read_text("ascii")
    verdict, *notices = map(limits.shortened, view.lead)
    panels, appendix = arranged(view.sections, plots, gated), list(map(panel, view.appendix))
    text = (
        _environment()
        .get_template("page.html")
        .render(
            title=view.title,
            subject=subject,
            style=Markup(style),
            style_hash=Markup(b64encode(sha256(style.encode()).digest()).decode()),
            verdict=verdict,
            notices=notices,
            flags=[label for line in view.lead if (label := _labelled(line)[0])],
            contents=[*(p.title for p in panels), *["Pairs"] * bool(details), *(p.title for p in appendix)],
            panels=panels,
            details=details,
            notes=notes,
            appendix=appendix,
        )
    )
    return _ascii(text)


def _ascii(text: str) -> str:
    """So that the page is the same through a pipe of any encoding."""
    return text if text.isascii() else text.encode("ascii", "xmlcharrefreplace").decode()


def _labelled(text: str) -> tuple[str, str]:
    end = found.end() if (found := _LABEL.match(text)) else 0
    return text[:end], text[end:]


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
    environment.globals |= {"open_rows": limits.OPEN_ROWS, "group_size": limits.PAIRS_IN_GROUP}
    environment.filters |= {
        "figure": figure,
        "labelled": _labelled,
        "kind": lambda part: type(part).__name__,
        "anchor": lambda title: re.sub(r"\W+", "-", title.lower()),
    }
    return environment
