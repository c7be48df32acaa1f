"""`cbm-savings soak`: keep CBM busy, and watch it for leaks and failures."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..store.performance import read_script_results
from .measuring import add_options, settings_from, without_prefix
from .performance import add_shared_options, gates_for, measure, report_performance

_MINUTES = 10


def add_to(commands: Any) -> None:
    description = "Run a mixed and a read-only leg. The exit status is 1 if a leg or a gate fails."
    parser = commands.add_parser("soak", help="watch CBM for leaks and failures", description=description)
    parser.add_argument(
        "--minutes", type=float, help=f"of each leg (default: the table's soak, else {_MINUTES})"
    )
    add_shared_options(parser)
    add_options(parser, "checkout")
    parser.add_argument("--results", type=Path, metavar="DIR", help="only read what soak-legs.sh left there")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.minutes is not None and not 0 < options.minutes <= 10_080:
        raise InputError(f"--minutes: must be above 0 and at most a week, not {options.minutes:g}")
    with without_prefix():
        settings = settings_from(options)
    if not options.results:
        return measure(options, latency=False, soak=options.minutes or settings.soak or _MINUTES)
    found = read_script_results(options.results)
    gates = gates_for(options, replace(settings, latency=False, soak=1, checkout=str(options.results)))
    return report_performance(replace(found, setup=replace(found.setup, gates=gates)), options.format, None)
