"""A small MCP server that is not CBM. `index` writes a list of definitions, and `serve` looks names up."""

import json
import os
import sys
from pathlib import Path

from pytest_cbm_savings.conditions.servers.stand_in.replies import reply_to, text_result, tool_call

INDEX = Path(sys.argv[2], ".rival", "index.txt")
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("lookup", "read_file", "run_shell")]

if sys.argv[1] == "index":
    INDEX.parent.mkdir()
    INDEX.write_text("".join(f"{path}:{line}" for path in Path().rglob("*.py") for line in path.open()))
    Path.home().joinpath("touched").touch()
    print("indexed", os.environ.get("OPENAI_API_KEY"), os.environ.get("RIVAL_MODE"))
for line in sys.stdin if sys.argv[1] == "serve" else ():
    message, result = json.loads(line), None
    if call := tool_call(message):
        found = [entry for entry in INDEX.read_text().splitlines() if call[1]["name"] in entry]
        result = text_result("\n".join(found), False)
    if reply := reply_to(message, "rival", TOOLS, result):
        print(json.dumps(reply), flush=True)
