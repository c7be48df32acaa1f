"""The probe's strategy with CBM's tools: the one call that answers, in CBM's default output format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...conditions.servers.cbm import payloads
from ...records import Target
from .strategy import Call, Sought, Steps, callers_answer, definition_answer, source_answer


class GraphStrategy:
    def __init__(self, project: str, root: Path) -> None:
        self._project = project
        self._root = root

    def _call(self, tool: str, **arguments: Any) -> Call:
        return tool, {"project": self._project, **arguments}

    def orient(self) -> Steps[None]:
        yield [self._call("get_architecture")]

    def _rows(self, tool: str, table: str, **arguments: Any) -> Steps[list[payloads.Row]]:
        """The rows of all the reply's pages."""
        rows: list[payloads.Row] = []
        offset: int | None = 0
        while offset is not None:
            (result,) = yield [self._call(tool, **arguments, **({"offset": offset} if offset else {}))]
            if result.is_error and offset:
                raise payloads.UnknownShape("the next page", result.text)
            if result.is_error:
                break
            page = payloads.table(result.text, table)
            rows += page
            offset = payloads.next_offset(result.text, offset, len(page))
        return rows

    def _definitions(self, sought: Sought) -> Steps[list[payloads.Row]]:
        narrowed = {"qn_pattern": rf"\.{sought.owner}\.{sought.name}$"} if sought.owner else {}
        narrowed |= {"file_pattern": f"*{Path(sought.file).name}"} if sought.file else {}
        found = yield from self._rows("search_graph", "results", name_pattern=f"^{sought.name}$", **narrowed)
        rows = [row for row in payloads.definitions(found, sought.name) if sought.file in (None, row["file"])]
        if not rows and sought.owner:  # CBM leaves Go's receivers out of qualified names
            return (yield from self._definitions(replace(sought, owner="")))
        # A variable of the same name is the answer only when no function or class is.
        return [row for row in rows if row["label"] != "Variable"] or rows

    def definition(self, target: Target) -> Steps[str]:
        rows = yield from self._definitions(Sought.of(target))
        return definition_answer(target, ((row["file"], int(row["lines"].split("-")[0])) for row in rows))

    def _callers(self, sought: Sought) -> Steps[list[payloads.Row]]:
        # trace_path gives no file paths, and looking them up would cost the graph a second request.
        where = [f"f.name = '{sought.name}'"]
        where += [f"f.qualified_name ENDS WITH '.{sought.owner}.{sought.name}'"] if sought.owner else []
        where += [f"f.file_path = '{sought.file}'"] if sought.file and "'" not in sought.file else []
        query = f"MATCH (f)<-[:CALLS]-(c) WHERE {' AND '.join(where)} RETURN DISTINCT c.name, c.file_path"
        rows = yield from self._rows("query_graph", "rows", query=query)
        if not rows and sought.owner:
            return (yield from self._callers(replace(sought, owner="")))
        return rows

    def callers(self, target: Target) -> Steps[str]:
        rows = yield from self._callers(Sought.of(target))
        return callers_answer(target, ((row["c.name"], row["c.file_path"]) for row in rows))

    def source(self, target: Target) -> Steps[str]:
        sought = Sought.of(target)
        first = yield from self._snippets([target["symbol"]])
        # CBM's match ignores letter case, so even a single result may be another symbol.
        offered = first[0].get("suggestions", first) if first else []
        right = [s for s in offered if s["name"] == sought.name and sought.file in (None, self._file(s))]
        # A variable may only be the import of the function that is sought.
        names = [entry["qualified_name"] for entry in right if entry.get("label") != "Variable"]
        names = names or [row["qn"] for row in (yield from self._definitions(sought))]
        is_had = right == first and names == [entry["qualified_name"] for entry in right]
        snippets = first if is_had else (yield from self._snippets(names))
        sources = []
        for snippet in snippets:
            if source := (yield from self._whole(snippet)):
                sources.append((self._file(snippet), int(snippet["start_line"]), source))
        return source_answer(sources)

    def _whole(self, snippet: dict[str, Any]) -> Steps[str]:
        """Later versions give an outline of a long class, and long source in parts."""
        if "source_mode" in snippet and "source" not in snippet:
            snippet = yield from self._part(snippet["qualified_name"])
        parts = [snippet.get("source", "")]
        while following := int(snippet.get("next_start_line", 0)):
            snippet = yield from self._part(snippet["qualified_name"], start_line=following)
            if int(snippet["start_line"]) != following:
                raise payloads.UnknownShape(f"the source from line {following}", str(snippet))
            parts.append(snippet["source"])
        if {snippet.get("source_clipped"), snippet.get("source_truncated")} & {True, "true"}:
            # CBM 0.10 stops at 500 lines, and has no way to go on.
            parts.append(f"[CBM gives nothing past line {snippet['end_line']}.]")
        return "\n".join(part.removesuffix("\n") for part in parts)

    def _part(self, name: str, **options: int) -> Steps[dict[str, Any]]:
        (result,) = yield [self._call("get_code_snippet", qualified_name=name, source_mode="full", **options)]
        part = {} if result.is_error else payloads.fields(result.text)
        if not {"qualified_name", "start_line", "source"} <= part.keys():
            raise payloads.UnknownShape(f"the source of {name}", result.text)
        return part

    def _file(self, snippet: dict[str, Any]) -> str:
        return str(snippet["file_path"]).removeprefix(f"{self._root}/")

    def _snippets(self, names: list[str]) -> Steps[list[dict[str, Any]]]:
        if not names:
            return []
        results = yield [self._call("get_code_snippet", qualified_name=name) for name in names]
        snippets = []
        for name, result in zip(names, results, strict=True):
            if result.is_error:
                continue
            snippet = payloads.fields(result.text)
            # Not even the symbol's name fitted the reply's default size.
            if snippet.get("source_mode") == "omitted":
                snippet = yield from self._part(name)
            if not {"qualified_name", "suggestions"} & snippet.keys():
                raise payloads.UnknownShape("a snippet", result.text)
            snippets.append(snippet)
        return snippets
