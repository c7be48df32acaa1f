"""The page's order: the view's own sections, with the scope first and each plot beside its figures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...analysis.summary import Summary
from ...records import Plan, Run
from ..parts import Flat, Listing, Part, Section, Table, flattened
from . import savings_plots
from .charts import Chart
from .limits import MOST_ROWS, OPEN_ROWS, shortened
from .performance_plots import performance_plots

# Plots, by the start of their section's title.
Plots = Mapping[str, Sequence[Chart]]
_BREAKDOWN = "Where the tokens went"


class Folded(NamedTuple):
    """A long list, which a click opens."""

    title: str
    parts: list[Flat]


class Panel(NamedTuple):
    title: str
    parts: Sequence[Flat | Folded | Chart]


def run_plots(run: Run[Plan], summary: Summary) -> Plots:
    plots: dict[str, list[Chart]] = {}
    if counted := [pair for pair in run.primary_pairs if pair.counted]:
        plots["Question by question"] = list(savings_plots.by_question(counted))
        plots["Quality"] = list(savings_plots.quality_against_tokens(counted))
        plots["By dimension" if summary.dimensions else "Intervals"] = list(savings_plots.intervals(summary))
        plots[_BREAKDOWN] = list(savings_plots.spending(summary.breakdown)) if summary.breakdown else []
        plots[_BREAKDOWN] += [] if summary.scope.from_csv else savings_plots.context_growth(counted)
    if run.performance and summary.performance:
        plots |= performance_plots(run.performance, summary.performance)
    return plots


def arranged(sections: Sequence[Section], plots: Plots, gated: bool) -> list[Panel]:
    """Plots that belong in no section get their own, after the scope and any gates."""
    left, panels = dict(plots), []
    for section in sections:
        own = [chart for start in plots if section.title.startswith(start) for chart in left.pop(start, ())]
        panels.append(panel(section, own))
    starts = ["Conditions", "Scope", "Gates"] if gated else ["Conditions", "Scope"]
    # A run's own scope comes after that of its latency.
    first = [p for start in starts for p in [p for p in panels if p.title.startswith(start)][-1:]]
    extra = [Panel(title, charts) for title, charts in left.items() if charts]
    return [*first, *extra, *(p for p in panels if p not in first)]


def panel(section: Section, charts: Sequence[Chart] = ()) -> Panel:
    return Panel(section.title, [*(shown for part in section.parts for shown in _shown(part)), *charts])


def _shown(part: Part) -> Iterator[Flat | Folded]:
    flat = [shortened(p) if isinstance(p, str) else p for p in flattened(Section("", [part]), MOST_ROWS)]
    if isinstance(part, Listing):
        whole = part.whole
        count = len(whole.rows if isinstance(whole, Table) else whole)
        if count > OPEN_ROWS:
            yield Folded(f"{whole.header[0] if isinstance(whole, Table) else 'list'}: {count:,} rows", flat)
            return
    yield from flat
