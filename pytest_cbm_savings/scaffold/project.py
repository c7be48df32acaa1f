"""Works out all that `init` will write before it writes any of it."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import QUESTION_SUFFIXES, SETTINGS_TABLE
from ..errors import InputError, some
from ..options import WITHOUT_CONFIGURATION, find_pyproject
from ..records import Question
from ..source import Source, definitions_in
from ..spec.settings import Settings
from ..worktrees.frozen import FrozenWorktrees
from . import question_file, settings_table, workflow
from .languages import NAMES
from .scope import is_aside, subject_files
from .selection import draw
from .templates import TEMPLATES


def _is_mostly_python(source: Source) -> bool:
    """The stand-in reads nothing else, and refuses a commit with no Python function or class."""
    own = [path for path in source.code_files if not is_aside(path)]
    python = [path for path in own if path.endswith(".py")]
    defines = (any(definitions_in(source.text(path), path)) for path in python)
    return 2 * len(python) >= len(own) and any(defines)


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
        self._sha = self.frozen.repository.sha
        self._questions = question_file.place(self.root)
        self._shown = self._questions.relative_to(self.root).as_posix()
        self.suits_stand_in = _is_mostly_python(self.frozen.source)

    def add_settings(self) -> None:
        path = self.root / "pyproject.toml"
        if find_pyproject(self.root) == path:
            self.notes.append(f"Left {path.name} alone: it has a [tool.{SETTINGS_TABLE}] table.")
            return
        self._writes.append(
            (path, "ab" if path.exists() else "xb", settings_table.addition(path, self.withhold))
        )
        withheld = f", withholding {some(self.withhold)}" if self.withhold else ""
        self.notes.append(f"Added [tool.{SETTINGS_TABLE}] to {path.name}{withheld}.")
        self.withhold = ()

    def add_questions(self, count: int, seed: int, *, keep_commit: bool) -> None:
        """With `keep_commit`, questions that were drawn earlier are measured at their own commit."""
        if self._exists(self._questions):
            self._sha = (question_file.commit_of(self._questions) if keep_commit else None) or self._sha
        elif questions := draw(self.frozen.source, count, seed):
            self._create(self._questions, question_file.render(questions, self._sha, seed))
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
        spread = ", ".join(f"{counts[dimension]} {dimension}" for dimension in TEMPLATES)
        self.notes.append(f"Wrote {self._shown}, from the source at {self._sha[:7]}: {spread}.")
        if len(questions) < wanted:
            self.notes.append(
                f"Only {len(questions)} of {wanted} questions had an answer that could be proved."
            )

    def add_workflow(self) -> None:
        if self._exists(path := self.root / workflow.PATH):
            return
        source = workflow.public_source()
        self._create(path, workflow.render(self.command("pytest"), self._shown, self.settings, source))
        self.notes.append(f"Wrote {workflow.PATH}.")
        if not source:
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
                with path.open(mode) as file:
                    file.write(content)
            except OSError as error:
                raise InputError(f"{path} cannot be written: {error.strerror}") from error

    def command(self, pytest: str, *, whole_sha: bool = True) -> list[str]:
        """It reads none of the repository's pytest configuration, which may need what is not installed."""
        declaring = (path for path in self.frozen.withheld if path.endswith((".py", *QUESTION_SUFFIXES)))
        # A path argument labels the run a subset, which is true only if there are other questions.
        is_all = all(path == self._shown for path in declaring)
        return [
            pytest,
            *WITHOUT_CONFIGURATION,
            *(["-o", f"testpaths={shlex.quote(self._shown)}"] if is_all else [self._shown]),
            f"--cbm-sha={self._sha if whole_sha else self._sha[:12]}",
            *(f"--cbm-withhold={pattern}" for pattern in self.withhold),
        ]
