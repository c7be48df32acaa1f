"""A trial: one session of each condition, on one replicate of one question. It is one pytest item."""

from dataclasses import dataclass, field

from .judgements import Judgement
from .pairs import UNFINISHED, Exclusion, Pair, SessionRecord
from .terms import BASELINE, Side, TrialKey


@dataclass(frozen=True)
class Trial:
    """One attempt. `order`, `sessions` and `judgements` go by the conditions' names."""

    run_id: str
    question_id: str
    replicate: int
    attempt: int
    order: tuple[str, ...]
    sessions: dict[str, SessionRecord] = field(default_factory=dict)
    exclusions: tuple[Exclusion, ...] = ()
    grader_error: str | None = None
    judgements: dict[str, Judgement] = field(default_factory=dict)

    @property
    def key(self) -> TrialKey:
        return self.question_id, self.replicate

    @property
    def names(self) -> list[str]:
        """Of the conditions that are measured against the baseline."""
        return [name for name in self.order if name != BASELINE]

    def pair(self, name: str) -> Pair:
        """A session that failed excludes only the pairs that it is in."""
        sides: dict[Side, str] = {"graph": name, "baseline": BASELINE}
        return Pair(
            run_id=self.run_id,
            question_id=self.question_id,
            replicate=self.replicate,
            attempt=self.attempt,
            condition=name,
            sessions={side: self.sessions[own] for side, own in sides.items() if own in self.sessions},
            excluded=next((e for e in self.exclusions if e.condition in (None, name, BASELINE)), None),
            grader_error=self.grader_error,
            judgement=self.judgements.get(name),
        )

    @property
    def pairs(self) -> list[Pair]:
        return [self.pair(name) for name in self.names]

    @property
    def sound(self) -> list[str]:
        """The sessions that are in a pair that is not excluded."""
        names = [pair.condition for pair in self.pairs if not pair.excluded]
        return [*names, BASELINE] if names else []

    @property
    def counted(self) -> list[str]:
        """The sessions that are in a pair that counts."""
        names = [pair.condition for pair in self.pairs if pair.counted]
        return [*names, BASELINE] if names else []

    @property
    def models(self) -> tuple[str, ...]:
        """Those that answered its sound sessions, as far as these show it."""
        return tuple(sorted({model for name in self.sound for model in self.sessions[name].models}))

    @property
    def finished(self) -> bool:
        return UNFINISHED not in self.exclusions

    @property
    def awaits_judge(self) -> bool:
        return any(pair.awaits_judge for pair in self.pairs)

    @property
    def settled(self) -> bool:
        """Whether a resumed run would leave it as it is."""
        return not (self.exclusions or self.grader_error or self.awaits_judge)

    def file_stem(self, kind: str, name: str) -> str:
        """How the files of one pair's preflight or judge begin."""
        return kind if len(self.names) == 1 else f"{kind}-{name}"
