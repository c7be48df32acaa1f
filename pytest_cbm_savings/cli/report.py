"""`cbm-savings report`: recompute a run's results from its directory."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..analysis.summary import summarise
from ..report import terminal
from ..report.outputs import OUTPUTS
from ..spec.settings import merge_gates
from ..store.directory import RunDirectory

_FILES = {"json": "summary.json", "markdown": "report.md", "csv": "usage.csv"}


def add_to(commands: Any) -> None:
    description = (
        "Recompute a run's results from its directory. The exit status is 1 if its gates do not hold."
    )
    parser = commands.add_parser("report", help="recompute a run's results", description=description)
    parser.add_argument("directory", type=Path, metavar="DIR")
    parser.add_argument("--format", choices=["text", *_FILES], default="text")
    parser.add_argument(
        "--gate", action="append", default=[], metavar="NAME=VALUE", help="add a gate, or change a threshold"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    records = RunDirectory(options.directory).read()
    gates = (
        merge_gates(records.manifest.gates, options.gate, "--gate")
        if options.gate
        else records.manifest.gates
    )
    records = replace(records, manifest=replace(records.manifest, gates=gates))
    summary = summarise(records)
    if options.format == "text":
        print(*terminal.render(summary, str(options.directory)), sep="\n")
    else:
        print(OUTPUTS[_FILES[options.format]](records, summary), end="")
    # As a gate for CI it must be no greener than pytest was, where an excluded pair is an error.
    return int(any(not gate.passed or summary.unmeasured for gate in summary.gates))
