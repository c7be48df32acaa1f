"""What collection found, and the hooks through which the user's code takes part."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..records import Grade, Question, Subset, TrialKey
from ..source import Source
from ..spec.questions import Declared

# Names a file in which `pytest --collect-only` leaves what it found, for `cbm-savings doctor`.
PLAN_VARIABLE = "CBM_SAVINGS_PLAN"
GradeHook = Callable[[Question, str, Source, Grade], object]


@dataclass(frozen=True)
class Invocation:
    """The command that repeats the run, and where in the repository to give it."""

    command: tuple[str, ...]
    directory: str


@dataclass(frozen=True)
class RunCommand:
    """Among pytest's plugins, it says that `cbm-savings run` started pytest, and what was typed.

    Without `paths`, that took every question, though it named their files to pytest. `asks` says whether
    the user is to be asked before any spending.
    """

    paths: tuple[str, ...]
    for_pytest: tuple[str, ...]
    asks: bool = False


@dataclass(frozen=True)
class Collected:
    """Under xdist a worker makes it and the controller, which collects nothing, acts on it."""

    declared: tuple[Declared, ...]
    trials: tuple[TrialKey, ...]
    not_applicable: dict[str, str]
    subset: Subset
    picked_by_outcome: str | None
    problems: tuple[str, ...]
    # Where each of our hooks is implemented.
    hooks: dict[str, tuple[str, ...]]
    # The trials that were deselected, or that belong to other shards.
    elsewhere: tuple[TrialKey, ...] = ()
    # These two are known once the commit has been read.
    derived: tuple[str, ...] = ()
    lapsed: dict[str, str] = field(default_factory=dict)

    @property
    def questions(self) -> list[Question]:
        return [entry.question for entry in self.declared]
