"""What a team could change to make the graph cheaper."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ..records import Condition, Pair

# JSON schemas are mostly short English words, for which this is the usual rule of thumb.
CHARACTERS_PER_TOKEN = 4
_MOST_RESULTS = 5


@dataclass(frozen=True)
class CostlyResult:
    """What one tool gave back in one graph session, counted in every request that carried it."""

    run_id: str
    question_id: str
    tool: str
    calls: int | None
    tokens: int


@dataclass(frozen=True)
class Tuning:
    """No tool is listed unless every graph call is known by name.

    `unused_tokens` estimates what the schemas of the `unused_tools` add to one request.
    """

    used_tools: list[str]
    unused_tools: list[str]
    unused_tokens: int | None
    costliest: list[CostlyResult]


def tuning_of(condition: Condition, counted: Sequence[Pair]) -> Tuning:
    sessions = [pair.graph for pair in counted]
    all_named = bool(sessions) and all(s.graph_calls == sum(s.graph_tools_called.values()) for s in sessions)
    offered = condition.graph_tools if all_named else ()
    called = {tool for session in sessions for tool in session.graph_tools_called}
    unused = [tool for tool in condition.tools if tool.name in offered and tool.name not in called]
    characters = sum(
        len(json.dumps(vars(tool), separators=(",", ":"), ensure_ascii=False)) for tool in unused
    )
    has_schemas = unused and all(tool.parameters for tool in unused)
    return Tuning(
        used_tools=[name for name in offered if name in called],
        unused_tools=[tool.name for tool in unused],
        unused_tokens=characters // CHARACTERS_PER_TOKEN if has_schemas else None,
        costliest=_costliest(counted),
    )


def _costliest(counted: Sequence[Pair]) -> list[CostlyResult]:
    results = [
        CostlyResult(pair.run_id, pair.question_id, tool, pair.graph.graph_tools_called.get(tool), tokens)
        for pair in counted
        if pair.graph.split
        for tool, tokens in pair.graph.split.results.items()
        if tokens
    ]
    return sorted(results, key=lambda result: -result.tokens)[:_MOST_RESULTS]
