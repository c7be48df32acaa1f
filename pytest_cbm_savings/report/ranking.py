"""The table with which a report on several conditions begins."""

from collections.abc import Iterator

from ..analysis.ranking import Ranking
from ..analysis.verdict import size
from ..records import BASELINE
from .parts import Part, Table, dollars, figure, plural, score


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
    yield Table(["condition", "tokens", "against baseline", "cost", "quality", "index time"], rows)
    yield f"Totals over the {plural(ranking.trials, 'trial')} in which every condition counts."


def _against(tokens: int | None, baseline: int | None) -> str:
    if tokens is None or not baseline:
        return "N/A"
    if tokens == baseline:
        return "as many"
    return f"{size(100 * (tokens - baseline) / baseline)} {'more' if tokens > baseline else 'fewer'}"
