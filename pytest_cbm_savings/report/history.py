"""What `cbm-savings history` shows. The newest run comes first, since long lists are cut at their end."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..analysis.history import Entry, History
from .changes import control_in_words
from .parts import Listing, Section, Table, View, figure, notices, percent, plural, score, section, span

RUNS = "Runs"
_HEADER = ("run", "commit", "reduction", "interval", "baseline", "graph", "interval", "index")


def history_view(history: History) -> View:
    runs, newest_first = history.runs, history.runs[::-1]
    lead = [_sentence(runs), *notices(any(run.probe for run in runs), any(run.stand_in for run in runs))]
    if len(names := sorted({run.repository for run in runs})) > 1:
        lead.append(f"SEVERAL REPOSITORIES: {', '.join(names)}. `cbm-savings study` sets them side by side.")
    if incomplete := sum(bool(run.incomplete) for run in runs):
        lead.append(f"INCOMPLETE: no figures are shown for {plural(incomplete, 'run')}. The notes say why.")
    if history.unreadable:
        lead.append(f"UNREADABLE: this leaves out {plural(len(history.unreadable), 'run')}, named below.")
    method = (
        "The reduction is in tokens of full_session. Then come each side's mean score, and the cold index's "
        "seconds. Intervals are 95%. A * marks a run whose controls differ from those of the run before."
    )
    changes = [
        f"Run {run.number}, {control_in_words(control, '{}, then {}')}"
        for run in newest_first
        for control in run.changed
    ]
    notes = [
        f"Run {run.number} ({run.path}): {'; '.join(remarks)}."
        for run in newest_first
        if (remarks := [run.incomplete] if run.incomplete else run.caveats)
    ]
    set_ups = Table(["runs", "CBM", "model", "profile"], list(_set_ups(runs))[::-1])
    sections = [
        Section(RUNS, [method, Listing(Table(_HEADER, list(map(_row, newest_first))))]),
        Section("Set-ups", [Listing(set_ups)]),
        Section("Controls that changed", [Listing(changes or ["None."])]),
        *section("Notes", [Listing(notes)] if notes else []),
    ]
    if history.unreadable:
        sections.append(Section("Unreadable", [Listing([run.reason for run in history.unreadable])]))
    return View("CBM savings over time", lead, sections)


def _sentence(runs: Sequence[Entry]) -> str:
    extent = f"{plural(len(runs), 'run')}, from {runs[0].created[:10]} to {runs[-1].created[:10]}."
    latest = next((run for run in reversed(runs) if not run.incomplete), None)
    if not latest:
        return f"{extent} None is complete."
    return (
        f"{extent} In the latest complete one, at {latest.sha[:7]}, the reduction in tokens was "
        f"{percent(latest.tokens.reduction_pct)}, and the graph scored {score(latest.quality.graph.mean)} "
        f"against the baseline's {score(latest.quality.baseline.mean)}."
    )


def _row(run: Entry) -> list[str]:
    start = [f"{run.number}{'*' if run.changed else ''} {run.created[:10]}", run.sha[:7]]
    if run.incomplete:
        return [*start, "incomplete", "", "", "", "", ""]
    return [
        *start,
        percent(run.tokens.reduction_pct),
        span(run.tokens.reduction_interval, percent),
        score(run.quality.baseline.mean),
        score(run.quality.graph.mean),
        span(run.quality.graph.interval, score),
        figure(run.index_seconds, ",.1f"),
    ]


def _set_ups(runs: Sequence[Entry]) -> Iterator[list[str]]:
    """One row for each stretch of runs with the same server, agent and profile."""
    for cells, stretch in groupby(runs, _set_up):
        first, *later = (run.number for run in stretch)
        yield [f"{first} to {later[-1]}" if later else str(first), *cells]


def _set_up(run: Entry) -> tuple[str, str, str]:
    server = "stand-in" if run.stand_in else " ".join(filter(None, [run.server, run.cbm_version]))
    return server, run.agent, run.profile or "N/A"
