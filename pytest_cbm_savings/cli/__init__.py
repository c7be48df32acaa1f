"""The `cbm-savings` command. Each subcommand is one module, which has an `add_to`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from ..errors import InfrastructureError, InputError
from ..names import VERSION
from ..redaction import Redactor
from . import compare, doctor, grade, history, init, latency, plan, report, run, show, soak, study, usage

_COMMANDS = (run, show, report, init, doctor, grade, compare, history, study, plan, latency, soak, usage)


def program() -> int:
    """`main`, in a process that is ours alone."""
    # Most objects are the SDKs' classes, which live to the end. Searching them for garbage takes a second.
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="cbm-savings", description="Measure what codebase-memory-mcp saves on a repository."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        module.add_to(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        return int(options.run(options))
    except (InputError, InfrastructureError) as error:
        print(f"cbm-savings: {Redactor().text(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cbm-savings: interrupted. What was done so far is kept.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `cbm-savings report DIR | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
