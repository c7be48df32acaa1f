"""Works out all that `init` will write before it writes any of it."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError, some
from ..names import SETTINGS_FILE, SETTINGS_TABLE
from ..options import find_settings
from ..records import Question
from ..records.terms import DIMENSIONS
from ..settings import Settings
from ..source import Source, definitions_in
from ..truth.languages import NAMES
from ..truth.scope import is_aside, subject_files
from ..truth.selection import draw
from ..worktrees.frozen import FrozenWorktrees
from . import question_file, settings_table, task_file, workflow
from .refresh import refresh

PROGRAM = "cbm-savings"


def _is_mostly_python(source: Source) -> bool:
    """The stand-in reads nothing else, and refuses a commit with no Python function or class."""
    own = [path for path in source.code_files if not is_aside(path)]
    python = [path for path in own if path.endswith(".py")]
    defines = (any(definitions_in(source.text(path), path)) for path in python)
    return 2 * len(python) >= len(own) and any(defines)


def _replace(path: Path, content: bytes) -> None:
    """The file keeps its old content until all of the new is on disk."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".cbm-savings-") as folder:
        with (partial := Path(folder, "partial")).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, partial)
        partial.replace(path)


@dataclass
class Scaffold:
    """The files of one repository. `withhold` has what its settings lack, and `notes` are for the user."""

    root: Path
    settings: Settings
    frozen: FrozenWorktrees
    withhold: Sequence[str]
    notes: list[str] = field(default_factory=list)
    needs_questions: bool = False
    _writes: list[tuple[Path, str, bytes]] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Answers follow the code, so a commit is named only if the user chose one.
        self._sha = None if self.settings.sha == "HEAD" else self.frozen.repository.sha
        self._questions = question_file.place(self.root)
        self._shown = self._questions.relative_to(self.root).as_posix()
        self._tasks = self._questions.with_name(task_file.NAME)
        self._paths: list[str] = []
        self._has_fixed_answers = False
        self._withheld_by_settings = list(self.settings.withhold)
        has_own = os.path.lexists(self.root / SETTINGS_FILE) or not (self.root / "pyproject.toml").is_file()
        self._settings_file = self.root / (SETTINGS_FILE if has_own else "pyproject.toml")
        self.suits_stand_in = _is_mostly_python(self.frozen.source)

    def add_settings(self) -> None:
        path = self._settings_file
        withheld = f", withholding {some(self.withhold)}" if self.withhold else ""
        if path.name == SETTINGS_FILE:
            if self._exists(path):
                return
            self._create(path, settings_table.content(self.withhold))
            self.notes.append(f"Wrote {path.name}{withheld}.")
        elif find_settings(self.root) == path:
            self.notes.append(f"Left {path.name} alone: it has a [tool.{SETTINGS_TABLE}] table.")
            return
        else:
            self._writes.append((path, "ab", settings_table.addition(path, self.withhold)))
            self.notes.append(f"Added [tool.{SETTINGS_TABLE}] to {path.name}{withheld}.")
        self._withheld_by_settings += self.withhold
        self.withhold = ()

    @property
    def has_questions(self) -> bool:
        return os.path.lexists(self._questions)

    def keep_questions(self, *, keep_commit: bool) -> None:
        """With `keep_commit`, those that 0.2.0 drew are measured at their own commit."""
        self._exists(self._questions)
        if commit := question_file.commit_of(self._questions):
            self.notes.append(f"Its answers hold only at {commit[:7]}. With --refresh they follow the code.")
            self._has_fixed_answers = True
            self._sha = commit if keep_commit else self._sha

    def refresh_questions(self, at_least: int, seed: int) -> None:
        """`at_least` is how many generated questions the file should then hold."""
        done = refresh(self._questions, self._shown, self.frozen.source, at_least, seed)
        self.notes += [f"{each.question.id} has lapsed: {each.reason}." for each in done.lapsed]
        if done.content is None:
            self.notes.append(f"Left {self._shown} alone: it has no generated question to replace.")
            return
        self._writes.append((self._questions, "replace", done.content))
        self.notes.append(f"Took {done.removed} generated questions out of {self._shown}, and kept the rest.")
        self._describe(done.drawn, done.wanted)

    def add_questions(self, count: int, seed: int) -> None:
        if questions := draw(self.frozen.source, count, seed):
            self._create(self._questions, question_file.render(questions))
            self._describe(questions, count)
        else:
            self._create(self._questions, question_file.TEMPLATE)
            self.needs_questions = True
            why = (
                "nothing in the source has an answer that can be proved"
                if subject_files(self.frozen.source)
                else f"apart from tests and examples, the commit has no source in any of {', '.join(NAMES)}"
            )
            self.notes.append(f"Wrote a template to {self._shown}, with no questions: {why}.")

    def _describe(self, questions: Sequence[Question], wanted: int) -> None:
        counts = Counter(question.dimension for question in questions)
        spread = ", ".join(f"{counts[dimension]} {dimension}" for dimension in DIMENSIONS)
        navigation = sum(question.difficulty == "navigation" for question in questions)
        self.notes.append(
            f"Wrote {self._shown}, from the source at {self.frozen.repository.sha[:7]}: {spread}. "
            f"Needing navigation: {navigation} of {len(questions)}."
        )
        if len(questions) < wanted:
            self.notes.append(
                f"Only {len(questions)} of {wanted} questions had an answer that could be proved."
            )

    def add_tasks(self, count: int, seed: int) -> None:
        shown = self._tasks.relative_to(self.root).as_posix()
        # The tasks name their own commit.
        self._sha, self._paths = None, [shown]
        if self._exists(self._tasks):
            return
        tasks, self.withhold = task_file.draw(self.frozen, self._withheld_by_settings, count, seed)
        self._create(self._tasks, task_file.render(tasks.questions))
        self.notes += [
            f"Wrote {shown}, with {len(tasks.questions)} of the {count} tasks wanted, "
            f"to be asked at {tasks.questions[0].sha:.7}.",
            task_file.left_out(tasks),
        ]

    def add_workflow(self) -> None:
        if self._exists(path := self.root / workflow.PATH):
            return
        if self._has_fixed_answers:
            raise InputError(
                f"The answers in {self._shown} hold only at one commit, and the workflow measures each new "
                "one. Add --refresh, so that they follow the code."
            )
        self._create(path, self._workflow_text())
        self._note_workflow("Wrote")

    @property
    def has_workflow(self) -> bool:
        return os.path.lexists(self.root / workflow.PATH)

    def refresh_workflow(self) -> None:
        path = self.root / workflow.PATH
        try:
            # Any line endings read alike, since git may have changed them.
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
        if not workflow.is_unedited(text, self.settings, [*self._withheld_by_settings, *self.withhold]):
            self.notes.append(
                f"Left {workflow.PATH} alone: it has been edited. For the current one, move it away and run "
                "`cbm-savings init --github-actions`."
            )
        elif text == self._workflow_text():
            self.notes.append(f"Left {workflow.PATH} alone: it is up to date.")
        else:
            self._writes.append((path, "replace", self._workflow_text().encode()))
            self._note_workflow("Updated")

    def _workflow_text(self) -> str:
        return workflow.render(
            [PROGRAM, "run", *self._withhold_options], self.settings, workflow.public_source()
        )

    def _note_workflow(self, verb: str) -> None:
        self.notes.append(
            f"{verb} {workflow.PATH}. It measures with the probe, "
            "unless you set the repository variable CBM_AGENT."
        )
        if not workflow.public_source():
            self.notes.append(
                f"Set the repository variable {workflow.SOURCE_VARIABLE} to the URL that it should install "
                "this plugin from, as git+https://HOST/PATH@COMMIT."
            )

    def _exists(self, path: Path) -> bool:
        if exists := os.path.lexists(path):
            self.notes.append(f"Left {path.relative_to(self.root)} alone: it exists.")
        return exists

    def _create(self, path: Path, text: str) -> None:
        self._writes.append((path, "xb", text.encode()))

    def write(self) -> None:
        for path, mode, content in self._writes:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                if mode == "replace":
                    _replace(path.resolve(), content)
                else:
                    with path.open(mode) as file:
                        file.write(content)
            except OSError as error:
                raise InputError(f"{path} cannot be written: {error.strerror}") from error

    @property
    def _withhold_options(self) -> list[str]:
        return [f"--withhold={pattern}" for pattern in self.withhold]

    def command(self, program: str) -> list[str]:
        """What measures the questions, but for the choice of an agent."""
        commit = [f"--sha={self._sha[:12]}"] if self._sha else []
        return [program, "run", *self._paths, *commit, *self._withhold_options]
