"""The fixed, ordered queries: the user's, an earlier run's, or some drawn from the repository's symbols."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ..conditions.servers.cbm.payloads import Row
from ..errors import InputError
from ..records import GRAPH_TOOLS, PerformanceSetup, Query
from ..spec.question_files import read_jsonl
from ..spec.schema import violations
from ..spec.text import read_text, tidy_key
from ..store.directory import RunDirectory
from ..store.files import read_record
from ..store.performance import read_lines

MAX_QUERIES = 100_000
FILE = "workload.jsonl"


@dataclass(frozen=True)
class _Event:
    event: Any = None
    name: Any = None
    arguments: Any = None
    refused: Any = None


def default_workload(symbols: Sequence[Row]) -> list[Query]:
    queries = []
    for row in symbols:
        name, callers = row["name"], f"MATCH (f)<-[:CALLS]-(c) WHERE f.name = '{row['name']}' RETURN c.name"
        queries += [
            Query("search_graph", {"name_pattern": f"^{name}$"}),
            Query("trace_path", {"function_name": row["qn"], "direction": "both"}),
            Query("query_graph", {"query": callers}),
            Query("get_code_snippet", {"qualified_name": row["qn"]}),
            Query("get_architecture", {}),
            Query("search_code", {"pattern": name}),
        ]
    return queries


def read_workload(path: Path, project: str) -> list[Query]:
    queries = list(islice(_of_run(path, project) if path.is_dir() else _of_file(path), MAX_QUERIES + 1))
    if not queries:
        raise InputError(f"{path} holds no graph calls, so it cannot be the workload.")
    if len(queries) > MAX_QUERIES:
        raise InputError(f"{path} holds more than the limit of {MAX_QUERIES:,} calls.")
    return queries


def _of_file(path: Path) -> Iterator[Query]:
    for raw, location in read_jsonl(read_text(path, str(path)), str(path)):
        entry: Any = {tidy_key(key): value for key, value in raw.items()} if isinstance(raw, dict) else raw
        if problems := [f"{location.of()}: {text}" for _, text in violations(entry, "query")]:
            raise InputError.listing(problems)
        try:
            json.dumps(entry, allow_nan=False, ensure_ascii=False).encode()
        except ValueError as error:
            raise InputError(
                f"{location.of()}: JSON cannot carry NaN, Infinity or half a surrogate pair"
            ) from error
        yield Query(entry["tool"], entry.get("arguments", {}))


def _of_run(path: Path, project: str) -> Iterator[Query]:
    directory = RunDirectory(path)
    if directory.only_performance:
        old = read_record(path / "manifest.json", PerformanceSetup).repository or project
        yield from (Query(q.tool, _renamed(q.arguments, old, project)) for q in _of_file(path / FILE))
        return
    run = directory.read()
    primary = run.plan.conditions[0]
    assert primary.server
    for pair in run.primary_pairs:
        if "graph" not in pair.sessions:
            continue
        for event in read_lines(directory.transcript_path(pair.run_id, primary.name), _Event):
            called = event.event == "tool_call" and not event.refused and isinstance(event.arguments, dict)
            if tool := next(
                (name for name in GRAPH_TOOLS if called and str(event.name).endswith(name)), None
            ):
                yield Query(tool, _renamed(event.arguments, primary.server.project, project))


def _renamed(arguments: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """Qualified names begin with the project, which is named after the clone's directory."""
    text = json.dumps(arguments)
    renamed: dict[str, Any] = json.loads(text.replace(f'"{old}.', f'"{new}.').replace(f"'{old}.", f"'{new}."))
    return renamed
