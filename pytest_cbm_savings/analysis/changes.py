"""Two runs, A and B, paired by question. Each question counts once, with the mean of its replicates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import fsum
from statistics import fmean, median

from ..records import Manifest, Pair, Plan, Provenance, Run, SessionRecord, Side
from ..spec.gates import GATES
from .charges import charged_pairs
from .controls import ChangedControl, differing_controls
from .gates import Gate, Reading, also_when_charged, drop_in, gate_on, ungraded
from .intervals import Interval, ratio_change_interval
from .matching import Matching, match_questions
from .quality import difference_of, mean_of, scores_of
from .result import ConditionResult, IndexTime, result_of
from .savings import MEASURES, Comparison, Counts, counts_of


@dataclass(frozen=True)
class Change:
    """From A to B: in percent of A, or, for quality, as a difference."""

    questions: int
    a: float | None
    b: float | None
    change: float | None
    interval: Interval | None


@dataclass(frozen=True)
class MeasureChange:
    """`ratio` is each run's baseline / graph."""

    graph: Change
    baseline: Change
    ratio: Change


@dataclass(frozen=True)
class IndexChange:
    """Median seconds. A run has too few cold indexes for an interval."""

    cold: Change
    refresh: Change


@dataclass(frozen=True)
class Changes:
    questions: int
    probe: bool
    stand_in: bool
    incomplete: str | None
    controls: list[ChangedControl]
    left_out: dict[str, str]
    # In A and in B.
    without_graph_calls: list[int]
    # The questions whose baseline is one sample in both runs, and so in no change of the baseline.
    shared_baselines: int
    measures: dict[str, MeasureChange]
    quality: dict[Side, Change]
    index: IndexChange
    gates: list[Gate]


def compare(a: Run[Plan], b: Run[Plan], thresholds: Mapping[str, float], on_bound: bool) -> Changes:
    """Of their primary conditions."""
    matching = match_questions(a.plan, b.plan)
    in_a, in_b = ([pair for pair in run.primary_pairs if pair.counted] for run in (a, b))
    changes = _compare(a, b, matching, [in_a, matching.renamed(in_b)], thresholds, on_bound)
    if not (charged := charged_pairs(b.primary_pairs)):
        return changes
    again = _compare(a, b, matching, [in_a, matching.renamed(charged)], thresholds, on_bound).gates
    return replace(changes, gates=list(map(also_when_charged, changes.gates, again)))


def _compare(
    a: Run[Plan],
    b: Run[Plan],
    matching: Matching,
    counted: list[list[Pair]],
    thresholds: Mapping[str, float],
    on_bound: bool,
) -> Changes:
    left_out = _left_out(matching, counted)
    pairs = [[pair for pair in side if pair.question_id not in left_out] for side in counted]
    questions = len({pair.question_id for pair in pairs[0]})
    shared = _shared_baselines((a.manifest, b.manifest), pairs)
    # A run that could stop early allows for its looks here too.
    error_rate = min(a.plan.error_rate, b.plan.error_rate)
    measures = {
        name: _measure(
            error_rate, _pooled(shared, name), *(counts_of(p, "full_session", name) for p in pairs)
        )
        for name in MEASURES
    }
    apart = [[pair for pair in side if pair.question_id not in shared] for side in pairs]
    quality: dict[Side, Change] = {
        "graph": _quality(error_rate, *(scores_of(side, "graph") for side in pairs)),
        "baseline": _quality(error_rate, *(scores_of(side, "baseline") for side in apart)),
    }
    result_a, result_b = (result_of(run, run.plan.names[0]) for run in (a, b))
    incomplete = _incomplete("A", result_a) or _incomplete("B", result_b)

    def reading(name: str) -> Reading:
        if name == "max-graph-quality-drop":
            missing = sum(pair.graph.score is None for side in pairs for pair in side)
            return drop_in(
                quality["graph"].change, quality["graph"].interval, incomplete or ungraded(missing)
            )
        measure = GATES[name].measure or "tokens"
        known = sum(
            len(counts) for side in pairs for counts in counts_of(side, "full_session", measure).values()
        )
        lacking = sum(map(len, pairs)) - known
        obstacle = incomplete or (f"{lacking} of the pairs lack this count" if lacking and known else None)
        if GATES[name].measure:
            return Reading(measures[measure].graph.change, measures[measure].graph.interval, obstacle)
        return drop_in(measures[measure].ratio.change, measures[measure].ratio.interval, obstacle)

    controls = differing_controls(a.plan, matching.later) + matching.rewordings
    if a.adopted_grades != b.adopted_grades:
        controls.append(ChangedControl("grades from a sheet", a.adopted_grades, b.adopted_grades))
    return Changes(
        questions=questions,
        probe=a.plan.probe or b.plan.probe,
        stand_in=a.plan.stand_in or b.plan.stand_in,
        incomplete=incomplete,
        controls=controls,
        left_out=left_out,
        without_graph_calls=[sum(not pair.graph.used_graph for pair in side) for side in pairs],
        shared_baselines=len(shared),
        measures=measures,
        quality=quality,
        index=_index(result_a.index, result_b.index),
        gates=[gate_on(name, threshold, reading(name), on_bound) for name, threshold in thresholds.items()],
    )


