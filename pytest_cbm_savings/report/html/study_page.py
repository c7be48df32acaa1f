"""The page of `cbm-savings study`."""

from collections.abc import Sequence

from ...analysis.quality import Quality
from ...analysis.savings import Savings
from ...analysis.study import Overall, Study
from ..parts import percent, signed
from ..study import members_of, study_view, title_of
from .charts import Chart
from .page import page_of
from .savings_plots import interval_plot


def study_page(study: Study) -> str:
    plots = {}
    for number, group in enumerate(study.groups):
        members = members_of(study, number)
        whole = [(member.name, member.windows["full_session"], member.quality) for member in members]
        plots[title_of(study, number)] = _charts(whole, group.overall)
        for name, overall in group.difficulties.items():
            parts = [
                (m.name, part.savings, part.quality) for m in members if (part := m.difficulties.get(name))
            ]
            plots[title_of(study, number, name)] = _charts(parts, overall)
    return page_of(study_view(study), "", plots, False)


def _charts(results: Sequence[tuple[str, Savings, Quality]], overall: Overall) -> list[Chart]:
    tokens = [(name, own.tokens.reduction_pct, own.tokens.reduction_interval) for name, own, _ in results]
    tokens.append(("overall", overall.tokens.reduction_pct, overall.tokens.reduction_interval))
    quality = [(name, own.difference.mean, own.difference.interval) for name, _, own in results]
    quality.append(("overall", overall.quality.difference.mean, overall.quality.difference.interval))
    return [
        interval_plot("Reduction in tokens", "right of 0, the graph used fewer", tokens, percent, "%"),
        interval_plot("Difference in quality", "right of 0, the graph scored higher", quality, signed),
    ]
