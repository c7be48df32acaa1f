"""What a reader must know beside the verdict. Each notice begins with its label, in capitals."""

from collections.abc import Iterator

from ..agents.clients import CLIENTS
from ..analysis.result import ConditionResult
from ..analysis.scope import Scope
from ..analysis.settling import Settled
from ..analysis.summary import Summary
from ..errors import some
from .losses import losses_of
from .parts import dollars, notices, plural
from .savings import dominance


def not_real(summary: Summary) -> list[str]:
    """That the probe or the stand-in ran."""
    return notices(summary.scope.probe, any(result.scope.stand_in for result in summary.conditions.values()))


def changes_the_client(scope: Scope) -> bool:
    return scope.profile == "method" and scope.agent in CLIENTS


def notices_on(summary: Summary) -> Iterator[str]:
    """The gravest first."""
    yield from _what_is_missing(summary)
    yield from _what_went_wrong(summary)
    yield from _limits_of_the_claim(summary)


def _what_is_missing(summary: Summary) -> Iterator[str]:
    scope, losses = summary.scope, losses_of(summary)
    if summary.incomplete:
        yield f"INCOMPLETE: {summary.incomplete}. No gate can pass."
    for name, other in summary.conditions.items():
        if other.incomplete and other.incomplete != summary.incomplete:
            yield f"INCOMPLETE: for {name}, {other.incomplete}."
    if losses.pairs:
        count = plural(losses.pairs, "unpaired row" if scope.from_csv else "pair")
        whole = f" Nothing is left of {some(losses.questions)}." if losses.questions else ""
        yield f"EXCLUDED: {count}, left out of every figure here.{whole}"
    if losses.replaced:
        yield f"REPEATED: {plural(len(losses.replaced), 'attempt')} broke off, ran again and then counted."
    if uncounted := scope.counted_pairs - summary.windows["full_session"].tokens.pairs:
        yield f"NO TOKEN COUNT: {plural(uncounted, 'pair')}, left out of the token totals."


def _what_went_wrong(summary: Summary) -> Iterator[str]:
    calls = sum(pair.graph.graph_calls or 0 for pair in summary.pairs)
    failed = sum(pair.graph.graph_errors for pair in summary.pairs)
    if failed and 2 * failed >= calls:
        yield f"GRAPH ERRORS: {failed:,} of {plural(calls, 'call')} to the graph failed."
    if on_left_out := summary.scope.questions_on_left_out:
        yield f"NOT INDEXED: CBM left out source that these expect: {some(on_left_out)}."
    if dominant := dominance(summary.windows["full_session"].tokens, "tokens"):
        yield f"ONE QUESTION DOMINATES. {dominant}"
    if summary.judge and summary.judge.flagged:
        yield f"FLAGGED: the judge was inconsistent on {plural(len(summary.judge.flagged), 'pair')}."
    if summary.performance and summary.performance.failure:
        yield f"LATENCY AND STABILITY: {summary.performance.failure}"


def _limits_of_the_claim(result: ConditionResult) -> Iterator[str]:
    scope = result.scope
    if changes_the_client(scope):
        yield (
            "NOT THE COST OF ADOPTING CBM: the profile `method` changes the client, to compare the graph "
            "alone with files alone. `--cbm-profile=installed` measures that cost."
        )
    if result.settled:
        yield _settled(result.settled)
    if reused := sum(bool(pair.baseline.reused_from) for pair in result.pairs):
        yield f"REUSED: in {plural(reused, 'pair')} the baseline's session is from an earlier run."
    if scope.departures:
        yield f"NOT THE METHOD'S SET-UP: the full report lists {plural(len(scope.departures), 'departure')}."
    if scope.generated_questions:
        yield (
            f"GENERATED: {scope.generated_questions:,} of {plural(scope.questions, 'question')} came from "
            "`cbm-savings init`. They may be unlike your own work."
        )
    if scope.from_history:
        yield (
            f"FROM HISTORY: {plural(scope.from_history, 'task')} came from commits. "
            "If those are public, a model may remember them."
        )
    if scope.lapsed:
        yield f"LAPSED: the source no longer proves the answers to {plural(len(scope.lapsed), 'question')}."
    if scope.subset:
        yield f"SUBSET: {scope.subset}."


def _settled(settled: Settled) -> str:
    amounts = []
    if settled.tokens_not_spent is not None:
        amounts.append(plural(settled.tokens_not_spent, "token"))
    if settled.cost_not_spent is not None:
        amounts.append(dollars(settled.cost_not_spent))
    spared = f", or about {' and '.join(amounts)}" if amounts else ""
    return (
        f"SETTLED: the run is complete after {settled.questions:,} of {settled.planned_questions:,} "
        f"questions (look {settled.look} of {settled.looks}). It did not spend "
        f"{plural(settled.sessions_not_run, 'session')}{spared}."
    )
