"""The file of tasks that `init --from-history` writes."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

import yaml

from ..errors import InputError
from ..globs import matching
from ..records import Question
from ..source import Source
from ..truth.history import Tasks, draw_tasks
from ..worktrees.frozen import FrozenWorktrees
from ..worktrees.log import CommitLog
from ..worktrees.private import PrivateRepository
from ..worktrees.withholding import withheld_files
from .settings_table import must_withhold

NAME = "history.cbm.yaml"
HEADER = """\
# Made from commit messages by `cbm-savings init --from-history`, and meant for review before you measure.
# Compare each task with `git show FROM_COMMIT`. Delete one that is vague or could be done elsewhere, and
# move a file that need not change from `items` to `allowed`.
# Every task is asked at `sha`, before its change was made. A model may remember a public commit.
"""


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, which people can read and edit."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def draw(frozen: FrozenWorktrees, withhold: Sequence[str], count: int, seed: int) -> tuple[Tasks, list[str]]:
    """The tasks, and what a run must withhold at their commit besides the patterns of `withhold`."""
    lacking: list[str] = []
    with ExitStack() as opened:

        def can_measure(sha: str) -> bool:
            # A run refuses a pattern that matches nothing.
            paths = list(PrivateRepository(frozen.repository.path, sha).tree)
            return all(matching(paths, pattern) for pattern in withhold)

        def source_at(sha: str) -> Source:
            repository = opened.enter_context(closing(PrivateRepository(frozen.repository.path, sha)))
            lacking.extend(must_withhold(repository, withhold))
            withheld = withheld_files(repository, [*withhold, *lacking])
            return FrozenWorktrees(frozen.scratch, repository, frozen.name, withheld).source

        tasks = draw_tasks(CommitLog(frozen.repository), can_measure, source_at, count, seed)
    if not tasks.questions:
        raise InputError(
            f"--from-history: no commit makes a task, so nothing was written.\n{left_out(tasks)}"
        )
    return tasks, lacking


def left_out(tasks: Tasks) -> str:
    lines = (f"{number:>5}  {reason}" for reason, number in tasks.left_out.most_common())
    return "\n".join([f"Commits left out: {tasks.left_out.total()}", *lines])


def render(questions: Sequence[Question]) -> str:
    return "\n".join([HEADER, *map(_entry, questions)])


def _entry(question: Question) -> str:
    keys = ("id", "question", "expect", "dimension", "difficulty", "sha", "from_commit")
    values = {key: getattr(question, key) for key in keys if getattr(question, key)}
    return yaml.dump([values], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
