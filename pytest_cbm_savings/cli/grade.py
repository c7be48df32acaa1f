"""`cbm-savings grade`: grade a run's answers again, or have a person do so."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..agents.clients import CLIENTS
from ..analysis.summary import summarise
from ..errors import InputError
from ..records import BASELINE, Grade, Manifest, Run, Sheet, now
from ..report.outputs import write_outputs
from ..report.parts import score
from ..report.terminal import printable
from ..report.view import view_of
from ..spec.text import read_text
from ..store.directory import RunDirectory
from ..store.gradings import Gradings
from .measuring import add_options, settings_from, without_prefix
from .results import add_format, show


def add_to(commands: Any) -> None:
    description = (
        "Grade a run's answers again, without running an agent. Earlier grades are kept. Without --judge, "
        "the run's judge sees only what has changed or has no verdict yet; --judge=none grades by `expect`."
    )
    parser = commands.add_parser("grade", help="grade a run again, or by hand", description=description)
    parser.add_argument("path", type=Path, metavar="RUN", help="a run directory")
    add_options(parser, "judge", "repo", "jobs")
    parser.add_argument(
        "--questions",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="corrected expectations, by id",
    )
    parser.add_argument("--no-hook", action="store_true", help="also replace the grades of pytest_cbm_grade")
    sheet = parser.add_mutually_exclusive_group()
    sheet.add_argument("--export-sheet", type=Path, metavar="CSV", help="write a blind sheet for a person")
    sheet.add_argument("--import-sheet", type=Path, metavar="CSV", help="read it back, and report agreement")
    parser.add_argument("--adopt", action="store_true", help="make the imported verdicts the answers' scores")
    add_format(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if (options.export_sheet or options.import_sheet) and (
        options.judge or options.questions or options.no_hook
    ):
        raise InputError("Grade again first, and export or import a sheet with a command of its own.")
    if options.adopt and not options.import_sheet:
        raise InputError("--adopt needs --import-sheet.")
    directory = RunDirectory(options.path)
    directory.read_manifest()
    with without_prefix(), directory.in_use():
        return _export(options, directory) if options.export_sheet else _grade(options, directory)


def _grade(options: argparse.Namespace, directory: RunDirectory) -> int:
    gradings = Gradings(directory)
    before = gradings.read()
    if path := options.import_sheet:
        from ..grading.sheet import read_sheet

        text = read_text(path, str(path))
        grades = read_sheet(text, str(path), directory.read())
        directory.redactor = directory.redactor.sparing(lambda secret: any(secret in name for name in grades))
        gradings.add_sheet(Sheet(now(), options.adopt, grades))
    else:
        _regrade(options, directory, before)
    after = gradings.read()
    summary = summarise(after)
    write_outputs(directory, after, summary)
    show(options.format, summary, view_of(summary), options.path)
    changed = list(_changes(before, after))
    recorded = not (options.questions or options.import_sheet)
    note = " Expectations are as recorded; --questions FILE corrects them." if recorded else ""
    print(f"cbm-savings: {len(changed):,} of the grades changed.{note}", *changed, sep="\n", file=sys.stderr)
    return int(summary.fails)


def _changes(before: Run[Manifest], after: Run[Manifest]) -> Iterator[str]:
    for old, trial in zip(before.trials, after.trials, strict=True):
        for name in (BASELINE, *after.plan.names):
            if name not in trial.sessions:
                continue
            was, now_is = old.sessions[name].grade, trial.sessions[name].grade
            if (was.verdict, was.score) != (now_is.verdict, now_is.score):
                yield printable(f"  {trial.run_id}, {name}: was {_in_words(was)}, now {_in_words(now_is)}")


def _in_words(grade: Grade) -> str:
    return grade.verdict if grade.points is None else f"{grade.verdict} ({score(grade.points)})"


def _export(options: argparse.Namespace, directory: RunDirectory) -> int:
    from ..grading.blinding import Blinder
    from ..grading.sheet import sheet_text
    from ..run.environment import open_environment

    manifest, path = Gradings(directory).read().plan, options.export_sheet
    with open_environment(settings_from(options, sha=manifest.sha)) as environment:
        environment.follow(manifest)
        blinder = Blinder.of(manifest, environment.frozen.source)
        text = sheet_text(replace(directory.read(), plan=manifest), blinder)
    try:
        with path.open("x", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name a new file.") from error
    print(f"Wrote {path}. Put PASS, PARTIAL or FAIL under `verdict`, then read it back with --import-sheet.")
    return 0


def _regrade(options: argparse.Namespace, directory: RunDirectory, before: Run[Manifest]) -> None:
    from ..run.environment import open_environment
    from ..run.regrade import Regrading, regrade
    from ..spec.question_files import read_questions

    settings = settings_from(options, sha=before.plan.sha)
    if not options.judge:
        judge = before.plan.judge
        # A client's options are its own settings, which it reads again.
        own = judge.agent.request_options if judge and judge.agent.name not in CLIENTS else {}
        settings = replace(settings, judge=judge.agent.spec if judge else None, judge_request_options=own)
    if (settings.judge or "").startswith("custom"):
        raise InputError("A custom judge runs only in pytest. Name another with --judge, or --judge=none.")
    corrected = [entry for path in options.questions for entry in read_questions(path, str(path))]
    wanted = Regrading(corrected, afresh=bool(options.judge), keep_hook=not options.no_hook)

    def progress(done: int, pairs: int) -> None:
        if sys.stderr.isatty():
            print(f"Graded {done:,} of {pairs:,} pairs", end="\r" if done < pairs else "\n", file=sys.stderr)

    with open_environment(settings) as environment:
        environment.follow(before.plan)
        environment.run(lambda: regrade(environment, directory, wanted, progress))
