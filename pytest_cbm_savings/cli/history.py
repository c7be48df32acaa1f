"""`cbm-savings history`: a repository's runs over time."""

import argparse
import gc
from pathlib import Path
from typing import Any

from ..errors import InputError
from .results import add_format, show


def add_to(commands: Any) -> None:
    description = "Show each run's commit, set-up, reduction, quality and index time, and what changed."
    parser = commands.add_parser("history", help="show runs over time", description=description)
    parser.add_argument(
        "directory",
        type=Path,
        nargs="?",
        metavar="DIRECTORY",
        help="what holds the run directories (default: the nearest .cbm-savings, here or above)",
    )
    add_format(parser, "html")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    # Searching a thousand runs' records for cycles, of which they have none, would take a third of the time.
    gc.disable()
    try:
        _print_history(options)
    finally:
        gc.enable()
    return 0


def _print_history(options: argparse.Namespace) -> None:
    from ..analysis.history import history_of
    from ..analysis.reported import read_reported
    from ..report.history import history_view
    from ..store.listing import nearest_runs_folder, run_directories

    runs, unreadable = read_reported(run_directories(options.directory or nearest_runs_folder()))
    if not runs:
        raise InputError.listing(["No run can be read.", *(f"  {run.reason}" for run in unreadable)])
    history = history_of(runs, unreadable)
    if options.format == "html":
        from ..report.html.history_page import history_page

        print(history_page(history), end="")
    else:
        show(options.format, history, history_view(history))
