"""Questions, and the grades of their answers."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self, TypedDict

from .targets import Difficulty, Target
from .terms import SCORES, VERDICTS, GradeName

# Which keys of `expect` a grade rests on. Keywords are `mentions`, `cites` and `forbids`.
GradingMethod = Literal["items", "source", "keywords"]


class Expect(TypedDict, total=False):
    items: list[str]
    allowed: list[str]
    source: str
    facts: list[str]
    mentions: list[str]
    cites: list[str]
    forbids: list[str]
    max_extra: int


@dataclass(frozen=True)
class Question:
    """One question about the repository. Without an `id`, one is derived from its text.

    `sha` is the commit at which it is to be asked, and `from_commit` the commit that it was made from.
    """

    question: str
    _: KW_ONLY
    id: str = ""
    dimension: str | None = None
    expect: Expect | None = None
    answer: str | None = None
    target: Target | None = None
    applies: bool = True
    notes: str | None = None
    generated: bool = False
    difficulty: Difficulty | None = None
    sha: str | None = None
    from_commit: str | None = None


def _band(score: float) -> GradeName:
    return "PASS" if score >= 0.8 else "PARTIAL" if score >= 0.4 else "FAIL"


@dataclass(frozen=True)
class Grade:
    """A verdict on one answer, with the evidence for it. `points` is its score on the finer rubric.

    `precision` and `recall` are against `expect.items`. `has_block` is `None` where nobody looked.
    """

    verdict: GradeName
    reason: str = ""
    points: float | None = None
    _: KW_ONLY
    precision: float | None = None
    recall: float | None = None
    method: GradingMethod | None = None
    has_block: bool | None = None

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"a verdict is one of {', '.join(VERDICTS)}, not {self.verdict!r}")
        if self.points is not None and not (0 <= self.points <= 1 and _band(self.points) == self.verdict):
            raise ValueError(f"{self.points!r} is not the score of a {self.verdict}")

    @classmethod
    def of(cls, points: float, reason: str = "") -> Self:
        return cls(_band(points), reason, points)

    @property
    def score(self) -> float | None:
        return SCORES.get(self.verdict) if self.points is None else self.points


UNGRADED = Grade("ungraded")
