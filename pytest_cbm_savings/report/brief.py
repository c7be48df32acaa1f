"""What a run prints by default: a screen that ends with the verdict."""

import os
import shlex
from collections.abc import Iterator, Sequence

from ..analysis.gates import Gate
from ..analysis.savings import Comparison
from ..analysis.scope import Scope
from ..analysis.summary import Summary
from ..analysis.worst import QuestionResult, worst_first
from .adoption import adoption_line
from .notices import not_real, notices_on
from .parts import (
    MEASURE_NAMES,
    Command,
    Part,
    Table,
    amount,
    change_in,
    change_span,
    figure,
    gate_line,
    label_of,
    plural,
    score,
    signed,
    span,
)
from .ranking import ranking_sentence, standings
from .terminal import WIDTH, Line, Style, command_line, one_line, table_lines, wrapped

# With pytest's heading above them, these make 25.
MOST_LINES = 24
NARROWEST = 80
_WORST = 3


def brief(summary: Summary, next_steps: Sequence[Part], directory: str, width: int = WIDTH) -> list[Line]:
    """Where more is wrong than fits, the mildest notices shrink to their labels."""
    width = max(NARROWEST, min(width, WIDTH))
    opening, worst = _opening(summary, width), _worst(summary, directory, width)
    ending = [
        *_next_steps(next_steps, width),
        *wrapped(summary.verdict.text, width, _colour(summary)),
        command_line(f"Report: {os.path.join(directory, 'report.html')} (-v prints it all)"),
    ]
    most = MOST_LINES + (len(summary.conditions) if summary.ranking else 0)
    for problems in _from_full_to_terse(summary, width):
        blocks = [block for block in (opening, problems, worst, ending) if block]
        spaced = [line for block in blocks for line in (Line(""), *block)][1:]
        for lines in (spaced, [line for block in blocks for line in block]):
            if len(lines) <= most:
                return lines
    return [*opening, *problems][: max(0, most - len(ending))] + ending


def _colour(summary: Summary) -> Style:
    if summary.fails or summary.verdict.quality == "not_held":
        return "red"
    return "green" if summary.verdict.kind == "saves" and not not_real(summary) else "bold"


def _opening(summary: Summary, width: int) -> list[Line]:
    lines = [line for notice in not_real(summary) for line in wrapped(notice, width, "yellow")]
    if summary.ranking:
        table = next(part for part in standings(summary.ranking) if isinstance(part, Table))
        lines += [*table_lines(table, width), *wrapped(ranking_sentence(summary), width)]
        return [*lines, one_line(_subject(summary.scope), width)]
    return [*lines, one_line(_subject(summary.scope), width), *table_lines(_totals(summary), width)]


def _subject(scope: Scope) -> str:
    agent = "the probe" if scope.probe else scope.model or scope.agent
    counted = f"{scope.counted_pairs:,} of {plural(scope.planned_pairs, 'pair')}"
    whose = f" of {scope.condition}" if len(scope.conditions) > 1 else ""
    return f"{scope.repository} at {scope.sha[:8]}, profile {scope.profile}: {counted}{whose}, with {agent}."


def _totals(summary: Summary) -> Table:
    rows = []
    for name in ("tokens", "tool_calls", "cost"):
        measure: Comparison = getattr(summary.windows["full_session"], name)
        if measure.pairs:
            # The totals are of the pairs that have this measure, which may not be all.
            part = f" ({measure.pairs:,} pairs)" if measure.pairs < len(summary.pairs) else ""
            totals = [amount(name, measure.baseline), amount(name, measure.graph)]
            changes = [change_in(name, measure.reduction_pct), change_span(name, measure.reduction_interval)]
            rows.append([MEASURE_NAMES[name] + part, *totals, *changes])
    quality = summary.quality
    if quality.baseline.graded or quality.graph.graded:
        means = [score(quality.baseline.mean), score(quality.graph.mean)]
        rows.append(
            ["quality", *means, signed(quality.difference.mean), span(quality.difference.interval, signed)]
        )
    difference = "median pair" if summary.scope.by_median else "difference"
    return Table(["", "baseline", "graph", difference, "95% interval"], rows).without_empty_columns()


def _worst(summary: Summary, directory: str, width: int) -> list[Line]:
    def row(question: QuestionResult) -> list[str]:
        return [
            question.question_id,
            f"{figure(question.baseline_tokens)} / {figure(question.graph_tokens)}",
            change_in("tokens", question.reduction_pct),
            f"{score(question.baseline_score)} / {score(question.graph_score)}",
        ]

    known = [q for q in worst_first(summary.pairs) if (q.extra_tokens, q.score_difference) != (None, None)]
    if not known:
        return []
    header = ["worst (baseline / graph)", "tokens", "difference", "quality"]
    table = Table(header, list(map(row, known[:_WORST]))).without_empty_columns()
    why = shlex.join(["cbm-savings", "show", directory, known[0].question_id])
    return [*table_lines(table, width), command_line(f"To see why: {why}")]


def _from_full_to_terse(summary: Summary, width: int) -> Iterator[list[Line]]:
    """The gates and the notices, in ever fewer lines."""
    gates = [] if summary.scope.shard else summary.gates
    failed = [gate for gate in gates if not gate.passed]
    passed = _named("PASSED", [gate for gate in gates if gate.passed], width, "green")
    notices = list(notices_on(summary))
    adoption = adoption_line(summary)

    def whole(texts: Sequence[str], style: Style) -> list[Line]:
        return [line for text in texts for line in wrapped(text, width, style, hanging="  ")]

    gate_lines = [
        line for gate in gates for line in whole([gate_line(gate)], "green" if gate.passed else "red")
    ]
    yield [*whole([adoption] if adoption else [], None), *gate_lines, *whole(notices, "yellow")]
    ignored = (
        whole([adoption], None)
        if adoption and summary.adoption.called_graph < summary.adoption.sessions
        else []
    )
    yield [*ignored, *passed, *whole(list(map(gate_line, failed)), "red"), *whole(notices, "yellow")]
    # pytest has printed why each gate failed.
    names = [*passed, *_named("FAILED", failed, width, "red")]
    for kept in range(len(notices), -1, -1):
        labels = ", ".join(dict.fromkeys(map(label_of, notices[kept:])))
        yield [
            *names,
            *whole(notices[:kept], "yellow"),
            *whole([f"ALSO: {labels}."] if labels else [], "yellow"),
        ]


def _named(outcome: str, gates: Sequence[Gate], width: int, style: Style) -> list[Line]:
    return wrapped(f"{outcome} {', '.join(gate.name for gate in gates)}", width, style) if gates else []


def _next_steps(parts: Sequence[Part], width: int) -> Iterator[Line]:
    for part in parts:
        if isinstance(part, Command):
            yield command_line(f"  {part.text}")
        elif isinstance(part, str):
            yield from wrapped(part, width)
