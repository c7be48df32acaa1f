"""`cbm-savings plan`: size a run from a pilot."""

import argparse
from pathlib import Path
from typing import Any

from ..analysis.pilot import forecast
from ..analysis.savings import MEASURES
from ..errors import InputError
from ..report.forecast import forecast_view
from .results import RUN_HELP, add_format, open_run, show


def add_to(commands: Any) -> None:
    description = "Say how many questions and replicates a wanted precision needs, and what they would cost."
    parser = commands.add_parser("plan", help="size a run from a pilot", description=description)
    parser.add_argument("path", type=Path, metavar="RUN", help=f"the pilot: {RUN_HELP}")
    parser.add_argument(
        "--precision",
        type=float,
        default=10,
        metavar="POINTS",
        help="half the width of the reduction's 95%% interval, in percentage points (default: 10)",
    )
    parser.add_argument("--measure", choices=MEASURES, default="tokens")
    add_format(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if not 0 < options.precision <= 1000:
        raise InputError(f"--precision: must be above 0 and at most 1000, not {options.precision:g}")
    found = forecast(open_run(options.path), options.measure, options.precision)
    show(options.format, found, forecast_view(found))
    return 0
