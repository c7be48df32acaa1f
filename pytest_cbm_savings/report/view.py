"""What a run's report shows. The three results stay in separate sections."""

from collections.abc import Iterator

from ..analysis.checklist import Check
from ..analysis.intervals import MIN_QUESTIONS
from ..analysis.result import ConditionResult
from ..analysis.scope import Scope
from ..analysis.summary import Summary
from ..errors import some
from .adoption import adoption, cost_per_question
from .breakdown import breakdown
from .losses import exclusions, losses_of
from .notices import changes_the_client, not_real, notices_on
from .parts import Checklist, Command, Listing, Part, Section, View, figure, gate_line, plural, section
from .performance import performance_sections
from .quality import agreement, judge, model_line, quality
from .ranking import ranking_sentence, standings
from .savings import by_group, savings
from .tuning import advice

_PROFILES = {
    "method": "It compares the graph's tools with file tools, and holds all else equal.",
    "installed": "It compares the stock client with the same client after CBM's installer has run.",
}


def view_of(summary: Summary) -> View:
    scope, others = summary.scope, list(summary.conditions.values())[1:]
    left_to_shards = scope.shard and summary.gates
    sections = [
        *section("Conditions", _conditions(summary)),
        *section("Quality", quality(summary, summary.not_applicable)),
        *section("Judge", judge(summary.judge)),
        *section("Agreement with the grading sheet", agreement(summary.agreement)),
        *_measured(summary),
        *performance_sections(summary.performance),
        *section("Exclusions", [*exclusions(summary), *_retired(summary)]),
        *section("Lapsed questions", [Listing(_lapsed(scope))] if scope.lapsed else []),
        *section(
            "Gates",
            ["Left to the report on all shards."] if left_to_shards else map(gate_line, summary.gates),
        ),
        *section("Departures from the method", scope.departures),
        *section("What was changed in the client", _client_changes(scope)),
        *(found for other in others for found in _of_another(other)),
        *section("Scope of the claim", _scope(summary)),
    ]
    ranking = [ranking_sentence(summary)] if summary.ranking else []
    lead = [summary.verdict.text, *ranking, *not_real(summary), *notices_on(summary)]
    return View("CBM savings", lead, sections, _appendix(summary))


def _conditions(summary: Summary) -> Iterator[Part]:
    if summary.ranking:
        yield from standings(summary.ranking)
        yield from (result.verdict.text for result in list(summary.conditions.values())[1:])
        yield f"Gates, and the sections that name no condition, are about {summary.scope.condition}."


def _measured(result: ConditionResult) -> list[Section]:
    return [
        *(
            found
            for window in result.windows
            for found in section(f"Savings: {window}", savings(result, window))
        ),
        *section("Cost per question", cost_per_question(result)),
        *section("Adoption", adoption(result)),
        *section("Where the tokens went", breakdown(result) if result.breakdown else []),
        *section("Advice", advice(result)),
        *section("By dimension", by_group("dimension", result.dimensions)),
        *section("By difficulty", by_group("difficulty", result.difficulties)),
        *section("Index time", _index_time(result)),
    ]


def _of_another(result: ConditionResult) -> list[Section]:
    """The sections on a condition that is not the primary one."""
    set_up = [] if result.scope.from_csv else [_graph(result.scope), *result.scope.departures]
    sections = [
        *section("Quality", quality(result, {})),
        *_measured(result),
        *section("Exclusions", exclusions(result)),
        *section("Set-up", set_up),
    ]
    return [Section(f"For {result.scope.condition}: {found.title}", found.parts) for found in sections]


def _client_changes(scope: Scope) -> Iterator[str]:
    if changes_the_client(scope):
        yield from (f"{change[:1].upper()}{change[1:]}." for change in scope.client_changes)


def _lapsed(scope: Scope) -> list[str]:
    return [f"{question}: {reason}" for question, reason in scope.lapsed.items()]


def _check_text(check: Check) -> str:
    rules = "rules" if len(check.rules) > 2 else "rule"
    return f"{check.text} ({rules} {check.rules}){'' if check.ticked else f': {check.lacking}'}"


def _appendix(summary: Summary) -> list[Section]:
    lines = [(check.ticked, _check_text(check)) for check in summary.checklist]
    command = summary.scope.command
    return [
        Section("Reproducibility checklist", [Checklist(lines)]),
        *section("To repeat this run", [Command(command)] if command else []),
    ]


def _index_time(result: ConditionResult) -> Iterator[str]:
    index, sentences = result.index, []
    if index.cold_seconds:
        cold = zip(index.cold_seconds, index.cold_classes, strict=True)
        sentences.append(f"Cold: {', '.join(f'{seconds:.2f} s (class {kind})' for seconds, kind in cold)}.")
    if index.refreshes:
        refresh = figure(index.refresh_median_seconds, ".2f", " s")
        classes = ", ".join(f"{count:,} {kind}" for kind, count in index.refresh_classes.items())
        sentences.append(f"Refresh before each graph session: median {refresh} ({classes}).")
    if sentences:
        yield " ".join(sentences)


def _retired(summary: Summary) -> Iterator[str]:
    for replaced in summary.replaced_worktrees:
        yield f"Retired {replaced.condition} worktree {replaced.worktree}: {replaced.reason}"


def _scope(result: ConditionResult) -> Iterator[str]:
    scope = result.scope
    at_most = "up to " if scope.from_csv and scope.replicates > 1 else ""
    yield (
        f"{scope.repository} at {scope.sha[:12]}: {plural(scope.planned_questions, 'question')}, "
        f"{at_most}{plural(scope.replicates, 'replicate')}, "
        f"{scope.counted_pairs:,} of {scope.planned_pairs:,} pairs counted."
    )
    asked = result.settled.questions if result.settled else scope.planned_questions
    if without := asked - scope.questions:
        lost = losses_of(result).questions
        names = f" Lost whole: {some(lost, 10)}." if lost else ""
        yield f"No pair counts for {without:,} of the questions, so no figure covers them.{names}"
    if scope.from_csv:
        yield "A usage CSV states no model, profile, machine or version of CBM, and no control was checked."
    else:
        yield from _set_up(scope)
    earlier = f" `report --grading=N` shows each grading alone, from 0 to {scope.grading}."
    yield f"Graded by {scope.grader}.{earlier if scope.grading else ''}"
    few = f"Under {MIN_QUESTIONS} questions there is no interval."
    yield f"Aggregation: {scope.aggregation}. Intervals take the question as the unit. {few}"
    if scope.looks:
        after = ", ".join(map(figure, scope.looks))
        yield f"The run could stop after {after} questions, and every interval allows for those looks."


def _set_up(scope: Scope) -> Iterator[str]:
    covered = ", ".join(f"{name} {count}" for name, count in scope.dimensions.items() if count)
    uncovered = ", ".join(name for name, count in scope.dimensions.items() if not count)
    if scope.questions:
        lacking = f" Not covered: {uncovered}." if covered and uncovered else ""
        yield f"Dimensions: {covered or 'none declared'}.{lacking}"
    if scope.profile:
        yield f"Profile: {scope.profile}. {_PROFILES[scope.profile]}"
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
