"""A whole run, with what was added to it later."""

from dataclasses import dataclass
from typing import Any

from .manifest import JudgeInfo, Manifest
from .pairs import Pair
from .performance import IndexClass, Performance
from .questions import Grade, Question
from .terms import Condition


@dataclass(frozen=True)
class ColdIndex:
    """The first index of one graph worktree, with the raw outputs of its preflight."""

    worktree: int
    seconds: float | None
    calls: list[dict[str, Any]]
    index_class: IndexClass = "unknown"


@dataclass(frozen=True)
class Replacement:
    condition: Condition
    worktree: int
    reason: str


@dataclass(frozen=True)
class Ending:
    """How the run ended. A run that was killed has none."""

    cut_short: str | None = None
    skipped: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Sitting:
    """A later start of the run, or another machine that took part."""

    created: str
    machine: dict[str, str]
    resumed: bool


@dataclass(frozen=True)
class Grading:
    """The controls of a later grading, which replace the manifest's."""

    created: str
    grader: str
    judge: JudgeInfo | None
    questions: tuple[Question, ...]
    # A digest of the run's own grades, as they were then.
    basis: str


@dataclass(frozen=True)
class Sheet:
    """A person's grades, by run id. `adopted` ones become the answers' scores."""

    created: str
    adopted: bool
    grades: dict[str, dict[Condition, Grade]]


@dataclass(frozen=True)
class SecondOpinion:
    """One answer's grade from the plugin, beside a person's."""

    run_id: str
    condition: Condition
    automatic: Grade
    by_person: Grade


@dataclass(frozen=True)
class Run:
    """All that analysis needs from a run directory. `grading` is 0 for the run's own grades."""

    manifest: Manifest
    pairs: tuple[Pair, ...]
    indexes: tuple[ColdIndex, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    ending: Ending | None = None
    grading: int = 0
    second_opinions: tuple[SecondOpinion, ...] = ()
    performance: Performance | None = None
    sittings: tuple[Sitting, ...] = ()
    # Why combined shards, or a usage CSV, are not the whole run.
    gap: str | None = None

    @property
    def adopted_grades(self) -> int:
        return sum(s.graded_by == "person" for pair in self.pairs for s in pair.sessions.values())
