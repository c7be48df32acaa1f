"""The files of a run directory that are derived from its records."""

from collections.abc import Callable

from ..analysis.performance import PerformanceResult, summarise_performance
from ..analysis.summary import Summary
from ..records import LEGS, Performance, Plan, Run
from ..store.directory import RunDirectory
from ..store.files import to_json, write_text
from ..store.usage import usage_csv
from . import markdown
from .performance import leg_summary, performance_view
from .view import view_of

# Excluded pairs have a file of their own, so that a sum over usage.csv cannot take in half a pair.
OUTPUTS: dict[str, Callable[[Run[Plan], Summary], str]] = {
    "usage.csv": lambda run, _: usage_csv(run.trials, run.plan, counted=True),
    "usage_excluded.csv": lambda run, _: usage_csv(run.trials, run.plan, counted=False),
    "summary.json": lambda _, summary: to_json(summary),
    "report.md": lambda _, summary: markdown.render(view_of(summary)),
}


def write_outputs(directory: RunDirectory, run: Run[Plan], summary: Summary) -> None:
    from .html.page import run_page

    for name, render in OUTPUTS.items():
        write_text(directory.path / name, render(run, summary))
    _write_leg_summaries(directory, summary.performance)
    homes = {trial.run_id: directory for trial in run.trials}
    write_text(directory.path / "report.html", run_page(run, summary, homes), durable=False)


def write_performance_outputs(directory: RunDirectory, found: Performance) -> None:
    from .html.page import performance_page

    summary = summarise_performance(found)
    write_text(directory.path / "summary.json", to_json(summary))
    write_text(directory.path / "report.md", markdown.render(performance_view(summary)))
    _write_leg_summaries(directory, summary.performance)
    write_text(directory.path / "report.html", performance_page(found, summary), durable=False)


def _write_leg_summaries(directory: RunDirectory, result: PerformanceResult | None) -> None:
    if result and result.setup.soak == "plugin":
        for name, leg in result.soak.items():
            (folder := directory.path / LEGS[name]).mkdir(exist_ok=True)
            write_text(
                folder / "summary.txt", leg_summary(name, leg, result.setup.gates.get("max-memory-growth"))
            )
