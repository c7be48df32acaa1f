"""What each of the stand-in's tools answers."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path
from typing import Any

from .cypher import run_query
from .graph import Node, distances
from .projects import IndexedProject, Projects

Arguments = dict[str, Any]
Payload = str | dict[str, Any]

_GROUPED = '; qn = group prefix + "." + name)'


class ToolError(Exception):
    def __init__(self, payload: Payload) -> None:
        self.payload = payload


def _row(cells: Iterable[object]) -> str:
    return "  " + " ".join(json.dumps(c) if re.search(r'[\s"]', str(c)) else str(c) or "-" for c in cells)


def _table(name: str, columns: str, rows: Sequence[Iterable[object]]) -> list[str]:
    return [f"{name}: {len(rows)}  (cols: {columns})", *map(_row, rows)]


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _ambiguous(name: str, nodes: Sequence[Node]) -> Payload:
    keys = ("qualified_name", "name", "label", "file_path")
    return {
        "status": "ambiguous",
        "message": f"{name} names {len(nodes)} symbols. Choose a qualified_name.",
        "suggestions": [{key: getattr(node, key) for key in keys} for node in nodes],
    }


def _named(project: IndexedProject, name: str) -> list[Node]:
    """A name that is defined again in one place, as overloads are, means its last definition."""
    nodes = {n.qualified_name: n for n in project.graph.nodes if f".{n.qualified_name}".endswith(f".{name}")}
    return [node for node in nodes.values() if node.label != "Module"] or list(nodes.values())


class Tools:
    def __init__(self, cache: Path) -> None:
        self._projects = Projects(cache)

    def call(self, tool: str, arguments: Arguments) -> Payload:
        try:
            if tool in ("index_repository", "list_projects"):
                payload: Payload = getattr(self, tool)(arguments)
            else:
                payload = getattr(self, tool)(self._project(arguments["project"]), arguments)
        except KeyError as error:
            raise ToolError({"error": f"missing required argument: {error.args[0]}"}) from error
        except (OSError, TypeError, ValueError, AttributeError, re.error) as error:
            raise ToolError(str(error)) from error
        return payload

    def _project(self, name: str) -> IndexedProject:
        if name not in (names := self._projects.names()):
            raise ToolError({"error": "project not found or not indexed", "available_projects": names})
        return self._projects.load(name)

    def index_repository(self, arguments: Arguments) -> Payload:
        root = Path(arguments["repo_path"]).resolve(strict=True)
        if not root.is_relative_to(Path(os.environ.get("CBM_ALLOWED_ROOT", "/")).resolve()):
            raise ToolError(f"{root} is outside the allowed root.")
        project = self._projects.index(root, arguments.get("name"))
        return {**self._size(project), "artifact_present": False, "status": "indexed"}

    def _size(self, project: IndexedProject) -> dict[str, Any]:
        return {"project": project.name, "nodes": len(project.graph.nodes), "edges": len(project.graph.calls)}

    def list_projects(self, arguments: Arguments) -> Payload:
        projects = [
            {"name": n, "root_path": str(self._projects.load(n).root)} for n in self._projects.names()
        ]
        return {"projects": projects, "total": len(projects), "returned": len(projects), "has_more": False}

    def index_status(self, project: IndexedProject, arguments: Arguments) -> Payload:
        git = {"git": project.git_state()} if arguments.get("verbose") else {}
        return {**self._size(project), "status": "ready", "root_path": str(project.root), **git}

    def search_graph(self, project: IndexedProject, arguments: Arguments) -> Payload:
        graph = project.graph
        name, qualified = (re.compile(arguments.get(k, ""), re.I) for k in ("name_pattern", "qn_pattern"))
        words = arguments.get("query", "").lower().split()
        found = [
            node
            for node in graph.nodes
            if name.search(node.name)
            and qualified.search(node.qualified_name)
            and arguments.get("label", node.label) == node.label
            and fnmatch(node.file_path, arguments.get("file_pattern", "*"))
            and all(word in node.qualified_name.lower() for word in words)
        ]
        offset = int(arguments.get("offset", 0))
        page = found[offset : offset + int(arguments.get("limit", 50))]
        more = offset + len(page) < len(found)
        groups: dict[tuple[str, str], list[list[object]]] = defaultdict(list)
        for node in page:
            last_name, degrees = node.qualified_name.rpartition(".")[2], (graph.callers, graph.callees)
            cells = [last_name, node.label, node.lines, *(len(edges[node]) for edges in degrees)]
            groups[node.prefix, node.file_path].append(cells)
        columns = "name label lines in out"
        if arguments.get("format") == "json":
            listed = [{"qn_prefix": p, "file": file, "rows": rows} for (p, file), rows in groups.items()]
            counts = {"total": len(found), "count": len(page)}
            return {**counts, "cols": columns.split(), "groups": listed, "has_more": more}
        lines = [f"total: {len(found)}", f"results: {len(page)}  (rows: {columns}{_GROUPED}"]
        for (prefix, file), rows in groups.items():
            lines += [f"{prefix} ({file}):", *map(_row, rows)]
        return _text([*lines, f"has_more: {json.dumps(more)}"])

    def trace_path(self, project: IndexedProject, arguments: Arguments) -> Payload:
        name, direction = arguments["function_name"], arguments.get("direction", "both")
        if not (nodes := _named(project, name)):
            raise ToolError({"error": "function not found", "function_name": name})
        if len(nodes) > 1:
            return _ambiguous(name, nodes)
        lines = [f"function: {name}", f"direction: {direction}"]
        for title, way in (("callees", "outbound"), ("callers", "inbound")):
            if direction in (way, "both"):
                hops = distances(getattr(project.graph, title), nodes[0], int(arguments.get("depth", 3)))
                shown = [n for n in hops if arguments.get("include_tests") or "test" not in n.file_path]
                lines += [f"{title}_total: {len(shown)}", f"{title}: {len(shown)}  (rows: name hop{_GROUPED}"]
                for prefix, group in groupby(sorted(shown, key=lambda n: (n.prefix, n)), lambda n: n.prefix):
                    lines += [f"{prefix}:", *(_row([node.name, hops[node]]) for node in group)]
        return _text(lines)

    def query_graph(self, project: IndexedProject, arguments: Arguments) -> Payload:
        columns, rows = run_query(project.graph, arguments["query"])
        return _text([*_table("rows", " ".join(columns), rows), f"total: {len(rows)}"])

    def get_code_snippet(self, project: IndexedProject, arguments: Arguments) -> Payload:
        if not (nodes := _named(project, arguments["qualified_name"])):
            raise ToolError("symbol not found. Look its name up with search_graph.")
        if len(nodes) > 1:
            return _ambiguous(arguments["qualified_name"], nodes)
        (node,) = nodes
        return {
            **node._asdict(),
            "file_path": str(project.root / node.file_path),
            "source": _text(project.lines_of(node.file_path)[node.start_line - 1 : node.end_line]),
            "callers": len(project.graph.callers[node]),
            "callees": len(project.graph.callees[node]),
        }

    def get_architecture(self, project: IndexedProject, arguments: Arguments) -> Payload:
        graph = project.graph
        labels = Counter(node.label for node in graph.nodes)
        packages = Counter(str(Path(node.file_path).parent) for node in graph.nodes)
        return _text(
            [
                f"project: {project.name}",
                f"total_nodes: {len(graph.nodes)}",
                f"total_edges: {len(graph.calls)}",
                *_table("node_labels", "label count", labels.most_common()),
                *_table("edge_types", "type count", [("CALLS", len(graph.calls))]),
                *_table("languages", "language files", [("Python", labels["Module"])]),
                *_table("packages", "name nodes", packages.most_common(20)),
            ]
        )

    def search_code(self, project: IndexedProject, arguments: Arguments) -> Payload:
        graph = project.graph
        pattern = re.compile(
            arguments["pattern"] if arguments.get("regex") else re.escape(arguments["pattern"])
        )
        hits: dict[Node, list[str]] = defaultdict(list)
        for file, group in groupby(graph.nodes, lambda node: node.file_path):
            innermost_first = list(group)[::-1]
            lines = project.lines_of(file) if fnmatch(file, arguments.get("file_pattern", "*")) else []
            for number in (number for number, line in enumerate(lines, 1) if pattern.search(line)):
                holders = (node for node in innermost_first if node.start_line <= number <= node.end_line)
                hits[next(holders, innermost_first[-1])].append(str(number))
        rows = [
            (n.qualified_name, n.label, n.file_path, n.lines, ";".join(at), *map(len, degrees))
            for n, at in list(hits.items())[: int(arguments.get("limit", 10))]
            for degrees in [(graph.callers[n], graph.callees[n])]
        ]
        totals = [f"total_grep_matches: {sum(map(len, hits.values()))}", f"total_results: {len(hits)}"]
        return _text([*_table("results", "qn label file lines matches in out", rows), *totals])
