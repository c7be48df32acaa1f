"""Takes out of an answer what would tell its condition: tool names, worktree paths and CBM's prefixes."""

import re
from collections.abc import Sequence
from typing import Self

from ..records import FILE_TOOLS, GRAPH_TOOLS, Manifest, Question
from ..source import WORD, Source
from .answer_block import block_text, find_block
from .claims import read_block
from .references import ReferenceFinder

PLACEHOLDER = "[tool]"
_NAMES = (
    *GRAPH_TOOLS,
    *("index_repository", "index_status", "list_projects", "get_graph_schema", "check_index_coverage"),
    *("codebase-memory-mcp", "codebase-memory", "codebase memory", "CBM", "MCP", "Cypher", "qualified_name"),
    *FILE_TOOLS,
    *("grep_search", "list_directory", "exec_command", "ripgrep", "grepped", "grepping", "rg", "sed"),
)
_EDGES = (
    "CALLS|ASYNC_CALLS|HTTP_CALLS|DEFINES|DEFINES_METHOD|IMPORTS|INHERITS|IMPLEMENTS|DECORATES|USAGE|WRITES|RAISES"
    "|CONFIGURES|CONTAINS_FILE|CONTAINS_FOLDER|FILE_CHANGES_WITH|SEMANTICALLY_RELATED|SIMILAR_TO|edge_types|node_labels"
)
_TELLS = re.compile(
    # Clients put the server's name first, as in mcp__cbm__search_graph.
    r"(?<![^\W_])(?<![^\W_][_.-])(?:functions\.|tools\.)?(?:mcp_+)?(?:(?:cbm|codebase-memory(?:-mcp)?)[_.]+)?"
    rf"(?P<name>{'|'.join(sorted(_NAMES, key=len, reverse=True))}|(?-i:{_EDGES}))(?!_*[^\W_]|\.\w)"
    r"|\b(?:(?:code|knowledge|indexed|CBM) |(?<=\bthe ))(?P<graph>graph)\b(?! of\b)"
    r"|\b(?P<of_graph>graph)[ -](?:based|index|look-?ups?|quer(?:y|ies)|search(?:es)?|tools?)\b"
    r"|\b(?:read|glob)(?=`? tool\b|/grep\b)|(?<=grep/)(?:read|glob)\b|(?<=[a-z,] )(?-i:Glob|Read)\b(?![-\w])",
    re.IGNORECASE,
)
_AROUND_PLACEHOLDER = re.compile(
    r"(`?)\[tool\](?:\([^()\n]{0,200}\))?\1(?: (?:\[tool\]|graph|tools?|edges?)\b)*"
)
# Markdown's escape, as in search\_graph.
_ESCAPED = re.compile("|".join(name.replace("_", r"\\_") for name in _NAMES if "_" in name))
_CODE = re.compile(r"[={}]")
_PATH_TWICE = re.compile(r"( \([^()\s]{1,300}\))\1")


class Blinder:
    def __init__(self, source: Source, repository: str, project: str, more: Sequence[str] = ()) -> None:
        """`more` names another server and its tools."""
        names = "|".join(map(re.escape, sorted({*more} - {*_NAMES}, key=len, reverse=True))) or "(?!)"
        self._more = re.compile(rf"(?<![\w-])(?:mcp_+)?(?:cbm_+)?(?P<name>{names})(?![\w-])", re.IGNORECASE)
        self._source = source
        self._finder = ReferenceFinder(source, project)
        root = r"(?:(?:file://)?(?:/[\w.-]{1,40}){0,12}/cbm-\d{12}/|(?:\.\./){1,9}|\b)[a-z]\d\d/"
        self._worktree = re.compile(rf"{root}{re.escape(repository)}(?![\w-])(/?)")
        self._qualified = re.compile(rf"(?<![\w./-]){re.escape(project)}((?:\.#?[\w$@+-]+){{1,60}})")

    @classmethod
    def of(cls, manifest: Manifest, source: Source) -> Self:
        servers = [condition.server for condition in manifest.conditions if condition.server]
        more = list(manifest.graph_tools)
        for server in servers:
            more += [*filter(None, [server.name]), *server.set_up.get("command", [])[:1]]
        project = next(
            (server.project for server in servers if server.kind != "external"), servers[0].project
        )
        return cls(source, manifest.repository.name, project, more)

    def blind(self, question: Question, answer: str) -> str:
        """The block is written afresh and sorted, since its form and its order come from the tools."""
        answer = self._worktree.sub(lambda match: "" if match[1] else ".", answer)
        if not (block := find_block(answer)):
            return self._without_tells(question, answer)
        claims = read_block(block.lines, question.question, self._finder)
        lines = sorted({str(self._finder.outlines.with_owners(item)) for item in claims.items})
        if len(claims.unplaced) > len(lines) or _CODE.search(block.text):
            # It is mostly text or quoted code, which must stay as it is.
            lines = [self._without_tells(question, block.text.strip("\r\n"))]
        else:
            lines += self._without_tells(question, "\n".join(claims.unplaced)).splitlines()
            lines += ["none"] if claims.says_none else []
        before, after = (self._without_tells(question, text).strip() for text in (block.before, block.after))
        return "\n\n".join(filter(None, [before, block_text(lines), after]))

    def _without_tells(self, question: Question, answer: str) -> str:
        """A name that the question or the source itself has stays, since a right answer may need it."""
        expect = question.expect or {}
        expected = [*expect.get("mentions", ()), *expect.get("items", ()), *expect.get("facts", ())]
        asked = " ".join([question.question, question.answer or "", expect.get("source", ""), *expected])
        own = {word.lower() for word in WORD.findall(asked)}

        def tell(match: re.Match[str]) -> str:
            graph = match.groupdict().get("graph") or match.groupdict().get("of_graph")
            name = match["name"] or graph or match[0]
            defined = ("Graph" if graph else name) in self._source.symbols
            # With a client's prefix it is a tool, whatever the source defines.
            theirs = (graph or name == match[0]) and (defined or {*WORD.findall(name.lower())} <= own)
            return match[0] if theirs else PLACEHOLDER

        answer = _ESCAPED.sub(lambda match: match[0].replace("\\", ""), answer)
        answer = _PATH_TWICE.sub(r"\1", self._qualified.sub(self._unqualified, answer))
        return _AROUND_PLACEHOLDER.sub(PLACEHOLDER, _TELLS.sub(tell, self._more.sub(tell, answer)))

    def _unqualified(self, match: re.Match[str]) -> str:
        if self._finder.paths.ending_in(match[0]) or not (
            item := self._finder.qualified_names.in_project(match[0])
        ):
            return match[0]
        return f"{'.'.join(item.names)} ({item.path})" if item.names else item.path
