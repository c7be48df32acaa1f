"""What a run's report shows. The three results stay in separate sections."""

from collections import Counter
from collections.abc import Iterator

from ..analysis.intervals import MIN_QUESTIONS
from ..analysis.result import ConditionResult
from ..analysis.scope import Scope
from ..analysis.summary import Summary
from ..errors import some
from ..records import BASELINE
from .breakdown import breakdown
from .parts import (
    Checklist,
    Command,
    Listing,
    Part,
    Section,
    View,
    dollars,
    figure,
    gates_section,
    notices,
    plural,
    section,
)
from .performance import performance_sections
from .quality import agreement, judge, model_line, quality
from .ranking import standings
from .savings import by_group, dominance, savings


def view_of(summary: Summary) -> View:
    others = list(summary.conditions.values())[1:]
    left_to_shards = summary.scope.shard and summary.gates
    sections = [
        *section("Conditions", _conditions(summary)),
        *section("Quality", quality(summary, summary.not_applicable)),
        *section("Judge", judge(summary.judge)),
        *section("Agreement with the grading sheet", agreement(summary.agreement)),
        *_measured(summary),
        *performance_sections(summary.performance),
        Section("Exclusions", [*_exclusions(summary), *_retired(summary)] or ["None."]),
        *section("Lapsed questions", [Listing(_lapsed(summary.scope))] if summary.scope.lapsed else []),
        Section("Gates", ["Left to the report on all shards."])
        if left_to_shards
        else gates_section(summary.gates),
        *section("Departures from the method", summary.scope.departures),
        *(found for other in others for found in _of_another(other)),
        *section("Scope of the claim", _scope(summary.scope)),
    ]
    return View("CBM savings", list(_lead(summary)), sections, _appendix(summary))


def _conditions(summary: Summary) -> Iterator[Part]:
    if summary.ranking:
        yield from standings(summary.ranking)
        yield from (result.verdict.text for result in list(summary.conditions.values())[1:])
        yield f"Gates, and the sections that name no condition, are about {summary.scope.condition}."


def _measured(result: ConditionResult) -> list[Section]:
    return [
        *(Section(f"Savings: {window}", list(savings(result, window))) for window in result.windows),
        *section("Where the tokens went", breakdown(result)),
        *section("By dimension", by_group("dimension", result.dimensions)),
        *section("By difficulty", by_group("difficulty", result.difficulties)),
        *section("Index time", [] if result.scope.from_csv else [_index_time(result)]),
    ]


def _of_another(result: ConditionResult) -> list[Section]:
    """The sections on a condition that is not the primary one."""
    set_up = [] if result.scope.from_csv else [_graph(result.scope), *result.scope.departures]
    sections = [
        *section("Quality", quality(result, {})),
        *_measured(result),
        *section("Exclusions", _exclusions(result)),
        *section("Set-up", set_up),
    ]
    return [Section(f"For {result.scope.condition}: {found.title}", found.parts) for found in sections]


def _lapsed(scope: Scope) -> list[str]:
    return [f"{question}: {reason}" for question, reason in scope.lapsed.items()]


def _appendix(summary: Summary) -> list[Section]:
    lines = [
        (c.ticked, f"{c.text} (rule{'s' * (len(c.rules) > 2)} {c.rules})" + f": {c.lacking}" * (not c.ticked))
        for c in summary.checklist
    ]
    command = summary.scope.command
    return [
        Section("Reproducibility checklist", [Checklist(lines)]),
        *section("To repeat this run", [Command(command)] if command else []),
    ]


def _lead(summary: Summary) -> Iterator[str]:
    scope, tokens = summary.scope, summary.windows["full_session"].tokens
    yield summary.verdict.text
    if summary.ranking:
        yield summary.ranking.text
    yield from notices(scope.probe, any(result.scope.stand_in for result in summary.conditions.values()))
    if summary.incomplete:
        yield f"INCOMPLETE: {summary.incomplete}. No gate can pass."
    if lost := sum(not excluded.replaced for excluded in summary.excluded):
        count = plural(lost, "unpaired row" if scope.from_csv else "pair")
        yield f"EXCLUDED: {count}, left out of every figure here."
    if replaced := len(summary.excluded) - lost:
        yield f"REPEATED: {plural(replaced, 'attempt')} broke off and ran again. See the exclusions."
    if uncounted := scope.counted_pairs - tokens.pairs:
        yield f"NO TOKEN COUNT: {plural(uncounted, 'pair')}, left out of the token totals."
    calls, failed = (
        sum(getattr(p.graph, name) or 0 for p in summary.pairs) for name in ("graph_calls", "graph_errors")
    )
    if failed and 2 * failed >= calls:
        yield f"GRAPH ERRORS: {failed:,} of {plural(calls, 'call')} to the graph failed."
    if scope.questions_on_left_out:
        yield f"NOT INDEXED: CBM left out source that these expect: {some(scope.questions_on_left_out)}."
    if dominant := dominance(tokens, "tokens"):
        yield f"ONE QUESTION DOMINATES. {dominant}"
    if summary.judge and summary.judge.flagged:
        yield f"FLAGGED: the judge was inconsistent on {plural(len(summary.judge.flagged), 'pair')}."
    if summary.performance and summary.performance.failure:
        yield f"LATENCY AND STABILITY: {summary.performance.failure}"
    if scope.departures:
        yield f"NOT THE METHOD'S SET-UP: see its {plural(len(scope.departures), 'departure')} below."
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


