"""The `cbm-savings` command. Each subcommand is one module."""

import argparse
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import InputError
from . import report, usage


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="cbm-savings", description="Work with runs of pytest --cbm-sha=REV."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (report, usage):
        command.add_to(commands)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options))
    except InputError as error:
        print(f"cbm-savings: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `cbm-savings report DIR | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
