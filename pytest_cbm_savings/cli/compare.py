"""`cbm-savings compare`: pair two runs by question."""

import argparse
from pathlib import Path
from typing import Any

from ..analysis.changes import compare
from ..errors import InputError
from ..report.changes import changes_view
from ..spec.gates import gates_about, read_gates
from .results import RUN_HELP, add_format, add_gates, open_run, show


def add_to(commands: Any) -> None:
    description = "Show what changed from run A to run B. The exit status is 1 if a gate does not hold."
    parser = commands.add_parser("compare", help="pair two runs by question", description=description)
    parser.add_argument("a", type=Path, metavar="A", help=RUN_HELP)
    parser.add_argument("b", type=Path, metavar="B", help="the later one")
    add_format(parser)
    add_gates(parser, ", ".join(gates_about("change")))
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    gates = read_gates(options.gate, "--gate", gates_about("change"))
    changes = compare(open_run(options.a), open_run(options.b), gates, options.gate_on == "bound")
    if not changes.questions:
        raise InputError(
            f"{options.a} and {options.b} share no counted question with the same id and text, or target."
        )
    show(options.format, changes, changes_view(changes, str(options.a), str(options.b)))
    return int(any(not gate.passed for gate in changes.gates))
