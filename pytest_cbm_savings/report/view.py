"""What a report shows, in words and tables but in no format. The three results stay in separate sections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..analysis.gates import Gate
from ..analysis.quality import SideQuality
from ..analysis.savings import Comparison, Savings
from ..analysis.summary import Summary
from ..records import CONDITIONS, Window
from ..spec.settings import SAVINGS_GATES

T = TypeVar("T")
_MEASURES = {
    "tokens": "tokens",
    "tool_calls": "tool calls",
    "cost": "cost as billed",
    "uncached_cost": "cost without cache",
}


@dataclass(frozen=True)
class Table:
    """The first column is a label and the others are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Table]


@dataclass(frozen=True)
class View:
    lead: Sequence[str]
    sections: Sequence[Section]


def notices(probe: bool, stand_in: bool) -> list[str]:
    probe_notice = "PROBE: a fixed strategy answered, not a model. This shows no model's savings."
    stand_in_notice = "STAND-IN: the built-in graph server ran, not CBM. This says nothing about CBM."
    return [probe_notice] * probe + [stand_in_notice] * stand_in


def view_of(summary: Summary, most_rows: int | None = None) -> View:
    """`most_rows` shortens the lists that grow with the run."""
    scope = summary.scope
    lead = [summary.verdict.text, *notices(scope.probe, scope.stand_in)]
    if summary.incomplete:
        lead.append(f"INCOMPLETE: {summary.incomplete}. No gate can pass.")
    if summary.excluded:
        lead.append(f"EXCLUDED: {_plural(len(summary.excluded), 'pair')}, left out of every figure here.")
    if uncounted := scope.counted_pairs - summary.windows["full_session"].tokens.pairs:
        lead.append(f"NO TOKEN COUNT: {_plural(uncounted, 'pair')}, left out of the token totals.")
    if scope.subset:
        lead.append(f"SUBSET: {scope.subset}.")
    gates = [f"{'PASSED' if gate.passed else 'FAILED'} {gate_text(gate)}" for gate in summary.gates]
    sections = [
        Section("Quality", list(_quality(summary))),
        *(Section(f"Savings: {name}", list(_savings(summary, name, most_rows))) for name in summary.windows),
        Section("Index time", [_index_time(summary)]),
        Section("Exclusions", list(_exclusions(summary, most_rows)) or ["None."]),
        Section("Gates", gates or ["None set."]),
        Section("Scope of the claim", list(_scope(summary))),
    ]
    return View(lead, sections)


def _figure(value: float | None, form: str = ",", unit: str = "") -> str:
    return "N/A" if value is None else f"{value:{form}}{unit}"


def _dollars(value: float | None) -> str:
    return "N/A" if value is None else f"${value:,.{2 if value >= 10 else 4}f}"


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _first(items: Sequence[T], most: int | None) -> tuple[Sequence[T], list[str]]:
    rest = len(items) - len(items[:most])
    return items[:most], [f"And {rest:,} more, in report.md."] * bool(rest)


def gate_text(gate: Gate) -> str:
    # Enough digits that a value never looks equal to a threshold that it missed.
    shown = (_figure(gate.value, f".{digits}g") for digits in range(4, 18))
    value = next(
        text for text in shown if gate.value in (None, gate.threshold) or float(text) != gate.threshold
    )
    measure = SAVINGS_GATES.get(gate.name, "")
    basis = f" ({_MEASURES[measure]})" if measure.endswith("cost") else ""
    line = f"{gate.name} = {gate.threshold:.15g}{basis}: measured {value}"
    return f"{line}; {gate.reason}" if gate.reason else line


def _quality(summary: Summary) -> Iterator[str | Table]:
    sides: dict[str, SideQuality] = {name: getattr(summary.quality, name) for name in CONDITIONS}
    yield Table(
        ["condition", "mean", "of graded", "PASS", "PARTIAL", "FAIL", "ungraded"],
        [
            [
                name,
                _figure(s.mean, ".2f"),
                *map(_figure, (s.graded, s.passed, s.partial, s.failed, s.ungraded)),
            ]
            for name, s in sides.items()
        ],
    )
    difference = summary.quality.difference
    mean = _figure(difference.mean, "+.2f")
    yield f"Graph minus baseline: {mean} over {_plural(difference.pairs, 'pair')}."
    for name, side in sides.items():
        if side.unanswered:
            causes = ", ".join(
                f"{count} {cause.replace('_', ' ')}" for cause, count in side.unanswered.items()
            )
            yield f"Among the {name} FAILs: {causes}."
    if summary.not_applicable:
        causes = ", ".join(
            f"{n} because {why}" for why, n in Counter(summary.not_applicable.values()).items()
        )
        yield f"Does not apply, and in no figure: {causes}."


