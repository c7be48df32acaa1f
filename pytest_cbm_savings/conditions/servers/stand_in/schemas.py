"""The stand-in's tools: CBM's names, and the part of CBM's arguments that it implements."""

from typing import Any

CHANGING_TOOLS = ("index_repository",)


def _tool(tool: str, description: str, required: list[str], /, **arguments: str) -> dict[str, Any]:
    properties = {name: {"type": kind} for name, kind in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": tool, "description": description, "inputSchema": schema}


TOOLS = [
    _tool(
        "index_repository",
        "Index the Python files of a directory.",
        ["repo_path"],
        repo_path="string",
        mode="string",
        name="string",
    ),
    _tool("list_projects", "List the indexed projects.", []),
    _tool(
        "index_status",
        "Give a project's size and git state.",
        ["project"],
        project="string",
        verbose="boolean",
    ),
    _tool(
        "search_graph",
        "Find functions, methods, classes and modules. name_pattern and qn_pattern are regular expressions "
        "that ignore case; query is a list of words; file_pattern is a glob; format is tree or json.",
        ["project"],
        project="string",
        query="string",
        label="string",
        name_pattern="string",
        qn_pattern="string",
        file_pattern="string",
        limit="integer",
        offset="integer",
        format="string",
    ),
    _tool(
        "trace_path",
        "Follow calls from or to a function. direction is inbound, outbound or both. "
        "Test files are left out unless include_tests is true.",
        ["function_name", "project"],
        function_name="string",
        project="string",
        direction="string",
        depth="integer",
        include_tests="boolean",
    ),
    _tool(
        "query_graph",
        "Run a small part of Cypher: MATCH (a:Label) or MATCH (a)-[:CALLS]->(b), WHERE with =, CONTAINS, "
        "STARTS WITH, ENDS WITH and AND, RETURN [DISTINCT] of name, qualified_name, file_path, start_line or "
        "end_line, and LIMIT.",
        ["query", "project"],
        query="string",
        project="string",
    ),
    _tool(
        "get_code_snippet",
        "Give the source of a symbol, by its qualified name or the end of it.",
        ["qualified_name", "project"],
        qualified_name="string",
        project="string",
    ),
    _tool(
        "get_architecture", "Count a project's symbols, calls and packages.", ["project"], project="string"
    ),
    _tool(
        "search_code",
        "Find text, or a regular expression if regex is true, and list the symbols that contain it.",
        ["pattern", "project"],
        pattern="string",
        project="string",
        file_pattern="string",
        regex="boolean",
        limit="integer",
    ),
]
