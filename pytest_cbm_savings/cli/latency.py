"""`cbm-savings latency`: time CBM's index runs and queries."""

import argparse
from typing import Any

from .measuring import add_options
from .performance import add_shared_options, measure


def add_to(commands: Any) -> None:
    description = "Time CBM's index runs and queries. The exit status is 1 if CBM or a gate fails."
    parser = commands.add_parser("latency", help="time index runs and queries", description=description)
    add_shared_options(parser)
    add_options(parser, "rounds")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    return measure(options, latency=True, soak=0)
