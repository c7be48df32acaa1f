"""The page's order: the view's own sections, with each plot beside its figures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...analysis.result import ConditionResult
from ...analysis.summary import Summary
from ...records import Pair, Plan, Run
from ..parts import Flat, Listing, Part, Section, Table, flattened
from . import savings_plots
from .charts import Chart
from .limits import MOST_ROWS, OPEN_ROWS, shortened
from .performance_plots import performance_plots
from .questions import Questions, by_question

# Plots, by the start of their section's title.
Plots = Mapping[str, Sequence[Chart]]
CONDITIONS = "Conditions"
_QUESTIONS = "Questions, worst first"
_BREAKDOWN = "Where the tokens went"


class Folded(NamedTuple):
    """A long list, which a click opens."""

    title: str
    parts: list[Flat]


class Panel(NamedTuple):
    title: str
    parts: Sequence[Flat | Folded | Chart]


def run_plots(run: Run[Plan], summary: Summary, questions: Mapping[str, Questions]) -> Plots:
    """`questions` are each condition's."""
    plots: dict[str, list[Chart]] = {_QUESTIONS: []}
    for name, result in summary.conditions.items():
        if not (counted := [pair for pair in run.pairs(name) if pair.counted]):
            continue
        title = f"Tokens by question, for {name}" if summary.ranking else "Tokens by question"
        plots[_QUESTIONS].append(by_question(questions[name], title, result.scope.replicates))
        prefix = "" if name == summary.scope.condition else f"For {name}: "
        plots |= {prefix + start: charts for start, charts in _condition_plots(result, counted).items()}
    if run.performance and summary.performance:
        plots |= performance_plots(run.performance, summary.performance)
    return plots


def _condition_plots(result: ConditionResult, counted: Sequence[Pair]) -> dict[str, list[Chart]]:
    plots = {"Quality": list(savings_plots.quality_against_tokens(counted))}
    groupings = {"dimension": result.dimensions, "difficulty": result.difficulties}
    for name, groups in groupings.items():
        if groups:
            plots[f"By {name}"] = list(savings_plots.intervals(result, groups, f", by {name}"))
    if not any(groupings.values()):
        plots["Savings: full_session"] = list(savings_plots.intervals(result, {}))
    if result.breakdown:
        plots[_BREAKDOWN] = [
            *savings_plots.spending(result.breakdown),
            *savings_plots.context_growth(counted),
        ]
    return plots


def arranged(sections: Sequence[Section], plots: Plots, gated: bool) -> list[Panel]:
    """Plots that belong in no section get their own, between the conditions and any gates."""
    left, panels = dict(plots), []
    for section in sections:
        own = [chart for start in plots if section.title.startswith(start) for chart in left.pop(start, ())]
        panels.append(panel(section, own))
    conditions = [found for found in panels if found.title == CONDITIONS]
    extra = [Panel(title, charts) for title, charts in left.items() if charts]
    gates = [found for found in panels if gated and found.title == "Gates"]
    return [*conditions, *extra, *gates, *(found for found in panels if found not in conditions + gates)]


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
