"""The `cbm-savings` command. Each subcommand is one module."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import InfrastructureError, InputError
from ..redaction import Redactor
from . import compare, doctor, grade, init, latency, plan, report, soak, usage


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="cbm-savings", description="Work with runs of pytest --cbm-sha=REV."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (init, doctor, report, compare, plan, grade, latency, soak, usage):
        command.add_to(commands)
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
