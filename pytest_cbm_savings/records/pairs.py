"""Sessions, and the pair that a condition's session makes with the baseline's."""

from dataclasses import dataclass, field

from .judgements import Judgement
from .performance import IndexClass
from .questions import UNGRADED, Grade
from .terms import GradedBy, Outcome, Side, TrialKey, Window
from .usage import Split, Usage, known_part


@dataclass(frozen=True)
class Provenance:
    """Where a session really ran: the run's identity and date, and the attempt in it."""

    run: str
    created: str
    run_id: str


@dataclass(frozen=True)
class Refresh:
    seconds: float
    index_class: IndexClass


@dataclass(frozen=True)
class SessionRecord:
    """One agent session."""

    outcome: Outcome
    answer: str = ""
    detail: str = ""
    usage: dict[Window, Usage] = field(default_factory=dict)
    graph_calls: int | None = None
    models: tuple[str, ...] = ()
    grade: Grade = UNGRADED
    graded_by: GradedBy | None = None
    split: Split | None = None
    # The graph calls that gave an error, as far as the plugin saw their results.
    graph_errors: int = 0
    # How often it called each of the graph's tools, as far as its client names its calls.
    graph_tools_called: dict[str, int] = field(default_factory=dict)
    # Set if an earlier attempt paid for it. It is `reused` if that was in another run.
    first_in: Provenance | None = None
    reused: bool = False
    # The index call that came right before it, unless that was the cold one.
    refresh: Refresh | None = None
    # What its requests are known to have used, if there were any and `full_session` has no total.
    partial_usage: Usage | None = None

    @property
    def score(self) -> float | None:
        return self.grade.score

    @property
    def full_session(self) -> Usage:
        """All N/A if the session did not report it."""
        return self.usage.get("full_session", Usage())

    @property
    def least_usage(self) -> Usage:
        """What it is known to have used."""
        return self.partial_usage or known_part([self.full_session])

    @property
    def never_began(self) -> bool:
        """Whether it ended before any reply, so that its lack of counts hides nothing."""
        whole = self.full_session
        active = self.partial_usage or whole.total_tokens or whole.tool_calls or self.models
        return self.outcome in ("failed", "context_overflow") and not active

    @property
    def used_graph(self) -> bool:
        """Unless it is known that no call to the graph succeeded."""
        return self.graph_calls is None or self.graph_calls > self.graph_errors

    def same_model_as(self, other: "SessionRecord") -> bool:
        """As far as both show their models."""
        return not (self.models and other.models) or self.models == other.models


@dataclass(frozen=True)
class Exclusion:
    """`condition` names the session at fault. Without one, it concerns the whole trial."""

    kind: str
    reason: str
    condition: str | None = None


# What a trial is on disk until its last check has passed.
UNFINISHED = Exclusion("unfinished", "the run ended before this pair did")


@dataclass(frozen=True)
class Pair:
    """One condition and the baseline, in one attempt at one replicate of one question."""

    run_id: str
    question_id: str
    replicate: int
    attempt: int
    condition: str
    sessions: dict[Side, SessionRecord] = field(default_factory=dict)
    excluded: Exclusion | None = None
    grader_error: str | None = None
    judgement: Judgement | None = None

    @property
    def key(self) -> TrialKey:
        return self.question_id, self.replicate

    @property
    def graph(self) -> SessionRecord:
        return self.sessions["graph"]

    @property
    def baseline(self) -> SessionRecord:
        return self.sessions["baseline"]

    @property
    def finished(self) -> bool:
        return not (self.excluded and self.excluded.kind == UNFINISHED.kind)

    @property
    def applies(self) -> bool:
        return all(session.grade.verdict != "not_applicable" for session in self.sessions.values())

    @property
    def counted(self) -> bool:
        return self.excluded is None and self.applies

    @property
    def awaits_judge(self) -> bool:
        left = (s.graded_by == "judge" and s.grade.verdict == "ungraded" for s in self.sessions.values())
        return any(left) and self.counted
