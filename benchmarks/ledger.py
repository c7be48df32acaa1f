"""Run the flask questions through the built-in loop, and compare usage.csv with a scripted server's ledger.

    python benchmarks/ledger.py FLASK_CLONE CBM_BINARY

The script replays the same calls for every question, so its savings and grades mean nothing.
"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

from support.model_server import ModelServer, Say  # noqa: E402

APIS = ("openai", "openai-responses", "anthropic")
QUESTIONS = HERE / "flask.cbm.yaml"
SYMBOLS = {entry["question"]: entry["target"]["symbol"] for entry in yaml.safe_load(QUESTIONS.read_text())}


def script(request):
    if len(request.prompts) == 1:
        graph = request.condition == "graph"
        turns = [[("get_architecture", {"project": request.project}) if graph else ("list_files", {})]]
    elif request.condition == "graph":
        symbol, project = SYMBOLS[request.prompts[-1]], {"project": request.project}
        turns = [
            [("search_graph", {**project, "name_pattern": f"^{symbol}$"})],
            [
                ("trace_path", {**project, "function_name": symbol, "direction": "inbound", "depth": 1}),
                ("get_code_snippet", {**project, "qualified_name": symbol}),
            ],
        ]
    else:
        symbol = SYMBOLS[request.prompts[-1]]
        turns = [
            [("grep", {"pattern": rf"\b{symbol}\b", "output": "files"})],
            [("grep", {"pattern": rf"\b{symbol}\b", "context": 10, "glob": "*.py"})],
        ]
    if request.step < len(turns):
        return Say(calls=turns[request.step])
    return Say("\n".join(request.results[-len(turns[-1]) :]))


def check(provider, repository, binary):
    server = ModelServer(script)
    with tempfile.TemporaryDirectory() as out:
        options = {"sha": "85c5d93", "repo": repository, "binary": binary, "agent": f"{provider}:scripted"}
        options |= {"orientation": "Look around.", "out": out}
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            QUESTIONS,
            *(f"--cbm-{k}={v}" for k, v in options.items()),
        ]
        subprocess.run(command, env=os.environ | server.environment("not-a-real-key"), check=True)
        with open(f"{out}/usage.csv", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["window"] == "full_session"]
    server.close()
    equal = True
    for condition in ("graph", "baseline"):
        own = [row for row in rows if row["condition"] == condition]
        used = tuple(
            sum(int(row[key]) for row in own) for key in ("input_tokens", "output_tokens", "tool_calls")
        )
        print(f"{provider} {condition}: usage.csv {used}, ledger {server.billed(condition)}")
        equal &= used == server.billed(condition)
    return equal


if __name__ == "__main__":
    results = [check(provider, *sys.argv[1:]) for provider in APIS]
    sys.exit(not all(results))
