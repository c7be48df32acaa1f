"""The proof that CBM's graph is of this worktree at this commit. Success of a call alone proves little."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ....errors import PreflightFailure, some
from ....records import Symbol
from ....settings import Settings, SetUp
from ....source import Source, says, split_lines
from ....worktrees.frozen import FrozenWorktrees, Slot
from ..connection import Connection
from ..protocol import QUERY_TIMEOUT, Findings
from . import payloads
from .index_log import classify, retained_log
from .logs import DaemonLog

SYMBOLS_WANTED = 3


@dataclass(frozen=True)
class Subject:
    """What is to be indexed, and the independent facts to hold the graph against."""

    root: Path
    sha: str
    name: str
    mode: str
    index_timeout: float
    source: Source

    @classmethod
    def of(cls, settings: Settings, set_up: SetUp, frozen: FrozenWorktrees, slot: Slot) -> Self:
        sha = frozen.repository.sha
        return cls(slot.path, sha, slot.path.name, set_up.mode, settings.index_timeout, frozen.source)


class CbmFindings(Findings):
    async def all_rows(
        self, connection: Connection, tool: str, arguments: dict[str, Any], table: str
    ) -> list[payloads.Row]:
        """The rows of all the reply's pages."""
        rows: list[payloads.Row] = []
        offset: int | None = 0
        previous = None
        while offset is not None:
            paging = {"offset": offset} if offset else {}
            reply = await self.call(connection, tool, arguments | paging, QUERY_TIMEOUT)
            if reply == previous:
                raise payloads.UnknownShape("the next page", reply)
            page, previous = payloads.table(reply, table), reply
            rows += page
            offset = payloads.next_offset(reply, offset, len(page))
        return rows


class Preflight(CbmFindings):
    def __init__(self, subject: Subject, cache: Path, wanted: int = SYMBOLS_WANTED) -> None:
        super().__init__()
        self.confirmed: list[Symbol] = []
        self.rows: list[payloads.Row] = []
        self.subject = subject
        self._cache = cache
        self._wanted = wanted

    async def run(self, connection: Connection, symbols: Sequence[Symbol], *, candidates: bool) -> None:
        """Every symbol must be found, unless they are only `candidates`: CBM skips some files by design."""
        self._connection = connection
        await self._index()
        await self._cross_check()
        await self._look_up(symbols, candidates)

    async def _call(self, tool: str, timeout: float = QUERY_TIMEOUT, **arguments: object) -> str:
        return await self.call(self._connection, tool, arguments, timeout)

    async def _query(self, tool: str, **arguments: Any) -> str:
        # Later versions print text unless asked for JSON. Earlier ones ignore the key.
        return await self._call(tool, project=self.project, format="json", **arguments)

    async def _index(self) -> None:
        subject = self.subject
        arguments = {"repo_path": str(subject.root), "mode": subject.mode, "name": subject.name}
        daemon = DaemonLog(self._cache)
        reply = payloads.indexed(await self._call("index_repository", subject.index_timeout, **arguments))
        self.route = classify(log := retained_log(daemon.news()))
        self.calls[-1] |= {"route": vars(self.route), "log": log}
        self.project = str(reply["project"])
        self.index_seconds = self.calls[-1]["seconds"]

    async def _cross_check(self) -> None:
        projects = payloads.table(await self._call("list_projects", format="json"), "projects")
        status = payloads.json_object(await self._query("index_status", verbose=True))
        git = status.get("git") or {}
        root = str(self.subject.root)
        for fact, reported, true in (
            (
                "list_projects",
                [(p.get("name"), p.get("root_path")) for p in projects],
                [(self.project, root)],
            ),
            ("index_status's root_path", status.get("root_path"), root),
            ("index_status's head_sha", git.get("head_sha"), self.subject.sha),
            ("index_status's is_detached", git.get("is_detached"), True),
        ):
            if reported != true:
                raise PreflightFailure(f"{fact} is {reported!r}, but should be {true!r}")

    async def _look_up(self, symbols: Sequence[Symbol], candidates: bool) -> None:
        missing: list[Symbol] = []
        rows = self.rows
        for symbol in symbols:
            if row := await self._find(symbol):
                self.confirmed.append(symbol)
                rows.append(row)
            else:
                missing.append(symbol)
            if candidates and len(rows) == self._wanted:
                break
        if len(missing) > (len(rows) if candidates else 0) and not (
            candidates and len(rows) >= SYMBOLS_WANTED
        ):
            names = some([f"{s.file}::{s.name}" if s.file else s.name for s in missing])
            failure = f"search_graph does not find {names}, known from the source"
            if candidates:
                failure += ". If CBM skips those files by design, name others in the `symbols` setting"
            raise PreflightFailure(failure)
        await self._compare_snippet(rows[0])

    async def _find(self, symbol: Symbol) -> payloads.Row | None:
        source = self.subject.source
        # A common name such as `main` needs its file, or it may be on a later page.
        within = {"file_pattern": f"*{symbol.file.rpartition('/')[2]}"} if symbol.file else {}
        arguments = {"project": self.project, "format": "json", "name_pattern": f"^{symbol.name}$"}
        found = await self.all_rows(
            self._connection, "search_graph", arguments | {"limit": 500, **within}, "results"
        )
        for row in payloads.definitions(found, symbol.name):
            if row["file"] in source.files and symbol.file in (None, row["file"]):
                first, last = map(int, row["lines"].split("-"))
                if says("\n".join(source.lines(row["file"])[first - 1 : last]), symbol.name):
                    return row
        return None

    async def _compare_snippet(self, row: payloads.Row) -> None:
        """CBM cuts snippets from whatever root it remembers, and succeeds even if that is another or gone."""
        reply = await self._query("get_code_snippet", qualified_name=row["qn"], source_mode="full")
        snippet = payloads.fields(reply)
        given = [_ascii(line) for line in split_lines(str(snippet.get("source", "")))]
        first = int(snippet.get("start_line", 1))
        true = [_ascii(line) for line in self.subject.source.lines(row["file"])[first - 1 :][: len(given)]]
        if not given or given != true:
            raise PreflightFailure(f"get_code_snippet's source of {row['name']} differs from {row['file']}")


def _ascii(line: str) -> str:
    """What is left of a line whatever its encoding, its line ending and CBM's replacement character."""
    return re.sub(r"[^!->@-~]", "", line)
