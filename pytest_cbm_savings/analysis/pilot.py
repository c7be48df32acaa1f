"""What a run of a wanted precision would take, judged from a pilot."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from ..errors import InputError
from ..records import Plan, Run, Usage, added_up
from .expected_stop import drawn_stops
from .intervals import MIN_QUESTIONS
from .precision import Design, designs, questions_for_quality
from .quality import scores_of
from .savings import Comparison, counts_of
from .summary import summarise


@dataclass(frozen=True)
class Spend:
    """`hours` is the sessions' time added up, which jobs divide."""

    tokens: int | None
    cost_usd: float | None
    hours: float | None


@dataclass(frozen=True)
class PricedDesign(Design):
    pairs: int
    agent: Spend
    judge: Spend | None


@dataclass(frozen=True)
class ExpectedSaving:
    """What until-settled would save, on average, of a plan of `questions` that are asked once each."""

    questions: int
    questions_asked: float
    saved_pct: float
    # Of the runs, those that would stop before the end.
    settling_pct: float
    agent: Spend


@dataclass(frozen=True)
class Forecast:
    """`questions_for_bar` is about how many lift the lower bound of the graph's score to `bar`."""

    measure: str
    precision: float
    probe: bool
    stand_in: bool
    incomplete: str | None
    pilot: Comparison
    designs: list[PricedDesign]
    graph_quality: float | None
    bar: float | None
    questions_for_bar: int | None
    until_settled: list[ExpectedSaving]


def forecast(run: Run[Plan], measure: str, precision: float) -> Forecast:
    summary, counted = summarise(run), [pair for pair in run.primary_pairs if pair.counted]
    pilot: Comparison = getattr(summary.windows["full_session"], measure)
    if pilot.pairs and not summary.windows["full_session"].with_graph_calls.pairs:
        raise InputError("This pilot never called the graph, so it says nothing about a run that does.")
    if pilot.questions < MIN_QUESTIONS:
        raise InputError(
            f"A pilot needs {MIN_QUESTIONS} questions that have this count on both sides, and this one has "
            f"{pilot.questions}. Fewer cannot show how much questions differ."
        )
    counts = counts_of(counted, "full_session", measure)
    found = designs(list(counts.values()), precision, run.plan.settings.by_median)
    if not (found and pilot.reduction_interval):
        cause = (
            "no number of questions would reach that" if pilot.reduction_interval else "it gives no interval"
        )
        raise InputError(f"Nothing can be planned from this pilot: {cause}.")
    # A run like the pilot pays for all of its conditions.
    trials = [trial for trial in run.trials if len(trial.counted) == len(run.plan.names) + 1]
    by_agent = [added_up([session.full_session for session in trial.sessions.values()]) for trial in trials]
    by_judge = [
        added_up([attempt.usage for judgement in trial.judgements.values() for attempt in judgement.passes])
        for trial in trials
        if trial.judgements
    ]
    bar, quality = run.plan.settings.gates.get("min-graph-quality"), summary.quality.graph.mean
    means = list(map(fmean, scores_of(counted, "graph").values()))
    sizes = sorted({found[0].questions, len({trial.question_id for trial in run.plan.trials})})
    return Forecast(
        measure=measure,
        precision=precision,
        probe=summary.scope.probe,
        stand_in=summary.scope.stand_in,
        incomplete=summary.incomplete,
        pilot=pilot,
        designs=[
            PricedDesign(
                **vars(design),
                pairs=(pairs := design.questions * design.replicates),
                agent=_spend(by_agent, pairs),
                judge=_spend(by_judge, pairs * len(by_judge) / len(trials)) if by_judge else None,
            )
            for design in found
        ],
        graph_quality=quality,
        bar=bar,
        questions_for_bar=None if bar is None else questions_for_quality(bar, means),
        until_settled=[
            _saving(size, stops, by_agent) for size in sizes if (stops := drawn_stops(run.plan, trials, size))
        ],
    )


def _saving(questions: int, stops: list[int], each_pair: list[Usage]) -> ExpectedSaving:
    asked = fmean(stops)
    return ExpectedSaving(
        questions=questions,
        questions_asked=asked,
        saved_pct=100 * (questions - asked) / questions,
        settling_pct=100 * fmean(stop < questions for stop in stops),
        agent=_spend(each_pair, questions - asked),
    )


def _spend(each_pair: list[Usage], pairs: float) -> Spend:
    def scaled(counts: Iterable[float | None], unit: int = 1) -> float | None:
        known = [count for count in counts if count is not None]
        return sum(known) / len(known) * pairs / unit if known else None

    tokens = scaled(usage.total_tokens for usage in each_pair)
    return Spend(
        None if tokens is None else round(tokens),
        scaled(usage.cost_usd for usage in each_pair),
        scaled((usage.wall_time_ms for usage in each_pair), 3_600_000),
    )
