"""`cbm-savings doctor`: check what a run needs, without spending."""

import argparse
import textwrap
from functools import partial
from typing import Any

from ..options import OPTIONS
from ..redaction import Redactor
from ..report.terminal import WIDTH, printable
from .measuring import add_options, given_options

_NOT_CHECKED = ("out",)


def add_to(commands: Any) -> None:
    description = (
        "Check the settings, git, CBM, the questions, the agent and the judge, and show the price of a run. "
        "No model is asked anything. The exit status is 1 if there is a fault."
    )
    parser = commands.add_parser("doctor", help="check the set-up, without spending", description=description)
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="PATH",
        help="what pytest collects (default: the question files); its options may follow --",
    )
    add_options(parser, *(name for name in OPTIONS if name not in _NOT_CHECKED))
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..run.doctor import Doctor, Finding
    from .doctor_questions import find_questions, settings_to_check

    faults = 0

    def show(finding: Finding) -> None:
        nonlocal faults
        faults += finding.status == "FAULT"
        label = f"{finding.status:<8}{finding.subject:<10} "
        wrapper = textwrap.TextWrapper(WIDTH - len(label), break_long_words=False, break_on_hyphens=False)
        lines = [
            part
            for line in Redactor().text(finding.text).replace("--cbm-", "--").splitlines()
            for part in wrapper.wrap(printable(line))
        ]
        print(label + f"\n{' ' * len(label)}".join(lines), flush=True)

    find = partial(find_questions, given_options(options), options.arguments)
    Doctor(show).check(partial(settings_to_check, options), find)
    print(f"\n{faults} to mend." if faults else "\nReady to measure.")
    return int(bool(faults))
