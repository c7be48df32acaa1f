"""The controls of an experiment."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from .questions import Question
from .terms import AGGREGATIONS, CSV_FORMAT, Condition, PairKey


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Symbol:
    name: str
    file: str | None = None


@dataclass(frozen=True)
class Budget:
    """The limits of one agent session, the same in both conditions."""

    max_turns: int = 200
    max_tokens: int = 20_000_000
    max_tool_output_chars: int = 100_000
    max_output_tokens: int | None = None
    context_limit: int | None = None
    session_timeout: float = 1800
    request_timeout: float = 600
    retries: int = 6


@dataclass(frozen=True)
class RepositoryInfo:
    name: str
    remote: str | None
    sha: str
    shallow: bool
    partial: bool


@dataclass(frozen=True)
class CbmInfo:
    version: str
    stand_in: bool
    mode: str
    project: str
    environment: dict[str, str]
    repository_config: tuple[str, ...]
    symbols: tuple[Symbol, ...]
    skipped_files: int
    # The name and set-up of another MCP server, where it took CBM's place.
    server: str | None = None
    server_set_up: dict[str, Any] = field(default_factory=dict)
    # Two builds can share a version.
    executable_sha256: str | None = None
    # The tracked source that is not in the graph: files, and directories with a final slash.
    left_out: tuple[str, ...] = ()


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

    @property
    def probe(self) -> bool:
        return self.name == "probe"

    @property
    def spec(self) -> str:
        """As an option names it."""
        return f"{self.name}:{self.model}" if self.model else self.name


@dataclass(frozen=True)
class ConditionInfo:
    """`file_tools` names those of the graph condition's tools that are the baseline's."""

    instructions: str
    tools: tuple[ToolSpec, ...]
    file_tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class JudgeInfo:
    agent: AgentInfo
    system_prompt: str


@dataclass(frozen=True)
class PlannedPair:
    question_id: str
    replicate: int
    order: tuple[Condition, Condition]

    @property
    def key(self) -> PairKey:
        return self.question_id, self.replicate


@dataclass(frozen=True)
class Manifest:
    """Every control of the experiment, written before the first agent session."""

    format: str
    format_version: int
    plugin_version: str
    created: str
    repository: RepositoryInfo
    machine: dict[str, str]
    cbm: CbmInfo
    agent: AgentInfo
    system_prompt: str
    orientation: str | None
    budget: Budget
    seed: int
    replicates: int
    jobs: int
    condition_order: str
    warm_up: str
    aggregation: str
    grader: str
    gates: dict[str, float]
    subset: str | None
    picked_by_outcome: str | None
    withheld: tuple[str, ...]
    questions: tuple[Question, ...]
    not_applicable: dict[str, str]
    pairs: tuple[PlannedPair, ...]
    conditions: dict[Condition, ConditionInfo]
    gate_on: str = "estimate"
    judge: JudgeInfo | None = None
    id: str = ""
    departures: tuple[str, ...] = ()
    # What repeats the run, and where in the repository to give it.
    command: tuple[str, ...] = ()
    started_in: str = "."
    # The pairs that were collected but left to other runs. A `shard` alone passes no gate.
    elsewhere: tuple[PairKey, ...] = ()
    shard: str | None = None
    reuses_baselines: bool = False

    @property
    def identity(self) -> str:
        """Format 1 has no id."""
        return self.id or self.created

    @property
    def partial_shard(self) -> str | None:
        """Its shard, unless that holds every pair."""
        return self.shard if self.elsewhere else None

    @property
    def graph_tools(self) -> tuple[str, ...]:
        graph = self.conditions["graph"]
        return tuple(tool.name for tool in graph.tools if tool.name not in graph.file_tools)

    @property
    def by_median(self) -> bool:
        return self.aggregation == AGGREGATIONS["median"]

    @property
    def from_csv(self) -> bool:
        return self.format == CSV_FORMAT
