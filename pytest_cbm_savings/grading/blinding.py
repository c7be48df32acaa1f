"""Takes out of an answer what would tell its condition: tool names, worktree paths and CBM's prefixes."""

import posixpath
import re
from functools import cached_property

from ..records import FILE_TOOLS, GRAPH_TOOLS, Question
from ..source import WORD, Source

PLACEHOLDER = "[tool]"
_NAMES = (
    *GRAPH_TOOLS,
    *("index_repository", "index_status", "list_projects", "get_graph_schema", "check_index_coverage"),
    *("codebase-memory-mcp", "codebase-memory", "codebase memory", "CBM", "MCP", "Cypher", "qualified_name"),
    *FILE_TOOLS,
    *("grep_search", "list_directory", "exec_command", "ripgrep", "grepped", "grepping", "rg", "sed"),
)
# Clients put the server's name first, as in mcp__cbm__search_graph. The graph's edges have names too.
_TELLS = re.compile(
    rf"(?<![\w/-])(?<!\w\.)(?:functions\.|tools\.)?(?:mcp_+)?(?:cbm[_.]+)?"
    rf"(?P<name>{'|'.join(sorted(_NAMES, key=len, reverse=True))})(?![\w/]|\.\w)"
    r"|\b(?:(?:code|knowledge|indexed) |(?<=\bthe ))(?P<graph>graph)\b"
    r"|\b(?:read|glob)(?=`? tool\b)|(?-i:\b[A-Z_]{4,20})(?=`? (?:edge|relation))",
    re.IGNORECASE,
)
_AFTER_PLACEHOLDER = re.compile(r"`?\[tool\](?:\([^()\n]{0,200}\))?`?(?: (?:\[tool\]|tools?|edges?)\b)*")


class Blinder:
    def __init__(self, source: Source, repository: str, project: str) -> None:
        self._source = source
        root = r"(?:(?:file://)?(?:/[\w.-]{1,40}){0,12}/cbm-\d{12}/|(?:\.\./){1,9}|\b)[gb]\d\d/"
        self._worktree = re.compile(rf"{root}{re.escape(repository)}(?![\w-])(/?)")
        self._qualified = re.compile(rf"(?<![\w./-]){re.escape(project)}((?:\.[\w$@+-]+){{1,60}})")

    def blind(self, question: Question, answer: str) -> str:
        """A name that the question or the source itself has stays, since a right answer may need it."""
        expected = (question.expect or {}).get("mentions", ())
        asked = " ".join([question.question, question.answer or "", *expected])
        own = {word.lower() for word in WORD.findall(asked)}

        def tell(match: re.Match[str]) -> str:
            name = match["name"] or match["graph"] or match[0]
            defined = name in self._source.symbols or (match["graph"] and "Graph" in self._source.symbols)
            is_theirs = name.lower() == match[0].lower() or match["graph"]
            return (
                match[0] if is_theirs and (defined or {*WORD.findall(name.lower())} <= own) else PLACEHOLDER
            )

        answer = self._worktree.sub(lambda match: "" if match[1] else ".", answer.replace("\\_", "_"))
        answer = self._qualified.sub(self._unqualified, answer)
        return _AFTER_PLACEHOLDER.sub(PLACEHOLDER, _TELLS.sub(tell, answer))

    @cached_property
    def _modules(self) -> dict[str, str]:
        """CBM names a symbol by its project, its path with dots and no suffix, and its own name."""
        files = [*sorted(self._source.files), *self._source.code_files]
        folders = {path[: at.start()] for path in files for at in re.finditer("/", path)}
        stems = {path: posixpath.splitext(path)[0] for path in files}
        entries = {posixpath.dirname(s): p for p, s in stems.items() if s.endswith(("/__init__", "/index"))}
        modules = {folder: folder for folder in folders} | entries | {stems[path]: path for path in files}
        return {module.replace("/", "."): path for module, path in modules.items()}

    def _unqualified(self, match: re.Match[str]) -> str:
        parts = match[1].split(".")[1:]
        if self._source.ending_in(match[0]):
            return match[0]
        for count in range(len(parts), 0, -1):
            if path := self._modules.get(".".join(parts[:count])):
                name = ".".join(parts[count:]).removesuffix("__file__")
                return f"{name} ({path})" if name else path
        return match[0]