def _comparison_rows(savings: Savings, priced: bool) -> Iterator[list[str]]:
    for name, label in _MEASURES.items():
        measure: Comparison = getattr(savings, name)
        if name.endswith("cost") and not priced:
            continue
        yield [
            label,
            _figure(measure.pairs),
            *map(_dollars if name.endswith("cost") else _figure, (measure.baseline, measure.graph)),
            _figure(measure.reduction_pct, ".1f", "%"),
            _figure(measure.ratio, ".2f", "x"),
        ]


def _savings(summary: Summary, window: Window, most_rows: int | None) -> Iterator[str | Table]:
    savings = summary.windows[window]
    columns, priced = ["pairs", "baseline", "graph", "reduction", "ratio"], not summary.scope.probe
    yield Table(["total", *columns], list(_comparison_rows(savings, priced)))
    if idle := savings.pairs - savings.with_graph_calls.pairs:
        yield f"{_plural(idle, 'pair')} made no graph call."
        rows = list(_comparison_rows(savings.with_graph_calls, priced))
        yield Table(["where the graph was called", *columns], rows)
    if not summary.pairs:
        return
    pairs, rest = _first(summary.pairs, most_rows)
    yield Table(
        ["pair (baseline / graph)", "tokens", "tool calls", "grade"],
        [
            [
                pair.question_id + (f" r{pair.replicate}" if summary.scope.replicates > 1 else ""),
                " / ".join(_figure(side.tokens.get(window)) for side in (pair.baseline, pair.graph)),
                " / ".join(_figure(side.tool_calls.get(window)) for side in (pair.baseline, pair.graph)),
                f"{pair.baseline.grade} / {pair.graph.grade}",
            ]
            for pair in pairs
        ],
    )
    yield from rest


def _index_time(summary: Summary) -> str:
    index = summary.index
    cold = ", ".join(f"{seconds:.2f} s" for seconds in index.cold_seconds) or "N/A"
    refresh = _figure(index.refresh_median_seconds, ".2f", " s")
    return f"Cold: {cold}. Refresh before each graph session: median {refresh} of {index.refreshes:,}."


def _exclusions(summary: Summary, most_rows: int | None) -> Iterator[str]:
    if summary.excluded:
        counts = Counter(excluded.condition for excluded in summary.excluded)
        by_condition = [f"{name} {counts[name]}" for name in CONDITIONS] + [f"neither {counts[None]}"] * bool(
            counts[None]
        )
        spent = sum(excluded.tokens or 0 for excluded in summary.excluded)
        yield f"By condition: {', '.join(by_condition)}." + f" They used at least {spent:,} tokens." * bool(
            spent
        )
    excluded, rest = _first(summary.excluded, most_rows)
    yield from (f"{entry.run_id} ({entry.condition or 'neither'}): {entry.reason}" for entry in excluded)
    yield from rest
    for replaced in summary.replaced_worktrees:
        yield f"Retired {replaced.condition} worktree {replaced.worktree}: {replaced.reason}"


def _scope(summary: Summary) -> Iterator[str]:
    scope = summary.scope
    yield (
        f"{scope.repository} at {scope.sha[:12]}: {_plural(scope.questions, 'question')}, "
        f"{_plural(scope.replicates, 'replicate')}, "
        f"{scope.counted_pairs:,} of {scope.planned_pairs:,} pairs counted."
    )
    covered = ", ".join(f"{name} {count}" for name, count in scope.dimensions.items() if count)
    uncovered = ", ".join(name for name, count in scope.dimensions.items() if not count)
    yield f"Dimensions: {covered or 'none declared'}." + f" Not covered: {uncovered}." * bool(
        covered and uncovered
    )
    if scope.probe:
        yield f"Agent: the probe, counting with {(scope.tokenizer or '').partition('@')[0]}."
    else:
        answered = f", answered by {', '.join(scope.answered_by)}" * (
            scope.answered_by not in ([], [scope.model])
        )
        yield f"Model: {scope.model or 'not stated'}{answered}. Client: {scope.client}."
    yield from scope.caveats
    if scope.prices:
        yield f"Cost: in US dollars, from {scope.prices}. A subscription is not billed this way."
    server = "the stand-in" if scope.stand_in else "CBM"
    skipped = f" It could not index {_plural(scope.skipped_files, 'file')}." * bool(scope.skipped_files)
    yield f"Graph: {server} {scope.cbm_version}, mode {scope.mode}.{skipped}"
    yield f"Machine: {', '.join(scope.machine.values())}."
    yield f"Graded by {scope.grader}. Aggregation: {scope.aggregation}, with no intervals."
