"""How many sessions used the graph, and what one question costs."""

from collections.abc import Iterator

from ..analysis.costs import MeanCost
from ..analysis.result import ConditionResult
from .parts import Part, Table, dollars, percent, plural, span


def adoption_line(result: ConditionResult) -> str | None:
    """There is none unless every session's graph calls are known."""
    found = result.adoption
    if result.scope.from_csv or not found.sessions or any(p.graph.graph_calls is None for p in result.pairs):
        return None
    share = percent(100 * found.called_graph / found.sessions)
    sessions = plural(found.sessions, "session")
    return f"{found.called_graph:,} of {sessions} ({share}) called the graph with success."


def adoption(result: ConditionResult) -> Iterator[Part]:
    if not (line := adoption_line(result)):
        return
    yield line
    if by_tool := result.adoption.by_tool:
        yield f"Sessions that tried each tool: {', '.join(f'{tool} {n:,}' for tool, n in by_tool.items())}."
    if result.scope.profile == "installed" and result.adoption.called_graph < result.adoption.sessions:
        yield "The others count in every figure, since a team would pay for them too."


def _more_or_less(cost: float) -> str:
    return f"{dollars(abs(cost))} {'less' if cost < 0 else 'more'}"


def cost_per_question(result: ConditionResult) -> Iterator[Part]:
    if not (found := result.cost_per_question):
        return

    def row(label: str, cost: MeanCost) -> list[str]:
        return [label, dollars(cost.mean), span(cost.interval, dollars)]

    difference = found.difference
    rows = [
        row("baseline", found.baseline),
        row("graph", found.graph),
        ["difference", _more_or_less(difference.mean), span(difference.interval, _more_or_less)],
    ]
    yield Table(["as billed", "mean", "95% interval"], rows).without_empty_columns()
    yield f"Over {plural(found.pairs, 'pair')}. It holds only for questions like these."
