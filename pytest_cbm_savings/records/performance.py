"""CBM's latency and stability, which are a result of their own."""

from dataclasses import dataclass, field
from typing import Any, Literal

PERFORMANCE_FORMAT = "pytest-cbm-savings performance run"
IndexClass = Literal["full-source", "artifact-assisted", "incremental", "unknown"]
Phase = Literal["cold", "warm-up", "warm"]
# Each leg of a soak, with the folder that the method gives it.
LEGS = {"mixed": "soak-results", "query-leak": "soak-results-query-leak"}


@dataclass(frozen=True)
class Route:
    kind: IndexClass = "unknown"
    why: str = "CBM kept no log"


@dataclass(frozen=True)
class Query:
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class PerformanceSetup:
    """The controls, written before the first index. `rounds` marks each pass over the workload."""

    format: str
    format_version: int
    created: str | None = None
    repository: str | None = None
    sha: str | None = None
    machine: dict[str, str] = field(default_factory=dict)
    cbm_version: str | None = None
    stand_in: bool = False
    mode: str | None = None
    cbm_environment: dict[str, str] = field(default_factory=dict)
    withheld: tuple[str, ...] = ()
    workload: str | None = None
    rounds: tuple[Phase, ...] = ()
    soak: Literal["plugin", "soak-legs.sh"] | None = None
    soak_minutes: float | None = None
    gates: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class IndexRun:
    """`artifact_present` is from before the call. `log` is a path in the run directory."""

    step: str
    artifact_present: bool
    seconds: float
    error: str | None
    route: Route
    log: str | None
    peak_rss_bytes: int | None
    database_bytes: int | None


@dataclass(frozen=True, slots=True)
class TimedCall:
    """A call that is `lost` got no usable reply. `cbm_ms` is the duration in CBM's own log."""

    timestamp: float
    tool: str
    duration_ms: float
    error: str | None = None
    lost: bool = False
    empty: bool = False
    cbm_ms: float | None = None
    phase: Phase = "warm"


@dataclass(frozen=True, slots=True)
class Sample:
    """One line of `metrics.csv`. The field order is the header."""

    timestamp: float
    uptime_s: float | None
    rss_bytes: float | None
    heap_committed: float | None
    fd_count: float | None
    query_count: float | None
    query_max_us: float | None


@dataclass(frozen=True)
class Finish:
    """How a measurement ended. One that was killed has none."""

    failure: str | None = None
    restarts: int | None = None


@dataclass(frozen=True)
class Latency:
    """`before` and `after` are CBM's diagnostics around the queries."""

    indexes: tuple[IndexRun, ...]
    calls: tuple[TimedCall, ...]
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    finish: Finish


@dataclass(frozen=True)
class Leg:
    calls: tuple[TimedCall, ...]
    samples: tuple[Sample, ...]
    finish: Finish


@dataclass(frozen=True)
class Performance:
    setup: PerformanceSetup
    latency: Latency | None
    legs: dict[str, Leg]
