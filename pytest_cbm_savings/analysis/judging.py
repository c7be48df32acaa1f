"""How the judge behaved, what it used, and how far a person agrees with the grades."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..records import BASELINE, AgentInfo, Plan, Run, SecondOpinion, Usage, added_up
from .quality import mean_of
from .rubric import flags, preference

_FAMILIES = {
    "Claude": r"claude|anthropic|sonnet|opus|haiku",
    "GPT": r"gpt|codex|\bo\d",
    "Gemini": r"gemini|gemma",
    "Mistral": r"(?:mis|mix|code|dev|magis)s?tral",
    "DeepSeek": r"deepseek",
    "Qwen": r"qwen|qwq",
    "Llama": r"llama",
}


@dataclass(frozen=True)
class Flagged:
    run_id: str
    question_id: str
    condition: str
    reasons: list[str]


@dataclass(frozen=True)
class Judging:
    """`same_family` is `None` if a model is not named. `preferred` counts passes, by A, B or neither."""

    model: str | None
    client: str
    answered_by: list[str]
    same_family: bool | None
    sessions: int
    void_sessions: int
    usage: Usage
    preferred: dict[str, int]
    evidence_checked: int
    evidence_invented: int
    flagged: list[Flagged]


def judging_of(run: Run[Plan]) -> Judging | None:
    if not (run.manifest and run.manifest.judge):
        return None
    judge = run.manifest.judge.agent
    judged = [(pair, pair.judgement) for name in run.plan.names for pair in run.pairs(name) if pair.judgement]
    passes = [attempt for _, judgement in judged for attempt in judgement.passes]
    models = sorted({name for attempt in passes for name in attempt.models})
    ours = _families(judge, models)
    theirs = _families(
        run.manifest.agent, (m for t in run.trials for s in t.sessions.values() for m in s.models)
    )
    evidence = [q for attempt in passes for marks in attempt.marks.values() for q in marks.evidence]
    positions = Counter(
        "AB"[attempt.shown.index(preferred)] if (preferred := preference(attempt)) else "neither"
        for attempt in passes
        if attempt.void is None and len(attempt.shown) == 2
    )
    return Judging(
        model=judge.model,
        client=judge.client,
        answered_by=models,
        same_family=not run.manifest.agent.probe and (bool(ours & theirs) if ours and theirs else None),
        sessions=len(passes),
        void_sessions=sum(attempt.void is not None for attempt in passes),
        # A session that no model answered has no tokens to add.
        usage=added_up([a.usage for a in passes if a.models or a.void is None or a.usage.total_tokens]),
        preferred={position: positions[position] for position in ("A", "B", "neither")},
        evidence_checked=len(evidence),
        evidence_invented=sum(not quotation.found for quotation in evidence),
        flagged=[
            Flagged(pair.run_id, pair.question_id, pair.condition, reasons)
            for pair, judgement in judged
            if pair.counted and (reasons := flags(judgement))
        ],
    )


def _families(agent: AgentInfo, answered_by: Iterable[str]) -> set[str]:
    """An unknown model's family is the word that its name begins with."""
    names = set(answered_by) or {agent.model or ""} - {""}
    found = set()
    for name in (name.lower().rpartition("/")[2] for name in names):
        known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
        found.add(next(known, re.split(r"[\W\d_]", name)[0] or name))
    return found


@dataclass(frozen=True)
class Disagreement:
    run_id: str
    condition: str
    automatic: str
    by_person: str


@dataclass(frozen=True)
class Agreement:
    """Over the answers that both graded. `kappa` is Cohen's, on the three verdicts."""

    on_sheet: int
    answers: int
    agreed: int
    kappa: float | None
    automatic_mean: dict[str, float | None]
    person_mean: dict[str, float | None]
    disagreements: list[Disagreement]


def agreement_of(opinions: Sequence[SecondOpinion]) -> Agreement | None:
    if not opinions:
        return None
    both = [o for o in opinions if o.automatic.score is not None and o.by_person.score is not None]
    differing = [o for o in both if o.automatic.verdict != o.by_person.verdict]
    count, agreed = len(both), len(both) - len(differing)
    ours, theirs = Counter(o.automatic.verdict for o in both), Counter(o.by_person.verdict for o in both)
    chance = sum(ours[verdict] * theirs[verdict] for verdict in ours)

    names = sorted({opinion.condition for opinion in opinions}, key=lambda name: (name == BASELINE, name))

    def means(grader: str) -> dict[str, float | None]:
        return {c: mean_of([getattr(o, grader).score for o in both if o.condition == c]) for c in names}

    return Agreement(
        on_sheet=len(opinions),
        answers=count,
        agreed=agreed,
        kappa=(count * agreed - chance) / (count**2 - chance) if chance < count**2 else None,
        automatic_mean=means("automatic"),
        person_mean=means("by_person"),
        disagreements=[
            Disagreement(o.run_id, o.condition, o.automatic.verdict, o.by_person.verdict) for o in differing
        ],
    )
