"""`cbm-savings usage`: count one agent session from a client's saved logs."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from ..agents.clients import CLIENTS
from ..extras import require_extra
from ..redaction import Redactor

_COUNTS = ("input_tokens", "output_tokens", "total_tokens", "tool_calls")


def add_to(commands: Any) -> None:
    description = (
        "Print the tokens and tool calls of one agent session, by window, with null for what its logs "
        "cannot show. The exit status is 1 if they are cut short."
    )
    parser = commands.add_parser("usage", help="count a session from saved logs", description=description)
    parser.add_argument("client", choices=CLIENTS, metavar="CLIENT", help=", ".join(CLIENTS))
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="its output or its own session files, in order"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    require_extra("clients", "usage")
    from ..agents.clients.saved import notes_on, read_logs

    log = read_logs(options.client, options.files)
    found = {window: {key: vars(usage)[key] for key in _COUNTS} for window, usage in log.windows().items()}
    print(json.dumps(found, indent=2))
    for note in notes_on(log):
        print(f"cbm-savings: {Redactor().text(note)}", file=sys.stderr)
    return 0 if all(turn.ended for turn in log.turns) else 1
