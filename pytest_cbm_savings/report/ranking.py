"""The table with which a report on several conditions begins."""

from collections.abc import Iterator

from ..analysis.ranking import Ranking
from ..analysis.summary import Summary
from ..records import BASELINE
from .parts import Part, Table, change_in, dollars, figure, plural, score


def standings(ranking: Ranking) -> Iterator[Part]:
    baseline = ranking.standings[BASELINE].tokens
    rows = [
        [
            name,
            figure(own.tokens),
            "" if name == BASELINE else _against(own.tokens, baseline),
            dollars(own.cost),
            score(own.quality),
            figure(own.index_seconds, ",.2f", " s"),
        ]
        for name, own in ranking.standings.items()
    ]
    yield Table(
        ["condition", "tokens", "against baseline", "cost", "quality", "index time"], rows
    ).without_empty_columns()
    yield f"Totals over the {plural(ranking.trials, 'trial')} in which every condition counts."


def _against(tokens: int | None, baseline: int | None) -> str:
    if tokens is None or not baseline:
        return "N/A"
    return change_in("tokens", 100 * (baseline - tokens) / baseline)


def ranking_sentence(summary: Summary) -> str:
    assert summary.ranking
    if any(result.scope.stand_in for result in summary.conditions.values()):
        return f"This ranking is a demonstration, and says nothing about CBM. {summary.ranking.text}"
    return summary.ranking.text
