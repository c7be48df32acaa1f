"""The probe's strategy with CBM's tools: the one call that answers, in CBM's default output format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...cbm import payloads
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

    def _definitions(self, sought: Sought) -> Steps[list[payloads.Row]]:
        narrowed = {"qn_pattern": rf"\.{sought.owner}\.{sought.name}$"} if sought.owner else {}
        narrowed |= {"file_pattern": f"*{Path(sought.file).name}"} if sought.file else {}
        (result,) = yield [self._call("search_graph", name_pattern=f"^{sought.name}$", **narrowed)]
        rows = [] if result.is_error else payloads.definitions(result.text, sought.name)
        rows = [row for row in rows if sought.file in (None, row["file"])]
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
        (result,) = yield [self._call("query_graph", query=query)]
        rows = [] if result.is_error else payloads.table(result.text, "rows")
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
        # Later versions give an outline of a long class unless asked for all of it.
        outlines = [
            snippet["qualified_name"]
            for snippet in snippets
            if "source_mode" in snippet and "source" not in snippet
        ]
        snippets += yield from self._snippets(outlines, source_mode="full")
        return source_answer(
            (self._file(s), int(s["start_line"]), s["source"]) for s in snippets if "source" in s
        )

    def _file(self, snippet: dict[str, Any]) -> str:
        return str(snippet["file_path"]).removeprefix(f"{self._root}/")

    def _snippets(self, names: list[str], **options: str) -> Steps[list[dict[str, Any]]]:
        if not names:
            return []
        results = yield [self._call("get_code_snippet", qualified_name=name, **options) for name in names]
        snippets = []
        for result in results:
            if not result.is_error:
                snippets.append(payloads.fields(result.text))
                if not {"qualified_name", "suggestions"} & snippets[-1].keys():
                    raise payloads.UnknownShape("a snippet", result.text)
        return snippets
