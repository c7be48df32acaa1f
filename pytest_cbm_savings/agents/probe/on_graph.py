"""The probe's strategy with CBM's tools: the one call that answers, in CBM's default output format."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...conditions.servers.cbm import payloads
from .strategy import Call, Excerpt, ProbeSymbol, Steps


def _quoted(text: str) -> str:
    return f'"{text}"' if "'" in text else f"'{text}'"


def _symbol(row: payloads.Row) -> ProbeSymbol:
    file, name = row["c.file_path"], row.get("c.name", "")
    # Top-level code is a node that is named after its file.
    if name in (file, Path(file).name):
        return ProbeSymbol(file)
    return ProbeSymbol(file, name, row.get("c.parent_class", "").rpartition(".")[2])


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

    def _definitions(self, sought: ProbeSymbol) -> Steps[list[payloads.Row]]:
        narrowed = {"qn_pattern": rf"\.{sought.owner}\.{sought.name}$"} if sought.owner else {}
        narrowed |= {"file_pattern": f"*{Path(sought.file).name}"} if sought.file else {}
        found = yield from self._rows("search_graph", "results", name_pattern=f"^{sought.name}$", **narrowed)
        rows = [row for row in payloads.definitions(found, sought.name) if sought.file in ("", row["file"])]
        if not rows and sought.owner:  # CBM leaves Go's receivers out of qualified names
            return (yield from self._definitions(replace(sought, owner="")))
        # A variable of the same name is the answer only when no function or class is.
        return [row for row in rows if row["label"] != "Variable"] or rows

    def definitions(self, sought: ProbeSymbol) -> Steps[list[Excerpt]]:
        rows = yield from self._definitions(sought)
        return [Excerpt(row["file"], int(row["lines"].split("-")[0])) for row in rows]

    def _query(self, match: str, where: list[str], *properties: str) -> Steps[list[payloads.Row]]:
        """These properties of each node `c` that matches."""
        returned = ", ".join(f"c.{name}" for name in properties)
        conditions = f" WHERE {' AND '.join(where)}" if where else ""
        query = f"MATCH {match}{conditions} RETURN DISTINCT {returned}"
        return (yield from self._rows("query_graph", "rows", query=query))

    def _leading_to(
        self, sought: ProbeSymbol, edge: str, *properties: str, with_tests: bool = False
    ) -> Steps[list[payloads.Row]]:
        # trace_path gives no file paths, nor Go's receivers, and looking them up would cost a second request.
        where = [f"f.parent_class ENDS WITH '.{sought.owner}'"] if sought.owner else []
        where += [f"f.file_path = {_quoted(sought.file)}"] if sought.file else []
        where += [] if with_tests else ["c.is_test = false"]
        match = f"(f {{name: '{sought.name}'}})<-[:{edge}]-(c)"
        rows = yield from self._query(match, where, *properties)
        if not rows and sought.owner:  # a function that is assigned to a member has no class
            plain = replace(sought, owner="")
            return (yield from self._leading_to(plain, edge, *properties, with_tests=with_tests))
        return rows

    def callers(self, sought: ProbeSymbol, hops: int | None, with_tests: bool) -> Steps[list[ProbeSymbol]]:
        edge = {1: "CALLS", None: "CALLS*"}.get(hops, f"CALLS*1..{hops}")
        rows = yield from self._leading_to(
            sought, edge, "name", "parent_class", "file_path", with_tests=with_tests
        )
        return list(map(_symbol, rows))

    def calling_files(self, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]:
        return list(map(_symbol, (yield from self._leading_to(sought, "CALLS", "file_path"))))

    def subtypes(self, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]:
        rows = yield from self._leading_to(sought, "INHERITS|IMPLEMENTS*", "name", "file_path")
        return list(map(_symbol, rows))

    def functions(self, file: str) -> Steps[list[ProbeSymbol]]:
        where = [f"c.file_path = {_quoted(file)}", "c.label =~ '^(Function|Method)$'"]
        rows = yield from self._query("(c)", where, "name", "label", "start_line", "end_line")
        spans = [(int(row["c.start_line"]), int(row["c.end_line"])) for row in rows]
        # CBM lists a named closure as a function too, and only its lines show that it is inside another.
        return [
            ProbeSymbol(file, row["c.name"])
            for row, (first, last) in zip(rows, spans, strict=True)
            if row["c.label"] == "Function" and not any(start < first and last <= end for start, end in spans)
        ]

    def classes(self, directory: str) -> Steps[list[ProbeSymbol]]:
        beside = "^" + re.sub(r"[^\w/-]", ".", directory) + "[^/]+$"
        where = [f"c.file_path =~ '{beside}'", "c.label =~ '^(Class|Struct)$'", "c.is_test = false"]
        rows = yield from self._query("(c)", where, "qualified_name", "file_path")
        names = {row["c.qualified_name"] for row in rows}
        return [
            ProbeSymbol(row["c.file_path"], name)
            for row in rows
            for around, _, name in [row["c.qualified_name"].rpartition(".")]
            if around not in names
        ]

    def sources(self, sought: ProbeSymbol) -> Steps[list[Excerpt]]:
        first = yield from self._snippets([sought.dotted])
        if not first and sought.owner:  # CBM leaves Go's receivers out of qualified names
            first = yield from self._snippets([sought.name])
        # CBM's match ignores letter case, so even a single result may be another symbol.
        offered = first[0].get("suggestions", first) if first else []
        right = [s for s in offered if s["name"] == sought.name and sought.file in ("", self._file(s))]
        # A variable may only be the import of the function that is sought.
        names = [entry["qualified_name"] for entry in right if entry.get("label") != "Variable"]
        names = names or [row["qn"] for row in (yield from self._definitions(sought))]
        is_had = right == first and names == [entry["qualified_name"] for entry in right]
        snippets = first if is_had else (yield from self._snippets(names))
        sources = []
        for snippet in snippets:
            if source := (yield from self._whole(snippet)):
                sources.append(Excerpt(self._file(snippet), int(snippet["start_line"]), source))
        return sources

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