def _index_time(result: ConditionResult) -> str:
    index = result.index
    cold = ", ".join(
        f"{seconds:.2f} s (class {kind})"
        for seconds, kind in zip(index.cold_seconds, index.cold_classes, strict=True)
    )
    refresh = figure(index.refresh_median_seconds, ".2f", " s")
    classes = ", ".join(f"{count:,} {kind}" for kind, count in index.refresh_classes.items()) or "none"
    return f"Cold: {cold or 'N/A'}. Refresh before each graph session: median {refresh} ({classes})."


def _exclusions(result: ConditionResult) -> Iterator[Part]:
    if not result.excluded:
        return
    counts = Counter(excluded.condition for excluded in result.excluded)
    by_condition = [f"{name} {counts[name]}" for name in (result.scope.condition, BASELINE)]
    if counts[None]:
        by_condition.append(f"neither {counts[None]}")
    text = f"By condition: {', '.join(by_condition)}."
    if spent := sum(excluded.tokens or 0 for excluded in result.excluded):
        cost = sum(excluded.cost or 0 for excluded in result.excluded)
        text += f" They used at least {spent:,} tokens{f', for {dollars(cost)}' if cost else ''}."
    yield text
    yield Listing([f"{e.run_id} ({e.condition or 'neither'}): {e.reason}" for e in result.excluded])


def _retired(summary: Summary) -> Iterator[str]:
    for replaced in summary.replaced_worktrees:
        yield f"Retired {replaced.condition} worktree {replaced.worktree}: {replaced.reason}"


def _scope(scope: Scope) -> Iterator[str]:
    yield (
        f"{scope.repository} at {scope.sha[:12]}: {plural(scope.questions, 'question')}, "
        f"{'up to ' * (scope.from_csv and scope.replicates > 1)}{plural(scope.replicates, 'replicate')}, "
        f"{scope.counted_pairs:,} of {scope.planned_pairs:,} pairs counted."
    )
    if scope.from_csv:
        yield "A usage CSV states no model, machine or version of CBM, and no control was checked."
    else:
        yield from _set_up(scope)
    earlier = f" `report --grading=N` shows each grading alone, from 0 to {scope.grading}." * bool(
        scope.grading
    )
    yield f"Graded by {scope.grader}.{earlier}"
    few = f"Under {MIN_QUESTIONS} questions there is no interval."
    yield f"Aggregation: {scope.aggregation}. Intervals take the question as the unit. {few}"


def _set_up(scope: Scope) -> Iterator[str]:
    covered = ", ".join(f"{name} {count}" for name, count in scope.dimensions.items() if count)
    uncovered = ", ".join(name for name, count in scope.dimensions.items() if not count)
    yield f"Dimensions: {covered or 'none declared'}." + f" Not covered: {uncovered}." * bool(
        covered and uncovered
    )
    if scope.probe:
        yield f"Agent: the probe, counting with {(scope.tokenizer or '').partition('@')[0]}."
    else:
        yield model_line(scope.model, scope.answered_by, scope.client)
    yield from scope.caveats
    if scope.prices:
        yield f"Cost: in US dollars, from {scope.prices}. A subscription is not billed this way."
    yield _graph(scope)
    yield f"Machine: {', '.join(scope.machine.values())}."
    yield from (f"Also on: {', '.join(machine.values())}." for machine in scope.other_machines)
    if scope.resumed:
        times = plural(len(scope.resumed), "time")
        yield f"Begun at {scope.created}, and resumed {times}, last at {scope.resumed[-1]}."


def _graph(scope: Scope) -> str:
    if scope.server:
        return f"Graph: {scope.server} {scope.cbm_version}."
    text = f"Graph: {'the stand-in' if scope.stand_in else 'CBM'} {scope.cbm_version}, mode {scope.mode}."
    names = f": {some(scope.left_out, 10)}" if scope.left_out else ""
    return (
        f"{text} It left out {plural(scope.skipped_files, 'file')}{names}." if scope.skipped_files else text
    )
