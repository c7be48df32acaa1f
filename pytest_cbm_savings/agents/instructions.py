"""The part of the system prompt that differs by condition. Each names only the tools that it has."""

from ..records import ConditionInfo
from .files.tools import SPECS


def for_files(tools: str) -> str:
    return (
        f"Explore the repository with {tools}. Search first, then read only the lines "
        "that you need. Make independent calls in the same turn."
    )


OWN_FILE_TOOLS = ConditionInfo(for_files("list_files, grep and read_file"), SPECS)


def for_graph(project: str) -> str:
    return (
        f'The repository is indexed as the project "{project}"; pass that name to every tool. Find symbols '
        "with search_graph, callers and callees with trace_path, other relations with query_graph, source "
        "with get_code_snippet, the layout with get_architecture and plain text with search_code. "
        "Make independent calls in the same turn."
    )
