"""What collection found, and the hooks through which the user's code takes part."""

from collections.abc import Callable
from dataclasses import dataclass

from ..records import Grade, PairKey, Question
from ..source import Source
from ..spec.questions import Declared

# Names a file in which `pytest --collect-only` leaves its plan, for `cbm-savings doctor`.
PLAN_VARIABLE = "CBM_SAVINGS_PLAN"
GradeHook = Callable[[Question, str, Source, Grade], object]


@dataclass(frozen=True)
class Invocation:
    """The command that repeats the run, and where in the repository to give it."""

    command: tuple[str, ...]
    directory: str


@dataclass(frozen=True)
class Plan:
    """Under xdist a worker makes it and the controller, which collects nothing, acts on it."""

    declared: tuple[Declared, ...]
    pairs: tuple[PairKey, ...]
    not_applicable: dict[str, str]
    subset: str | None
    picked_by_outcome: str | None
    problems: tuple[str, ...]
    # Where each of our hooks is implemented.
    hooks: dict[str, tuple[str, ...]]
    # The pairs that were deselected, or that belong to other shards.
    elsewhere: tuple[PairKey, ...] = ()

    @property
    def questions(self) -> list[Question]:
        return [entry.question for entry in self.declared]
