"""The small part of Cypher that the stand-in runs. Anything else is an error, never a guess."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from .graph import Graph, Node, distances

Match = tuple[Node, ...]

_NODE = r"\((\w*)(?::(\w+))?(?: \{name: '(\w+)'\})?\)"
_QUERY = re.compile(
    rf"MATCH {_NODE}(?:(<-\[[^\]]*\]-|-\[[^\]]*\]->){_NODE})?"
    r"(?: WHERE (.+?))? RETURN (DISTINCT )?(.+?)(?: LIMIT (\d+))?",
    re.IGNORECASE,
)
_EDGE = re.compile(r"<?-\[:(?P<types>[A-Z|]+)(?P<repeats>\*(?:1\.\.(?P<most>\d+))?)?\]->?")
_TESTS: dict[str, Callable[[str, str], object]] = {
    "=": str.__eq__,
    "=~": lambda value, pattern: re.search(pattern, value),
    "CONTAINS": str.__contains__,
    "STARTS WITH": str.startswith,
    "ENDS WITH": str.endswith,
}
_CONDITION = re.compile(
    rf"(\w+\.\w+) ?({'|'.join(_TESTS)}) ?(?:'([^']*)'|\"([^\"]*)\"|(true|false))", re.IGNORECASE
)
_PROPERTIES = (*Node._fields, "parent_class", "is_test")


def run_query(graph: Graph, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    parsed = _QUERY.fullmatch(" ".join(query.split()))
    if not parsed:
        raise ValueError("the stand-in does not support this query")
    first, edge, second = parsed[1], parsed[4], parsed[5]
    where, distinct, returned, limit = parsed.group(8, 9, 10, 11)

    def reader(expression: str) -> Callable[[Match], object]:
        variable, _, attribute = expression.partition(".")
        if variable not in (first, second) or attribute not in _PROPERTIES:
            raise ValueError(f"the stand-in does not support {expression}")
        return lambda match: _shown(getattr(match[0 if variable == first else 1], attribute))

    starts = [node for node in graph.nodes if _fits(node, label=parsed[2], name=parsed[3])]
    matches = list(_paths(graph, starts, edge)) if edge else [(node,) for node in starts]
    matches = [match for match in matches if _fits(match[-1], label=parsed[6], name=parsed[7])]
    for condition in re.split(r"(?i) AND ", where) if where else ():
        if not (parts := _CONDITION.fullmatch(condition)):
            raise ValueError(f"the stand-in does not support {condition}")
        read, holds = reader(parts[1]), _TESTS[parts[2].upper()]
        value = parts[3] or parts[4] or (parts[5] or "").lower()
        matches = [match for match in matches if holds(str(read(match)), value)]
    columns = [column.strip() for column in returned.split(",")]
    readers = list(map(reader, columns))
    rows = [tuple(read(match) for read in readers) for match in matches]
    return columns, list(islice(dict.fromkeys(rows) if distinct else rows, int(limit) if limit else None))


def _shown(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _fits(node: Node, *, label: str | None, name: str | None) -> bool:
    return label in (None, node.label) and name in (None, node.name)


def _paths(graph: Graph, starts: list[Node], edge: str) -> Iterator[Match]:
    """Each start with each node that the edge leads to, once."""
    known = {"CALLS": graph.calls, "INHERITS": graph.bases, "IMPLEMENTS": []}
    parts = _EDGE.fullmatch(edge)
    if not parts or not known.keys() >= set(types := parts["types"].split("|")):
        raise ValueError(f"the stand-in does not support {edge}")
    neighbours = defaultdict(list)
    for source, target in (pair for name in types for pair in known[name]):
        here, there = (target, source) if edge.startswith("<") else (source, target)
        neighbours[graph.nodes[here]].append(graph.nodes[there])
    most = int(parts["most"] or len(graph.nodes)) if parts["repeats"] else 1
    for start in starts:
        yield from ((start, end) for end in distances(neighbours, start, most))