def _incomplete(label: str, summary: ConditionResult) -> str | None:
    if summary.incomplete:
        return f"in {label}, {summary.incomplete}"
    window = summary.windows["full_session"]
    if window.pairs and not window.with_graph_calls.pairs:
        return f"in {label}, the graph was never called with success"
    return None


def _left_out(matching: Matching, counted: list[list[Pair]]) -> dict[str, str]:
    in_a, in_b = ({pair.question_id for pair in side} for side in counted)
    found = dict.fromkeys(in_a - in_b, "it counts only in A")
    found |= dict.fromkeys(in_b - in_a, "it counts only in B")
    found |= {question: why for question, why in matching.different.items() if question in in_a & in_b}
    return dict(sorted(found.items()))


def _index(a: IndexTime, b: IndexTime) -> IndexChange:
    cold_a, cold_b = (median(index.cold_seconds) if index.cold_seconds else None for index in (a, b))
    return IndexChange(
        cold=_relative(0, cold_a, cold_b, None),
        refresh=_relative(0, a.refresh_median_seconds, b.refresh_median_seconds, None),
    )


def _origin(manifest: Manifest | None, pair: Pair) -> Provenance:
    here = (
        Provenance(manifest.id, manifest.created, pair.run_id)
        if manifest
        else Provenance("", "", pair.run_id)
    )
    return pair.baseline.first_in or here


def _shared_baselines(
    manifests: Sequence[Manifest | None], pairs: Sequence[list[Pair]]
) -> dict[str, list[SessionRecord]]:
    """Each question that shares a baseline session, with all of its baseline sessions, once each."""
    a, b = (
        {(pair.question_id, _origin(manifest, pair)): pair.baseline for pair in side}
        for manifest, side in zip(manifests, pairs, strict=True)
    )
    shared: dict[str, list[SessionRecord]] = {
        key[0]: [] for key in a.keys() & b.keys() if a[key].reused or b[key].reused
    }
    for (question, _), session in (a | b).items():
        shared.get(question, []).append(session)
    return shared


def _pooled(shared: Mapping[str, list[SessionRecord]], measure: str) -> dict[str, list[float]]:
    def counts(sessions: list[SessionRecord]) -> list[float]:
        found = (getattr(session.full_session, MEASURES[measure]) for session in sessions)
        return [count for count in found if count is not None]

    return {question: counts(sessions) for question, sessions in shared.items()}


def _measure(error_rate: float, pooled: Mapping[str, list[float]], a: Counts, b: Counts) -> MeasureChange:
    shared = sorted(a.keys() & b.keys())
    before, after = (
        [
            (
                fmean(pooled.get(q) or [baseline for baseline, _ in side[q]]),
                fmean(graph for _, graph in side[q]),
            )
            for q in shared
        ]
        for side in (a, b)
    )
    # With B in the place of the baseline, each ratio is B / A.
    rows = list(zip(shared, before, after, strict=True))
    baseline = Comparison.of(
        {q: [(new[0], old[0])] for q, old, new in rows if q not in pooled}, error_rate=error_rate
    )
    graph = Comparison.of({q: [(new[1], old[1])] for q, old, new in rows}, error_rate=error_rate)
    ratio_a, ratio_b = (
        fsum(mean for mean, _ in means) / total if total else None
        for means, total in ((before, graph.graph), (after, graph.baseline))
    )
    interval = ratio_change_interval(
        [[pair] for pair in before], [[pair] for pair in after], error_rate=error_rate
    )
    return MeasureChange(
        _relative(len(shared), graph.graph, graph.baseline, graph.ratio_interval),
        _relative(baseline.questions, baseline.graph, baseline.baseline, baseline.ratio_interval),
        _relative(len(shared), ratio_a, ratio_b, interval),
    )


def _relative(questions: int, a: float | None, b: float | None, factors: Interval | None) -> Change:
    change = round(100 * (b - a) / a, 10) if a and b is not None else None
    return Change(questions, a, b, change, factors and (100 * factors[0] - 100, 100 * factors[1] - 100))


def _quality(error_rate: float, a: Mapping[str, list[float]], b: Mapping[str, list[float]]) -> Change:
    means = [(fmean(a[question]), fmean(b[question])) for question in sorted(a.keys() & b.keys())]
    difference = difference_of([[pair] for pair in means], error_rate=error_rate)
    before, after = (mean_of([pair[at] for pair in means]) for at in (0, 1))
    return Change(len(means), before, after, difference.mean, difference.interval)
