"""Builds the stand-in's graph: definitions from `ast`, and calls and bases matched by name."""

import ast
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

Edge = tuple[int, int]


class Node(NamedTuple):
    qualified_name: str
    name: str
    label: str
    file_path: str
    start_line: int
    end_line: int

    @property
    def prefix(self) -> str:
        return self.qualified_name.rpartition(".")[0]

    @property
    def parent_class(self) -> str:
        return self.prefix if self.label == "Method" else ""

    @property
    def is_test(self) -> bool:
        return any(part.startswith(("test_", "tests")) for part in self.file_path.split("/"))

    @property
    def lines(self) -> str:
        return f"{self.start_line}-{self.end_line}"


class Graph:
    """`calls` holds (caller, callee), and `bases` (class, base), as positions in `nodes`."""

    def __init__(self, nodes: list[Node], calls: list[Edge], bases: list[Edge]) -> None:
        self.nodes = nodes
        self.calls = calls
        self.bases = bases
        self.callers: dict[Node, list[Node]] = defaultdict(list)
        self.callees: dict[Node, list[Node]] = defaultdict(list)
        for caller, callee in calls:
            self.callers[nodes[callee]].append(nodes[caller])
            self.callees[nodes[caller]].append(nodes[callee])


def distances(edges: dict[Node, list[Node]], start: Node, most: int) -> dict[Node, int]:
    """How many steps lead to each node that is at most so many away."""
    hops: dict[Node, int] = {}
    frontier, hop = {start}, 0
    while frontier and (hop := hop + 1) <= most:
        frontier = {neighbour for node in frontier for neighbour in edges[node]} - hops.keys()
        hops |= dict.fromkeys(sorted(frontier), hop)
    return hops


def python_files(root: Path) -> Iterator[str]:
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        for name in sorted(names):
            path = os.path.join(directory, name)
            if name.endswith(".py") and not os.path.islink(path):
                yield os.path.relpath(path, root)


def build(root: Path, project: str) -> Graph:
    nodes: list[Node] = []
    called: set[tuple[int, str]] = set()
    extended: set[tuple[int, str]] = set()
    for file in python_files(root):
        code = (root / file).read_bytes()
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(code)
        except (SyntaxError, ValueError, RecursionError):
            continue
        dotted = f"{project}.{file.removesuffix('.py').replace('/', '.')}"
        nodes.append(Node(dotted, file, "Module", file, 1, max(1, len(code.splitlines()))))
        _collect(module, nodes, called, extended)
    return Graph(nodes, _linked(nodes, called), _linked(nodes, extended))


def _linked(nodes: list[Node], references: set[tuple[int, str]]) -> list[Edge]:
    by_name = defaultdict(list)
    for position, node in enumerate(nodes):
        by_name[node.name].append(position)
    edges = []
    for user, name in sorted(references):
        # A name defined in the user's file means that one. Elsewhere, only an unambiguous name is linked.
        near = [p for p in by_name[name] if nodes[p].file_path == nodes[user].file_path]
        if near or len(by_name[name]) == 1:
            edges += [(user, used) for used in near or by_name[name]]
    return edges


def _last_name(expression: ast.expr) -> str:
    if isinstance(expression, ast.Subscript):
        return _last_name(expression.value)
    return str(getattr(expression, "id", None) or getattr(expression, "attr", ""))


def _collect(
    module: ast.Module, nodes: list[Node], called: set[tuple[int, str]], extended: set[tuple[int, str]]
) -> None:
    pending: list[tuple[ast.AST, int]] = [(module, len(nodes) - 1)]
    while pending:
        item, owner = pending.pop()
        if isinstance(item, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            outer = nodes[owner]
            label = "Method" if outer.label == "Class" else "Function"
            label = "Class" if isinstance(item, ast.ClassDef) else label
            name = f"{outer.qualified_name}.{item.name}"
            nodes.append(Node(name, item.name, label, outer.file_path, item.lineno, item.end_lineno or 0))
            extended.update((len(nodes) - 1, _last_name(base)) for base in getattr(item, "bases", ()))
            # Decorators, defaults and bases are evaluated outside the definition.
            pending += [(c, owner) for c in ast.iter_child_nodes(item) if not isinstance(c, ast.stmt)]
            pending += [(statement, len(nodes) - 1) for statement in reversed(item.body)]
            continue
        if isinstance(item, ast.Call):
            called.add((owner, _last_name(item.func)))
        pending += [(child, owner) for child in reversed(list(ast.iter_child_nodes(item)))]
