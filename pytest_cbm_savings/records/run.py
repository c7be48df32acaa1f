"""A whole run, with what was added to it later."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from .manifest import JudgeInfo, Manifest, Plan
from .pairs import Pair
from .performance import IndexClass, Performance
from .questions import Grade, Question
from .terms import TrialKey
from .trials import Trial

SomePlan = TypeVar("SomePlan", bound=Plan, covariant=True)


@dataclass(frozen=True)
class ColdIndex:
    """The first index of one worktree, with the raw outputs of its preflight. `conditions` share it."""

    conditions: tuple[str, ...]
    worktree: int
    seconds: float | None
    calls: list[dict[str, Any]]
    index_class: IndexClass = "unknown"


@dataclass(frozen=True)
class Replacement:
    condition: str
    worktree: int
    reason: str


@dataclass(frozen=True)
class Stop:
    """Why a run did not do all its work. If a `setting` stopped it, `remedy` says what lets it go on."""

    reason: str
    setting: str | None = None
    remedy: Literal["raise", "remove"] | None = None


@dataclass(frozen=True)
class Ending:
    """How the run ended. A run that was killed has none. One that settled `skipped` all after its look."""

    stop: Stop | None = None
    skipped: tuple[TrialKey, ...] = ()


@dataclass(frozen=True)
class RunStart:
    """A later start of the run, or another machine that took part."""

    created: str
    machine: dict[str, str]
    resumed: bool


@dataclass(frozen=True)
class Grading:
    """The controls of a later grading, which replace the manifest's."""

    created: str
    grade_hooks: tuple[str, ...]
    judge: JudgeInfo | None
    questions: tuple[Question, ...]
    # A digest of the run's own grades, as they were then.
    basis: str


@dataclass(frozen=True)
class Sheet:
    """A person's grades, by run id and condition. `adopted` ones become the answers' scores."""

    created: str
    adopted: bool
    grades: dict[str, dict[str, Grade]]


@dataclass(frozen=True)
class SecondOpinion:
    """One answer's grade from the plugin, beside a person's."""

    run_id: str
    condition: str
    automatic: Grade
    by_person: Grade


@dataclass(frozen=True)
class Run(Generic[SomePlan]):
    """All that analysis needs, from a directory or a CSV. `grading` is 0 for the run's own grades."""

    plan: SomePlan
    trials: tuple[Trial, ...]
    indexes: tuple[ColdIndex, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    ending: Ending | None = None
    grading: int = 0
    second_opinions: tuple[SecondOpinion, ...] = ()
    performance: Performance | None = None
    starts: tuple[RunStart, ...] = ()
    # Why combined shards, or a usage CSV, are not the whole run.
    gap: str | None = None

    @property
    def manifest(self) -> Manifest | None:
        """A usage CSV has none."""
        return self.plan if isinstance(self.plan, Manifest) else None

    def pairs(self, name: str) -> list[Pair]:
        """Every attempt of that condition."""
        return [trial.pair(name) for trial in self.trials if name in trial.order]

    @property
    def primary_pairs(self) -> list[Pair]:
        return self.pairs(self.plan.names[0])

    @property
    def adopted_grades(self) -> int:
        return sum(s.graded_by == "person" for trial in self.trials for s in trial.sessions.values())
