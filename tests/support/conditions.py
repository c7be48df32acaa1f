"""Tables of conditions, which the scripted server can tell apart by their requests."""

TABLES = {
    "graph": "[tool.cbm-savings.conditions.graph]\n",
    "lean": """[tool.cbm-savings.conditions.lean]
graph-tools = ["search_graph", "trace_path", "index_status"]
""",
    "fast": """[tool.cbm-savings.conditions.fast]
mode = "fast"
graph-instructions = "FAST: use search_graph."
""",
    "both": "[tool.cbm-savings.conditions.both]\ngraph-file-tools = true\n",
}


def condition_of(request):
    if request.condition != "graph":
        return request.condition
    if "FAST" in request.system:
        return "fast"
    if "index_status" in request.system:
        return "lean"
    return "both" if "read_file" in request.tools else "graph"
