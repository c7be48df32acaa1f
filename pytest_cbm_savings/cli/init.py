"""`cbm-savings init`: write the settings and questions for a repository."""

import argparse
import os
import shlex
import shutil
import sys
import sysconfig
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..settings import BUILTIN, Settings
from .measuring import settings_from, without_prefix

if TYPE_CHECKING:
    from ..scaffold.project import Scaffold

DEFAULT_QUESTIONS = 25
MAX_QUESTIONS = 1000


def add_to(commands: Any) -> None:
    description = "Write the settings, and questions whose answers the source proves."
    parser = commands.add_parser("init", help="write settings and questions", description=description)
    parser.add_argument("--questions", type=int, metavar="N", help=f"how many (default: {DEFAULT_QUESTIONS})")
    parser.add_argument(
        "--refresh",
        action="store_true",
        help="replace generated questions that have lapsed or that 0.2.0 wrote, and an unedited workflow",
    )
    parser.add_argument(
        "--from-history",
        action="store_true",
        help="write tasks from past commits in place of questions: which files must a change edit?",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="decides which (default: 0)")
    parser.add_argument("--sha", metavar="REV", help="the commit to draw them from (default: HEAD)")
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="PATH", help="the repository (default: the current one)"
    )
    parser.add_argument("--github-actions", action="store_true", help="also write a workflow that gates")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..run.environment import open_environment
    from ..scaffold.project import Scaffold
    from ..scaffold.settings_table import must_withhold

    if options.questions is not None and not 1 <= options.questions <= MAX_QUESTIONS:
        raise InputError(f"--questions: must be from 1 to {MAX_QUESTIONS:,}, not {options.questions}")
    if options.from_history and options.refresh:
        raise InputError("--refresh does not go with --from-history. To make new tasks, delete their file.")
    if options.from_history and options.github_actions:
        raise InputError(
            "--github-actions does not go with --from-history: the workflow measures the commit that it "
            "checks out, and tasks stay at an earlier one. Run init once with each."
        )
    with without_prefix():
        root = _root(options.repo, options.sha or "HEAD")
        with chdir(root):
            settings = settings_from(argparse.Namespace(sha=options.sha))
        with open_environment(replace(settings, agent=None, jobs=1)) as environment:
            lacking = must_withhold(environment.repository, settings.withhold)
            environment.withhold_too(lacking)
            scaffold = Scaffold(root, settings, environment.frozen, lacking)
            scaffold.add_settings()
            if options.from_history:
                scaffold.add_tasks(options.questions or DEFAULT_QUESTIONS, options.seed)
            elif not scaffold.has_questions:
                scaffold.add_questions(options.questions or DEFAULT_QUESTIONS, options.seed)
            elif options.refresh:
                scaffold.refresh_questions(options.questions or 0, options.seed)
            else:
                scaffold.keep_questions(keep_commit=not options.sha)
            if options.refresh and scaffold.has_workflow:
                scaffold.refresh_workflow()
            elif options.github_actions:
                scaffold.add_workflow()
    scaffold.write()
    print(*scaffold.notes, "", _next_step(scaffold, settings, options.from_history), sep="\n")
    return 0


def _root(path: Path, revision: str) -> Path:
    from ..worktrees.environment import no_git_redirections
    from ..worktrees.origin import open_origin

    with no_git_redirections():
        origin = open_origin(path, revision)
    if origin.root == origin.git_dir:
        raise InputError(f"{origin.root} is git's own data, with no working tree to write to. Use a clone.")
    return origin.root


def _program() -> str:
    """This program's name, or its whole path if PATH leads to another or to none."""
    from ..scaffold.project import PROGRAM

    is_started_by_name = Path(sys.argv[0]).name == PROGRAM and os.path.isfile(sys.argv[0])
    ours = sys.argv[0] if is_started_by_name else shutil.which(PROGRAM, path=sysconfig.get_path("scripts"))
    on_path = shutil.which(PROGRAM)
    if not ours or (on_path and os.path.samefile(ours, on_path)):
        return PROGRAM
    return os.path.abspath(ours)


def _next_step(scaffold: "Scaffold", settings: Settings, are_tasks: bool) -> str:
    from ..conditions.servers.cbm.binary import EXECUTABLE, find_command

    command = scaffold.command(_program())
    if are_tasks:
        agent = settings.agent if settings.agent and settings.agent != "probe" else "claude-code"
        command.append(f"--agent={agent}")
        text = (
            "Review the tasks. The probe cannot answer them, so measure with a real agent, which is paid for"
        )
    else:
        command.append("--agent=probe")
        lead = "Write your questions, then measure" if scaffold.needs_questions else "Next, measure"
        text = f"{lead} for free, with a fixed strategy in place of a model"
    try:
        find_command(settings.primary.binary)
    except InputError:
        text += f".\n{EXECUTABLE} was not found, "
        if are_tasks:
            text += f"and the stand-in is not worth paying for. First run `pip install {EXECUTABLE}`, then"
        elif scaffold.suits_stand_in:
            command.append(f"--binary={BUILTIN}")
            text += "so this uses a stand-in. The `cbm` extra installs the real one"
        else:
            text += f"and the stand-in reads only Python. First run `pip install {EXECUTABLE}`, then"
    move = "" if Path.cwd() == scaffold.root else f"cd {shlex.quote(str(scaffold.root))} && "
    return f"{text}:\n\n  {move}{shlex.join(command)}"
