"""What `cbm-savings latency` and `soak` share."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from ..analysis.performance import summarise_performance
from ..errors import InputError
from ..records import Performance
from ..report.outputs import write_performance_outputs
from ..report.performance import performance_view
from ..report.terminal import printable
from ..settings import Settings
from ..spec.gates import gates_about, read_gates, unmeasured_gates
from ..store.directory import RunDirectory
from .measuring import add_options, settings_from, without_prefix
from .results import add_format, show


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sha", metavar="REV", help="the commit to measure (default: the table's, else HEAD)"
    )
    add_options(parser, "repo", "binary", "mode", "workload", "withhold", "out")
    gates = ", ".join(gates_about("performance"))
    parser.add_argument("--gate", action="append", metavar="NAME=VALUE", help=gates)
    add_format(parser, "html")


def gates_for(options: argparse.Namespace, settings: Settings) -> dict[str, float]:
    """The table's gates on other measurements are for other commands, but an option's must apply."""
    unmeasured = unmeasured_gates(settings, sessions=False)
    for name in read_gates(options.gate or (), "--gate"):
        if name in unmeasured:
            raise InputError(f"--gate: {name} needs {unmeasured[name]}, which this command does not measure.")
    return {name: value for name, value in settings.gates.items() if name not in unmeasured}


def measure(options: argparse.Namespace, **fixed: object) -> int:
    from ..conditions.servers.cbm.binary import find_command, identify
    from ..conditions.servers.cbm.symbols import symbols_for
    from ..performance.measurement import Measurement
    from ..run.destination import check_destination, create_directory
    from ..run.environment import open_environment

    def say(text: str) -> None:
        print(printable(text), file=sys.stderr)

    with without_prefix():
        settings = settings_from(options, **fixed)
        # No agent runs, so none of its instruction files need be withheld.
        settings = replace(settings, gates=gates_for(options, settings), agent=None, jobs=1)
        command = find_command(settings.primary.binary)
        with open_environment(settings) as environment:
            frozen = environment.frozen
            check_destination(settings, environment.origin)
            binary = identify(command, frozen.scratch)
            measurement = Measurement(
                settings, binary, frozen, symbols_for(settings, frozen.source, binary.stand_in)
            )
            directory = create_directory(settings, environment.origin)
            try:
                with directory.in_use():
                    environment.run(lambda: measurement.run(directory.path, say))
            finally:
                status = _conclude(directory, options.format)
    return status


def _conclude(directory: RunDirectory, form: str) -> int:
    found = directory.read_performance()
    assert found
    write_performance_outputs(directory, found)
    return report_performance(found, form, directory.path)


def report_performance(found: Performance, form: str, directory: Path | None) -> int:
    summary = summarise_performance(found)
    if form == "html":
        from ..report.html.page import performance_page

        print(performance_page(found, summary), end="")
    else:
        show(form, summary, performance_view(summary), directory)
    return int(summary.fails)
