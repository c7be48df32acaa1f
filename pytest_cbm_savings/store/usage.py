"""The method's usage rows, and their CSV form."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import fields

from ..records import BASELINE, WINDOWS, Pair, Plan, Trial, UsageRow
from .directory import answer_artifact

HEADER = [field.name for field in fields(UsageRow)]


def usage_rows(trial: Trial, plan: Plan) -> Iterator[tuple[UsageRow, Pair]]:
    """One row for each window that the client measured, with its session's pair.

    The baseline's is the first pair that counts, so that `pair.counted` is true of every row that does.
    """
    pairs = {name: trial.pair(name) for name in plan.names if name in trial.order}
    if not pairs:
        return
    first = next(iter(pairs.values()))
    pairs[BASELINE] = next((pair for pair in pairs.values() if pair.counted), first)
    for name, pair in pairs.items():
        session = trial.sessions.get(name)
        for window in WINDOWS:
            if session and (usage := session.usage.get(window)):
                row = UsageRow(
                    run_id=trial.run_id,
                    condition=name,
                    repo_sha=plan.sha,
                    question_id=trial.question_id,
                    window=window,
                    input_tokens=usage.input_tokens,
                    output_tokens=usage.output_tokens,
                    total_tokens=usage.total_tokens,
                    tool_calls=usage.tool_calls,
                    wall_time_ms=usage.wall_time_ms,
                    answer_artifact=answer_artifact(trial.run_id, name),
                    quality_score=session.score if pair.counted else None,
                )
                yield row, pair


def usage_csv(trials: Iterable[Trial], plan: Plan, *, counted: bool) -> str:
    """No cell can be taken for a formula: the only text is names, which begin with a letter or digit."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(HEADER)
    for trial in trials:
        for row, pair in usage_rows(trial, plan):
            if pair.counted == counted:
                values = (getattr(row, name) for name in HEADER)
                writer.writerow("N/A" if value is None else value for value in values)
    return text.getvalue()
