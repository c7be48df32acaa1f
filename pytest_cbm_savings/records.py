"""The frozen records that every other module exchanges, and that the run directory holds."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal, NotRequired, TypedDict, TypeVar, get_args

Condition = Literal["graph", "baseline"]
Window = Literal["full_session", "answering"]
Outcome = Literal["answered", "empty_answer", "budget_spent", "context_overflow", "timed_out", "failed"]
Verdict = Literal["PASS", "PARTIAL", "FAIL", "not_applicable", "ungraded"]

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
WINDOWS: tuple[Window, ...] = get_args(Window)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
SCORES = {"PASS": 1.0, "PARTIAL": 0.5, "FAIL": 0.0}
DIMENSIONS = ("definition", "relationship", "retrieval", "architecture", "cross-cutting")
GRAPH_TOOLS = (
    "search_graph",
    "trace_path",
    "query_graph",
    "get_code_snippet",
    "get_architecture",
    "search_code",
)
FILE_TOOLS = ("list_files", "grep", "read_file")
RUN_FORMAT = "pytest-cbm-savings run"


class Expect(TypedDict, total=False):
    mentions: list[str]
    cites: list[str]
    forbids: list[str]
    max_extra: int


class Target(TypedDict):
    kind: Literal["definition", "callers", "source"]
    symbol: str
    file: NotRequired[str]


@dataclass(frozen=True)
class Question:
    """One question about the repository. Without an `id`, one is derived from its text."""

    question: str
    _: KW_ONLY
    id: str = ""
    dimension: str | None = None
    expect: Expect | None = None
    answer: str | None = None
    target: Target | None = None
    applies: bool = True
    notes: str | None = None


@dataclass(frozen=True)
class Grade:
    """A verdict on one answer, with the evidence for it."""

    verdict: Verdict
    reason: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"a verdict is one of {', '.join(VERDICTS)}, not {self.verdict!r}")

    @property
    def score(self) -> float | None:
        return SCORES.get(self.verdict)


Number = TypeVar("Number", int, float)


def total_of(counts: Iterable[Number | None]) -> Number | None:
    """A sum that is N/A if there is nothing to add or any part is N/A."""
    parts = list(counts)
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None


@dataclass(frozen=True)
class Usage:
    """What a request or a window used. `None` is N/A. Input includes cache, output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    tool_calls: int | None = None
    wall_time_ms: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    # What it would cost if all input had the plain price, with no cache reads or writes.
    uncached_cost_usd: float | None = None


def added_up(parts: Sequence[Usage]) -> Usage:
    return Usage(*(total_of(getattr(part, f.name) for part in parts) for f in fields(Usage)))


@dataclass(frozen=True)
class SessionRecord:
    """One agent session: one side of a pair."""

    outcome: Outcome
    answer: str = ""
    detail: str = ""
    usage: dict[Window, Usage] = field(default_factory=dict)
    graph_calls: int | None = None
    models: tuple[str, ...] = ()
    grade: Grade = Grade("ungraded")

    @property
    def score(self) -> float | None:
        return self.grade.score


@dataclass(frozen=True)
class Exclusion:
    kind: str
    reason: str
    condition: Condition | None = None


# What a pair is on disk until its last check has passed.
UNFINISHED = Exclusion("unfinished", "the run ended before this pair did")


@dataclass(frozen=True)
class Pair:
    """One attempt at one replicate of one question, in both conditions."""

    run_id: str
    question_id: str
    replicate: int
    attempt: int
    order: tuple[Condition, Condition]
    sessions: dict[Condition, SessionRecord] = field(default_factory=dict)
    refresh_seconds: float | None = None
    excluded: Exclusion | None = None
    grader_error: str | None = None

    @property
    def graph(self) -> SessionRecord:
        return self.sessions["graph"]

    @property
    def baseline(self) -> SessionRecord:
        return self.sessions["baseline"]

    @property
    def finished(self) -> bool:
        return self.excluded != UNFINISHED

    @property
    def applies(self) -> bool:
        return all(session.grade.verdict != "not_applicable" for session in self.sessions.values())

    @property
    def counted(self) -> bool:
        return self.excluded is None and self.applies


@dataclass(frozen=True)
class UsageRow:
    """One line of `usage.csv`. The field order is the header."""

    run_id: str
    condition: Condition
    repo_sha: str
    question_id: str
    window: Window
    input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    tool_calls: int | None
    wall_time_ms: int | None
    answer_artifact: str
    quality_score: float | None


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

    @property
    def probe(self) -> bool:
        return self.name == "probe"


@dataclass(frozen=True)
class ConditionInfo:
    instructions: str
    tools: tuple[ToolSpec, ...]


@dataclass(frozen=True)
class PlannedPair:
    question_id: str
    replicate: int
    order: tuple[Condition, Condition]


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


@dataclass(frozen=True)
class ColdIndex:
    """The first index of one graph worktree, with the raw outputs of its preflight."""

    worktree: int
    seconds: float | None
    calls: list[dict[str, Any]]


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
class Run:
    """All that analysis needs from a run directory."""

    manifest: Manifest
    pairs: tuple[Pair, ...]
    indexes: tuple[ColdIndex, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    ending: Ending | None = None
