"""Everything that a report says, computed from a run's records. `summary.json` is this."""

from dataclasses import dataclass, replace

from ..records import Plan, Replacement, Run
from .checklist import Check, checklist_of
from .judging import Agreement, Judging, agreement_of, judging_of
from .performance import PerformanceResult, performance_gates, performance_of
from .ranking import Ranking, ranking_of
from .result import ConditionResult, result_of


@dataclass(frozen=True)
class Summary(ConditionResult):
    """The primary condition's result, with what belongs to the whole run.

    Only its `gates` decide. Those in `conditions` show how each would have fared.
    """

    conditions: dict[str, ConditionResult]
    ranking: Ranking | None
    shard_missing: bool
    judge: Judging | None
    agreement: Agreement | None
    performance: PerformanceResult | None
    not_applicable: dict[str, str]
    replaced_worktrees: list[Replacement]
    checklist: list[Check]

    @property
    def fails(self) -> bool:
        """As a gate for CI it must be no greener than pytest was, where any excluded pair is an error."""
        broken = bool(self.performance and self.performance.failure)
        in_error = any(result.unmeasured for result in self.conditions.values())
        return broken or self.shard_missing or any(in_error or not gate.passed for gate in self.gates)


def summarise(run: Run[Plan]) -> Summary:
    plan = run.plan
    results = {name: result_of(run, name) for name in plan.names}
    primary, judge = results[plan.names[0]], judging_of(run)
    performance = performance_of(run.performance) if run.performance else None
    on_performance = performance_gates(
        plan.settings.gates, performance, primary.index.cold_seconds, primary.incomplete
    )
    by_grader = [pair.run_id for pair in run.primary_pairs if not pair.excluded and not pair.applies]
    return Summary(
        **vars(replace(primary, gates=primary.gates + on_performance)),
        conditions=results,
        ranking=ranking_of(run, results) if len(results) > 1 else None,
        shard_missing=bool(run.manifest and (run.gap or plan.partial_shard)),
        judge=judge,
        agreement=agreement_of(run.second_opinions),
        performance=performance,
        not_applicable=plan.not_applicable | dict.fromkeys(by_grader, "the grader says so"),
        replaced_worktrees=list(run.replacements),
        checklist=checklist_of(run, primary, judge, performance),
    )
