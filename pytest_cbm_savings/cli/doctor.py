"""`cbm-savings doctor`: check what a run needs, without spending."""

import argparse
import os
import textwrap
from pathlib import Path
from typing import Any

from .. import is_question_file
from ..options import OPTIONS, find_pyproject
from ..redaction import Redactor
from ..report.terminal import WIDTH, printable
from .measuring import add_options, given_options, settings_from

_NOT_CHECKED = ("out", "resume", "reuse-baseline")


def add_to(commands: Any) -> None:
    description = (
        "Check the settings, git, CBM, the questions, the agent and the judge. No model is asked anything. "
        "The exit status is 1 if there is a fault."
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


def _question_files() -> list[str]:
    """Those here, beside the settings, and where `init` puts its own."""
    from ..scaffold.question_file import place

    home = (find_pyproject(cwd := Path.cwd()) or cwd / "pyproject.toml").parent
    folders = {cwd, home, place(home).parent}
    found = (path for folder in folders for path in folder.glob("*"))
    return sorted(os.path.relpath(path) for path in found if is_question_file(path.name))


def run(options: argparse.Namespace) -> int:
    from ..run.doctor import Asked, Finding, examine

    faults = 0

    def show(finding: Finding) -> None:
        nonlocal faults
        faults += finding.status == "FAULT"
        label = f"{finding.status:<8}{finding.subject:<11}"
        wrapper = textwrap.TextWrapper(WIDTH - len(label), break_long_words=False, break_on_hyphens=False)
        lines = [
            part
            for line in Redactor().text(finding.text).replace("--cbm-", "--").splitlines()
            for part in wrapper.wrap(printable(line))
        ]
        print(label + f"\n{' ' * len(label)}".join(lines), flush=True)

    examine(
        lambda: settings_from(options),
        Asked(given_options(options), options.arguments, _question_files()),
        show,
    )
    print(f"\n{faults} to mend." if faults else "\nReady to measure.")
    return int(bool(faults))
