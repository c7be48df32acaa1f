"""What a run's report shows. The three results stay in separate sections."""

from collections import Counter
from collections.abc import Iterator

from ..analysis.intervals import MIN_QUESTIONS
from ..analysis.scope import Scope
from ..analysis.summary import Summary
from ..errors import some
from ..records import CONDITIONS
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
from .savings import by_dimension, dominance, savings


def view_of(summary: Summary) -> View:
    sections = [
        *section("Quality", quality(summary)),
        *section("Judge", judge(summary.judge)),
        *section("Agreement with the grading sheet", agreement(summary.agreement)),
        *(Section(f"Savings: {name}", list(savings(summary, name))) for name in summary.windows),
        *section("Where the tokens went", breakdown(summary)),
        *section("By dimension", by_dimension(summary)),
        *section("Index time", [] if summary.scope.from_csv else [_index_time(summary)]),
        *performance_sections(summary.performance),
        Section("Exclusions", list(_exclusions(summary)) or ["None."]),
        Section("Gates", ["Left to the report on all shards."])
        if summary.scope.shard and summary.gates
        else gates_section(summary.gates),
        *section("Departures from the method", summary.scope.departures),
        *section("Scope of the claim", _scope(summary.scope)),
    ]
    return View("CBM savings", list(_lead(summary)), sections, _appendix(summary))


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
    yield from notices(scope.probe, scope.stand_in)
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
            "`cbm-savings init`. They are look-ups, and may be unlike your own work."
        )
    if scope.subset:
        yield f"SUBSET: {scope.subset}."


def _index_time(summary: Summary) -> str:
    index = summary.index
    cold = ", ".join(
        f"{seconds:.2f} s (class {kind})"
        for seconds, kind in zip(index.cold_seconds, index.cold_classes, strict=True)
    )
    refresh = figure(index.refresh_median_seconds, ".2f", " s")
    classes = ", ".join(f"{count:,} {kind}" for kind, count in index.refresh_classes.items()) or "none"
    return f"Cold: {cold or 'N/A'}. Refresh before each graph session: median {refresh} ({classes})."


def _exclusions(summary: Summary) -> Iterator[Part]:
    if summary.excluded:
        counts = Counter(excluded.condition for excluded in summary.excluded)
        by_condition = [f"{name} {counts[name]}" for name in CONDITIONS] + [f"neither {counts[None]}"] * bool(
            counts[None]
        )
        spent = sum(excluded.tokens or 0 for excluded in summary.excluded)
        cost = sum(excluded.cost or 0 for excluded in summary.excluded)
        used = f" They used at least {spent:,} tokens{f', for {dollars(cost)}' * bool(cost)}." * bool(spent)
        yield f"By condition: {', '.join(by_condition)}.{used}"
        yield Listing([f"{e.run_id} ({e.condition or 'neither'}): {e.reason}" for e in summary.excluded])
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
    server = "the stand-in" if scope.stand_in else "CBM"
    names = f": {some(scope.left_out, 10)}" if scope.left_out else ""
    skipped = f" It left out {plural(scope.skipped_files, 'file')}{names}." if scope.skipped_files else ""
    mode = f", mode {scope.mode}" * (not scope.server)
    yield f"Graph: {scope.server or server} {scope.cbm_version}{mode}.{skipped}"
    yield f"Machine: {', '.join(scope.machine.values())}."
    yield from (f"Also on: {', '.join(machine.values())}." for machine in scope.other_machines)
    if scope.resumed:
        times = plural(len(scope.resumed), "time")
        yield f"Begun at {scope.created}, and resumed {times}, last at {scope.resumed[-1]}."
