"""The scope of a run's claim."""

from collections import Counter
from dataclasses import dataclass

from ..records import AGGREGATIONS, DIMENSIONS, AgentInfo, Pair, Run


@dataclass(frozen=True)
class Scope:
    """What the claim is about. It goes no further."""

    repository: str
    sha: str
    questions: int
    dimensions: dict[str, int]
    replicates: int
    planned_pairs: int
    counted_pairs: int
    subset: str | None
    agent: str
    model: str | None
    answered_by: list[str]
    client: str
    caveats: list[str]
    prices: str | None
    probe: bool
    tokenizer: str | None
    cbm_version: str
    stand_in: bool
    mode: str
    skipped_files: int
    machine: dict[str, str]
    aggregation: str
    grader: str
    grading: int
    from_csv: bool

    @property
    def by_median(self) -> bool:
        return self.aggregation == AGGREGATIONS["median"]


def scope_of(run: Run, counted: list[Pair]) -> Scope:
    manifest = run.manifest
    measured = {pair.question_id for pair in counted}
    dimensions = Counter(question.dimension for question in manifest.questions if question.id in measured)
    skipped = (
        f"{len(run.ending.skipped)} skipped while running" if run.ending and run.ending.skipped else None
    )
    return Scope(
        repository=manifest.repository.name,
        sha=manifest.repository.sha,
        questions=len(measured),
        dimensions={name: dimensions[name] for name in DIMENSIONS},
        replicates=manifest.replicates,
        planned_pairs=len(manifest.pairs),
        counted_pairs=len(counted),
        subset="; ".join(filter(None, [manifest.subset, skipped])) or None,
        agent=manifest.agent.name,
        model=manifest.agent.model,
        answered_by=sorted({name for pair in counted for s in pair.sessions.values() for name in s.models}),
        client=manifest.agent.client,
        caveats=list(manifest.agent.caveats),
        prices=_price_sources(manifest.agent),
        probe=manifest.agent.probe,
        tokenizer=manifest.agent.tokenizer,
        cbm_version=manifest.cbm.version,
        stand_in=manifest.cbm.stand_in,
        mode=manifest.cbm.mode,
        skipped_files=manifest.cbm.skipped_files,
        machine=manifest.machine,
        aggregation=manifest.aggregation,
        grader=manifest.grader,
        grading=run.grading,
        from_csv=manifest.from_csv,
    )


def _price_sources(agent: AgentInfo) -> str | None:
    own = f"your prices for {', '.join(agent.prices)}, else " * bool(agent.prices)
    return agent.price_source and own + agent.price_source
