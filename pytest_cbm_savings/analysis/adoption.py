"""How many of the graph's sessions used it. A session that ignores it is what a team would pay for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..records import Pair


@dataclass(frozen=True)
class Adoption:
    """`called_graph` counts sessions with a call that succeeded. `by_tool` counts those that tried each."""

    sessions: int
    called_graph: int
    by_tool: dict[str, int]


def adoption_of(counted: Sequence[Pair]) -> Adoption:
    by_tool = Counter(tool for pair in counted for tool in pair.graph.graph_tools_called)
    return Adoption(len(counted), sum(pair.graph.used_graph for pair in counted), dict(by_tool.most_common()))
