"""The small part of Cypher that the stand-in runs. Anything else is an error, never a guess."""

import re
from collections.abc import Callable
from itertools import islice

from .graph import Graph, Node

_NODE = r"\((\w*)(?::(\w+))?\)"
_QUERY = re.compile(
    rf"MATCH {_NODE}(?:(-\[:CALLS\]->|<-\[:CALLS\]-){_NODE})?"
    r"(?: WHERE (.+?))? RETURN (DISTINCT )?(.+?)(?: LIMIT (\d+))?",
    re.IGNORECASE,
)
_TESTS: dict[str, Callable[[str, str], bool]] = {
    "=": str.__eq__,
    "CONTAINS": str.__contains__,
    "STARTS WITH": str.startswith,
    "ENDS WITH": str.endswith,
}
_CONDITION = re.compile(rf"(\w+\.\w+) ?({'|'.join(_TESTS)}) ?(['\"])([^'\"]*)\3", re.IGNORECASE)


def run_query(graph: Graph, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    parsed = _QUERY.fullmatch(" ".join(query.split()))
    if not parsed:
        raise ValueError("the stand-in does not support this query")
    first, first_label, edge, second, second_label, where, distinct, returned, limit = parsed.groups()

    def reader(expression: str) -> Callable[[tuple[Node, ...]], object]:
        variable, _, attribute = expression.partition(".")
        if variable not in (first, second) or attribute not in Node._fields:
            raise ValueError(f"the stand-in does not support {expression}")
        return lambda match: getattr(match[variable != first], attribute)

    matches: list[tuple[Node, ...]] = (
        [(graph.nodes[a], graph.nodes[b]) for a, b in graph.calls] if edge else [(n,) for n in graph.nodes]
    )
    if edge and edge.startswith("<"):
        matches = [match[::-1] for match in matches]
    matches = [
        m for m in matches if first_label in (None, m[0].label) and second_label in (None, m[-1].label)
    ]
    for condition in re.split(r"(?i) AND ", where) if where else ():
        if not (parts := _CONDITION.fullmatch(condition)):
            raise ValueError(f"the stand-in does not support {condition}")
        read, holds = reader(parts[1]), _TESTS[parts[2].upper()]
        matches = [match for match in matches if holds(str(read(match)), parts[4])]
    columns = [column.strip() for column in returned.split(",")]
    readers = list(map(reader, columns))
    rows = [tuple(read(match) for read in readers) for match in matches]
    return columns, list(islice(dict.fromkeys(rows) if distinct else rows, int(limit) if limit else None))
