"""Which of the environment's "secrets" are only words, which a run must leave as they are.

With DB_PASSWORD=password, redacting `check_password` would hide nothing, since the commit holds that name,
and it would turn a right answer into a wrong one.
"""

from collections.abc import Iterable
from functools import cache
from typing import get_args

from ..records import DIFFICULTIES, FACT_FINDINGS, FIXED_NAMES, GradingMethod, Question
from ..redaction import Redactor, reads_as_words
from ..settings import Settings
from ..store.files import to_json
from ..worktrees.frozen import FrozenWorktrees


def redactor_for(settings: Settings, frozen: FrozenWorktrees, questions: Iterable[Question]) -> Redactor:
    """A generated key is redacted even if it was committed."""
    repository = frozen.repository

    @cache
    def own_text() -> str:
        agents = [settings.agent or "", settings.judge or ""]
        fixed = [*FIXED_NAMES, *get_args(GradingMethod), *FACT_FINDINGS, *DIFFICULTIES]
        fixed += [set_up.name for set_up in settings.conditions]
        return "\n".join([frozen.name, *agents, *fixed, *repository.tree, to_json(list(questions))])

    def is_public(secret: str) -> bool:
        # CI often has the commit in a variable such as CACHE_KEY.
        if secret in repository.sha:
            return True
        if not reads_as_words(secret):
            return False
        return secret in own_text() or bool(repository.files_containing([secret], ["*"]))

    return Redactor().sparing(is_public)
