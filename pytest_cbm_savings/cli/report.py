"""`cbm-savings report`: recompute a run's results from its directory, or analyse a usage CSV."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..analysis.shards import combined
from ..analysis.summary import summarise
from ..errors import InputError
from ..report.outputs import OUTPUTS
from ..report.view import view_of
from ..settings import SETTINGS
from ..spec.gates import gates_about, merge_gates
from ..store.directory import RunDirectory
from .performance import report_performance
from .results import RUN_HELP, add_format, add_gates, open_run, show


def add_to(commands: Any) -> None:
    description = "Compute a run's results from its records. The exit status is 1 if its gates do not hold."
    parser = commands.add_parser("report", help="recompute a run's results", description=description)
    parser.add_argument("path", type=Path, metavar="RUN", help=RUN_HELP)
    parser.add_argument("shards", type=Path, nargs="*", metavar="SHARD", help="the other shards of that run")
    add_format(parser, "html", "csv")
    add_gates(parser, "add a gate, or change a threshold")
    parser.add_argument(
        "--aggregation",
        choices=SETTINGS["aggregation"].schema["enum"],
        help="for a usage CSV (default: totals)",
    )
    parser.add_argument("--grading", type=int, metavar="N", help="show earlier grades; 0 is the run's own")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    directory = RunDirectory(options.path)
    if (
        not options.shards
        and options.path.is_dir()
        and directory.only_performance
        and (found := directory.read_performance())
    ):
        gates = merge_gates(found.setup.gates, options.gate, "--gate")
        if options.format == "csv" or gates.keys() - gates_about("performance").keys():
            raise InputError(f"{options.path} has no pairs, so --format=csv and gates on pairs do not apply.")
        return report_performance(
            replace(found, setup=replace(found.setup, gates=gates)), options.format, options.path
        )
    paths = [options.path, *options.shards]
    runs = {str(path): open_run(path, options.grading) for path in paths}
    if len(runs) < len(paths):
        raise InputError("A shard is named twice, so its pairs overlap.")
    records = combined(runs) if options.shards else runs[str(options.path)]
    settings = records.plan.settings
    if not records.manifest and (options.format == "csv" or options.grading):
        raise InputError("--format=csv and --grading need a run directory.")
    if records.manifest and options.aggregation not in (None, settings.aggregation):
        raise InputError(f"--aggregation: this run fixed its own before it began: {settings.aggregation}.")
    controls = records.plan.controls | {
        "gates": merge_gates(settings.gates, options.gate, "--gate"),
        "gate-on": options.gate_on or settings.gate_on,
        "aggregation": options.aggregation or settings.aggregation,
    }
    records = replace(records, plan=replace(records.plan, controls=controls))
    summary = summarise(records)
    if options.format == "csv":
        print(OUTPUTS["usage.csv"](records, summary), end="")
    elif options.format == "html":
        from ..report.html.page import run_page

        shards = {RunDirectory(Path(path)): shard for path, shard in runs.items()}
        homes = {trial.run_id: home for home, shard in shards.items() for trial in shard.trials}
        print(run_page(records, summary, homes), end="")
    else:
        show(
            options.format,
            summary,
            view_of(summary),
            options.path if records.manifest and not options.shards else None,
        )
    return int(summary.fails)
