"""What the judge said about one pair."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from .terms import Side
from .usage import Usage

FactFinding = Literal["stated", "missing", "contradicted"]
FACT_FINDINGS: tuple[FactFinding, ...] = get_args(FactFinding)


@dataclass(frozen=True)
class Quotation:
    """A piece of the judge's evidence. `found` says whether the source has it there."""

    file: str
    line: int
    quote: str
    found: bool


@dataclass(frozen=True)
class FactCheck:
    """What an answer does with one of `expect.facts`."""

    fact: str
    finding: FactFinding


@dataclass(frozen=True)
class Marks:
    """One answer's marks in one pass, as the judge gave them."""

    correctness: float
    completeness: float
    specificity: float
    evidence: tuple[Quotation, ...]
    unconfirmed: tuple[str, ...]
    reason: str
    facts: tuple[FactCheck, ...] = ()


@dataclass(frozen=True)
class JudgePass:
    """One session of the judge. `shown` has the side behind A, then B. `void` says why it has no say."""

    shown: tuple[Side, ...]
    usage: Usage
    models: tuple[str, ...]
    marks: dict[Side, Marks] = field(default_factory=dict)
    better: Side | None = None
    void: str | None = None
    # A reply that the run did not live to read. A resumed run does.
    unread: str | None = None


@dataclass(frozen=True)
class Judgement:
    """`key` is a digest of the judge and of all that it was shown."""

    key: str
    passes: tuple[JudgePass, ...] = ()

    @property
    def valid(self) -> list[JudgePass]:
        return [attempt for attempt in self.passes if attempt.void is None]
