"""What a run set out to measure, and under which controls."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

from ..settings import Settings, settings_of
from .conditions import Condition
from .questions import Question
from .terms import TrialKey

# How often a 95% interval may miss.
ERROR_RATE = 0.05


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class RepositoryInfo:
    name: str
    remote: str | None
    sha: str
    shallow: bool
    partial: bool
    files: int | None = None
    language: str | None = None


@dataclass(frozen=True)
class AgentInfo:
    name: str
    model: str | None
    client: str
    endpoint: str | None = None
    tokenizer: str | None = None
    request_options: dict[str, Any] = field(default_factory=dict)
    # Where costs come from, and the user's own prices, which come first.
    price_source: str | None = None
    prices: dict[str, dict[str, float]] = field(default_factory=dict)
    # What the client cannot guarantee, for every report to say.
    caveats: tuple[str, ...] = ()
    # Who pays, as in "the key in OPENAI_API_KEY". It never holds the key itself.
    credential: str | None = None
    # What the launcher changed in a coding agent.
    changes: tuple[str, ...] = ()

    @property
    def probe(self) -> bool:
        return self.name == "probe"

    @property
    def spec(self) -> str:
        """As an option names it."""
        return f"{self.name}:{self.model}" if self.model else self.name


@dataclass(frozen=True)
class JudgeInfo:
    agent: AgentInfo
    system_prompt: str


@dataclass(frozen=True)
class PlannedTrial:
    """`order` has the conditions' names, the baseline's too."""

    question_id: str
    replicate: int
    order: tuple[str, ...]

    @property
    def key(self) -> TrialKey:
        return self.question_id, self.replicate


@dataclass(frozen=True)
class Looks:
    """The run asks its questions in this `order`, and looks at the results `after` so many of them.

    The last look is the end. Each interval has the `error_rate`, so that all looks together keep to 5%.
    """

    order: tuple[str, ...]
    after: tuple[int, ...]
    error_rate: float

    def __post_init__(self) -> None:
        rising = all(earlier < later for earlier, later in pairwise((0, *self.after)))
        if not (rising and self.after[-1:] == (len(self.order),) and 0 < self.error_rate <= ERROR_RATE):
            raise ValueError("the looks do not fit their questions, or their error rate is out of range")


@dataclass(frozen=True)
class Subset:
    """The user's choices that made a run less than all of their questions."""

    paths: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    skipped_modules: tuple[str, ...] = ()
    # Of those that were `collected`.
    deselected: int = 0
    collected: int = 0
    skipped_by_marks: int = 0


@dataclass(frozen=True, kw_only=True)
class _Plan:
    """What the analysis needs, wherever the results come from."""

    # The settings that are controls, by key.
    controls: dict[str, Any]
    questions: tuple[Question, ...]
    trials: tuple[PlannedTrial, ...]
    not_applicable: dict[str, str] = field(default_factory=dict)
    # The questions whose `expect` was derived from the source, and why that failed for those that lapsed.
    derived: tuple[str, ...] = ()
    lapsed: dict[str, str] = field(default_factory=dict)
    subset: Subset = Subset()
    picked_by_outcome: str | None = None
    # The trials that were collected but left to other runs. A `shard` alone passes no gate.
    elsewhere: tuple[TrialKey, ...] = ()
    shard: str | None = None
    looks: Looks | None = None

    @cached_property
    def settings(self) -> Settings:
        """The `controls`, with their types. All other settings have their defaults."""
        return settings_of(self.controls)

    @property
    def error_rate(self) -> float:
        """For each of its intervals."""
        return self.looks.error_rate if self.looks else ERROR_RATE

    @property
    def partial_shard(self) -> str | None:
        """Its shard, unless that holds every trial."""
        return self.shard if self.elsewhere else None


@dataclass(frozen=True, kw_only=True)
class ImportedPlan(_Plan):
    """What a usage CSV shows of its experiment. The plugin's own run ids name the probe and the stand-in."""

    file: str
    sha: str
    names: tuple[str, ...]
    probe: bool
    stand_in: bool


@dataclass(frozen=True, kw_only=True)
class Manifest(_Plan):
    """Every control of the experiment, written before the first agent session."""

    format: str
    format_version: int
    plugin_version: str
    id: str
    created: str
    repository: RepositoryInfo
    withheld: tuple[str, ...]
    machine: dict[str, str]
    agent: AgentInfo
    baseline: Condition
    # The first is the primary one.
    conditions: tuple[Condition, ...]
    # The words, after the shared prompt, that ask for an answer block.
    answer_request: str = ""
    warm_up_sessions: int = 0
    judge: JudgeInfo | None = None
    # Where pytest_cbm_grade is implemented.
    grade_hooks: tuple[str, ...] = ()
    reuses_baselines: bool = False
    # What repeats the run, and where in the repository to give it.
    command: tuple[str, ...] = ()
    started_in: str = "."

    @property
    def sha(self) -> str:
        return self.repository.sha

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(condition.name for condition in self.conditions)

    @property
    def probe(self) -> bool:
        return self.agent.probe

    @property
    def stand_in(self) -> bool:
        return any(condition.is_stand_in for condition in self.conditions)

    @property
    def graph_tools(self) -> tuple[str, ...]:
        """Those of every condition."""
        return tuple(dict.fromkeys(name for condition in self.conditions for name in condition.graph_tools))

    def condition(self, name: str) -> Condition:
        return next(found for found in (*self.conditions, self.baseline) if found.name == name)


Plan = Manifest | ImportedPlan
