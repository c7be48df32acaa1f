"""`cbm-savings show`: one question's pairs, for a person to read."""

import argparse
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..analysis.result import result_of
from ..analysis.worst import worst_first
from ..errors import InputError, some
from ..records import Manifest, Run
from ..report.parts import notices
from ..report.story import Story
from ..report.terminal import Line, wrapped
from ..store.directory import RunDirectory
from ..store.gradings import Gradings
from .results import print_lines


def add_to(commands: Any) -> None:
    description = (
        "Print a question, what was expected, each side's calls with their results, the answers, and the "
        "reason for each grade."
    )
    parser = commands.add_parser("show", help="explain one question of a run", description=description)
    parser.add_argument("path", type=Path, metavar="RUN", help="a run directory")
    parser.add_argument(
        "question",
        nargs="?",
        metavar="QUESTION",
        help="a question's id, or one pair's (default: the question on which the graph did worst)",
    )
    parser.add_argument("--full", action="store_true", help="shorten no result or answer")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    directory = RunDirectory(options.path)
    records = Gradings(directory).read()
    manifest, wanted = records.plan, options.question or _worst(records)
    questions = {question.id: question for question in manifest.questions}
    trials = [t for t in records.trials if (t.question_id if wanted in questions else t.run_id) == wanted]
    if not trials and wanted not in questions:
        raise _unknown(wanted, manifest, options.path)
    story = Story(manifest, directory, whole=options.full)
    for notice in notices(manifest.probe, manifest.stand_in):
        print_lines(wrapped(notice, style="yellow"))
    print_lines(story.question(questions[trials[0].question_id if trials else wanted]))
    last_attempt = {trial.key: trial.attempt for trial in records.trials}
    for trial in trials:
        print_lines(story.trial(trial, replaced=trial.attempt < last_attempt[trial.key]))
    if not trials:
        print_lines([Line(""), *wrapped(f"It was not asked: {_why_not(wanted, manifest)}.")])
    return 0


def _worst(records: Run[Manifest]) -> str:
    if questions := worst_first(result_of(records, records.plan.names[0]).pairs):
        return questions[0].question_id
    if not records.trials:
        raise InputError("This run has no pair to show.")
    return records.trials[0].question_id


def _why_not(question_id: str, manifest: Manifest) -> str:
    reasons = manifest.lapsed | manifest.not_applicable
    return reasons.get(question_id, "the run has no pair for it")


def _unknown(wanted: str, manifest: Manifest, path: Path) -> InputError:
    if wanted in manifest.lapsed | manifest.not_applicable:
        return InputError(f"{wanted} was not asked: {_why_not(wanted, manifest)}.")
    known = [question.id for question in manifest.questions]
    close = get_close_matches(wanted, known)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"It has {some(known, 10)}."
    return InputError(f"{path} has no question or pair {wanted!r}. {hint}")
