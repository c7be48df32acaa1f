"""The method's usage rows, and their CSV form."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import fields

from ..records import CONDITIONS, WINDOWS, Pair, UsageRow
from .directory import answer_artifact

HEADER = [field.name for field in fields(UsageRow)]


def usage_rows(pair: Pair, sha: str) -> Iterator[UsageRow]:
    """One row for each window that the client measured."""
    for condition in CONDITIONS:
        session = pair.sessions.get(condition)
        for window in WINDOWS:
            if session and (usage := session.usage.get(window)):
                yield UsageRow(
                    run_id=pair.run_id,
                    condition=condition,
                    repo_sha=sha,
                    question_id=pair.question_id,
                    window=window,
                    input_tokens=usage.input_tokens,
                    output_tokens=usage.output_tokens,
                    total_tokens=usage.total_tokens,
                    tool_calls=usage.tool_calls,
                    wall_time_ms=usage.wall_time_ms,
                    answer_artifact=answer_artifact(pair.run_id, condition),
                    quality_score=session.score if pair.counted else None,
                )


def usage_csv(pairs: Iterable[Pair], sha: str) -> str:
    """No cell can be taken for a formula: the only text is ids, which begin with a letter or digit."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(HEADER)
    for pair in pairs:
        for row in usage_rows(pair, sha):
            writer.writerow("N/A" if value is None else value for value in vars(row).values())
    return text.getvalue()
