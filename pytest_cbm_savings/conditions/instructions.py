"""The part of the system prompt that differs by condition. Each names only the tools that it has."""

from collections.abc import Sequence

from ..records import GRAPH_TOOLS, Condition, ToolSpec
from .file_tools.tools import SPECS

_IN_PARALLEL = " Make independent calls in the same turn."
_FINDS = ("symbols", "callers and callees", "other relations", "source", "the layout", "plain text")


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def for_files(tools: str) -> str:
    how = "Search first, then read only the lines that you need."
    return f"Explore the repository with {tools}. {how}{_IN_PARALLEL}"


OWN_FILE_TOOLS = Condition.baseline(for_files(listed([tool.name for tool in SPECS])), SPECS)


def for_graph(project: str, tools: Sequence[str]) -> str:
    uses = [f"{what} with {name}" for name, what in zip(GRAPH_TOOLS, _FINDS, strict=True) if name in tools]
    sentences = [naming(project)]
    if uses:
        sentences.append(f"Find {listed(uses)}.")
    if others := [name for name in tools if name not in GRAPH_TOOLS]:
        sentences.append(f"{'You also have' if uses else 'Explore it with'} {listed(others)}.")
    return " ".join(sentences) + _IN_PARALLEL


def naming(project: str) -> str:
    return f'The repository is indexed as the project "{project}"; pass that name to every tool.'


def for_server(tools: Sequence[str]) -> str:
    return f"The repository at {{root}} is indexed. Explore it with {listed(tools)}.{_IN_PARALLEL}"


def with_files(tools: Sequence[ToolSpec]) -> str:
    return f" Where those do not suffice, use {listed([tool.name for tool in tools])}."
