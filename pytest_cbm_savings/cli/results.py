"""What the commands that read results share: opening a run, and printing."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..records import Plan, Run
from ..report import markdown, terminal
from ..report.parts import View
from ..store.directory import RunDirectory
from ..store.files import to_json
from ..store.gradings import Gradings

RUN_HELP = "a run directory, or a usage CSV"
_ESCAPES = {"bold": 1, "red": 31, "green": 32, "yellow": 33}


def open_run(path: Path, grading: int | None = None) -> Run[Plan]:
    if path.is_dir():
        return Gradings(RunDirectory(path)).read(grading)
    if not path.exists():
        raise InputError(f"{path} does not exist. Name {RUN_HELP}.")
    from ..store.usage_import import read_usage_csv

    return read_usage_csv(path)


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("--format", choices=["text", "json", "markdown", *more], default="text")


def print_lines(lines: Iterable[terminal.Line]) -> None:
    """In colour on a terminal, as pytest would print them."""
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in lines:
        print(f"\x1b[{_ESCAPES[line.style]}m{line.text}\x1b[0m" if coloured and line.style else line.text)


def show(form: str, record: object, view: View, directory: Path | None = None) -> None:
    if form == "text":
        print_lines(terminal.styled(view, str(directory or "")))
    else:
        print(to_json(record) if form == "json" else markdown.render(view), end="")


def add_gates(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--gate", action="append", default=[], metavar="NAME=VALUE", help=text)
    parser.add_argument(
        "--gate-on",
        choices=["estimate", "bound"],
        help="hold gates to the estimate or to its unfavourable bound",
    )
