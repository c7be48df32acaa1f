"""`cbm-savings study`: runs of different repositories, side by side."""

import argparse
from pathlib import Path
from typing import Any

from ..errors import InputError
from .results import add_format, show


def add_to(commands: Any) -> None:
    description = "Show each repository's reduction and quality, and an overall figure that counts each once."
    parser = commands.add_parser("study", help="set repositories side by side", description=description)
    parser.add_argument(
        "runs", type=Path, nargs="+", metavar="RUN", help="a run directory, or a folder of them"
    )
    add_format(parser, "html")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..analysis.reported import read_reported
    from ..analysis.study import study_of
    from ..report.study import study_view
    from ..store.listing import run_directories

    paths = {path.resolve(): path for given in options.runs for path in run_directories(given)}
    study = study_of(*read_reported(paths.values()))
    if not study.repositories:
        raise InputError.listing(["No run can be counted.", *(f"  {run.reason}" for run in study.left_out)])
    if options.format == "html":
        from ..report.html.study_page import study_page

        print(study_page(study), end="")
    else:
        show(options.format, study, study_view(study))
    return 0
