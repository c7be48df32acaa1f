"""Every planned question, worst first, and the plot of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...analysis.result import ConditionResult
from ...analysis.worst import QuestionResult, worst_first
from ...errors import some
from ...records import Pair, Plan, Run
from ..parts import figure, plural, score, signed
from .axes import Axis, fitting
from .charts import SIDES, Chart, Dot, Row, RowChart, Stroke
from .limits import MOST_ROWS, only_first

_COLUMNS = ("tokens\nbaseline / graph", "tokens added\nby the graph", "score\nbaseline / graph")


class Questions(NamedTuple):
    """`lost` are those of which no pair counts, each with the cause."""

    measured: list[QuestionResult]
    lost: dict[str, str]

    @property
    def ids(self) -> list[str]:
        return [*(question.question_id for question in self.measured), *self.lost]


def natural(name: str) -> list[str | int]:
    """A key by which q82 comes before q103."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", name))]


def questions_of(run: Run[Plan], result: ConditionResult) -> Questions:
    measured = worst_first(sorted(result.pairs, key=lambda pair: natural(pair.question_id)))
    latest = {pair.question_id: pair for pair in run.pairs(result.scope.condition)}
    planned = {trial.question_id for trial in run.plan.trials} | latest.keys()
    lost = sorted(planned - {question.question_id for question in measured}, key=natural)
    return Questions(measured, {name: _cause(latest.get(name)) for name in lost})


def _cause(attempt: Pair | None) -> str:
    if attempt is None:
        return "not run"
    return f"excluded: {attempt.excluded.kind}" if attempt.excluded else "does not apply"


def by_question(questions: Questions, title: str, replicates: int) -> Chart:
    shown, lost = questions.measured[:MOST_ROWS], list(questions.lost.items())[:MOST_ROWS]
    if not (counts := [count for question in shown for count in _counts(question)]):
        return f"{title}: N/A, since no pair has token counts on both sides."
    axis = fitting("tokens in full_session", counts)
    notes = ["Worst first: the answers that got worse with the graph, and then by the tokens that it added."]
    if replicates > 1:
        notes.append("Tokens are totals over a question's pairs that have both counts, and scores are means.")
    notes += only_first(MOST_ROWS, len(questions.measured), "questions")
    if lost:
        notes += only_first(MOST_ROWS, len(questions.lost), "questions without a pair")
        count = plural(len(questions.lost), "question")
        notes.append(
            f"Last, and in no figure, {count} without a pair that counts: {some(list(questions.lost))}."
        )
    rows = [_row(question, axis, replicates) for question in shown]
    rows += [Row(name, "N/A", remark=cause) for name, cause in lost]
    return RowChart(title, notes, SIDES, axis, rows, columns=_COLUMNS, of_questions=True)


def _counts(question: QuestionResult) -> Sequence[int]:
    return [count for count in (question.baseline_tokens, question.graph_tokens) if count is not None]


def _row(question: QuestionResult, axis: Axis, replicates: int) -> Row:
    scores = f"{score(question.baseline_score)} / {score(question.graph_score)}"
    if question.score_difference:
        scores += f" ({signed(question.score_difference)})"
    counted = len(question.run_ids)
    remark = f"{counted} of {replicates} pairs" if counted < replicates else ""
    if not (counts := _counts(question)):
        return Row(question.question_id, "N/A", cells=("N/A", scores), remark=remark)
    baseline, graph = map(axis.at, counts)
    added = figure(question.extra_tokens, "+,")
    if question.reduction_pct is not None:
        added += f" ({figure(-question.reduction_pct, '+z,.0f', '%')})"
    return Row(
        question.question_id,
        " / ".join(map(figure, counts)),
        [Dot("baseline", baseline), Dot("graph", graph)],
        [Stroke("link", baseline, graph)],
        cells=(added, scores),
        remark=remark,
    )
