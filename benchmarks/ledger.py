"""Run the flask questions through each agent, and compare usage.csv with a scripted server's ledger.

    python benchmarks/ledger.py FLASK_CLONE CBM_BINARY [AGENT...]

The agents are the built-in loop on each API and, if CBM_CLIENTS names their directory, the real clients.
The built-in loop on chat completions measures four conditions, and the others one.
The script replays the same calls for every question, so its savings and grades mean nothing.
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import yaml

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

from support.conditions import TABLES, condition_of  # noqa: E402
from support.model_server import ModelServer, Say  # noqa: E402
from support.real_clients import MODELS, User  # noqa: E402

APIS = ("openai", "openai-responses", "anthropic")
CLIENTS = os.environ.get("CBM_CLIENTS")
ORIENTATION = "Look around."
QUESTIONS = HERE / "flask.cbm.yaml"
SYMBOLS = {entry["question"]: entry["target"]["symbol"] for entry in yaml.safe_load(QUESTIONS.read_text())}


def graph_turns(project, symbol):
    if not symbol:
        return [[("get_architecture", {"project": project})]]
    return [
        [("search_graph", {"project": project, "name_pattern": f"^{symbol}$"})],
        [
            ("trace_path", {"project": project, "function_name": symbol, "direction": "inbound", "depth": 1}),
            ("get_code_snippet", {"project": project, "qualified_name": symbol}),
        ],
    ]


def loop_turns(request, symbol):
    if request.condition == "graph":
        return graph_turns(request.project, symbol)
    if not symbol:
        return [[("list_files", {})]]
    return [
        [("grep", {"pattern": rf"\b{symbol}\b", "output": "files"})],
        [("grep", {"pattern": rf"\b{symbol}\b", "context": 10, "glob": "*.py"})],
    ]


def client_turns(user, request, symbol):
    if request.condition == "graph":
        return [[user.graph(*call) for call in turn] for turn in graph_turns(request.project, symbol)]
    if not symbol:
        return [[user.read("pyproject.toml")]]
    return [[user.grep(symbol)], [user.read("src/flask/__init__.py"), user.read("src/flask/globals.py")]]


def replaying(turns_for):
    def script(request):
        # A client may put words of its own around a prompt, and Gemini's has an escaped @.
        prompt = request.prompts[-1].replace("\\@", "@")
        symbol = None if ORIENTATION in prompt else next(SYMBOLS[q] for q in SYMBOLS if q in prompt)
        turns = turns_for(request, symbol)
        if request.step < len(turns):
            return Say(calls=turns[request.step])
        return Say("\n".join(request.results[-len(turns[-1]) :]))

    return script


def check(agent, repository, binary):
    options = {"sha": "85c5d93", "repo": repository, "binary": binary, "orientation": ORIENTATION}
    with (
        closing(ModelServer(replaying(loop_turns))) as server,
        tempfile.TemporaryDirectory() as directory,
        pytest.MonkeyPatch.context() as patch,
    ):
        options["out"] = out = Path(directory, "run")
        names = list(TABLES) if agent == "openai" else ["graph"]
        if len(names) > 1:
            server.account_of = condition_of
        Path(directory, "pyproject.toml").write_text("".join(TABLES[name] for name in names))
        questions = shutil.copy(QUESTIONS, directory)
        if agent in APIS:
            options["agent"] = f"{agent}:scripted"
            environment = os.environ | server.environment("not-a-real-key")
        else:
            # This empties the environment, and gives the client a scratch home with a dummy login.
            user = User(agent, MODELS[agent], Path(directory, "home"), server.url)
            user.move_in(patch, CLIENTS)
            server.script = replaying(partial(client_turns, user))
            options |= {"agent": f"{agent}:{user.model}", "jobs": 2}
            environment = os.environ
        arguments = [f"--cbm-{name}={value}" for name, value in options.items()]
        command = [sys.executable, "-m", "pytest", "-q", questions, *arguments]
        subprocess.run(command, env=environment, check=True)
        with (out / "usage.csv").open(newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["window"] == "full_session"]
    equal = True
    for condition in (*names, "baseline"):
        own = [row for row in rows if row["condition"] == condition]
        used = tuple(
            sum(int(row[key]) for row in own) for key in ("input_tokens", "output_tokens", "tool_calls")
        )
        sent, written, calls = server.billed(condition)
        # The ledger knows a Codex script as one call, and each of these scripts makes one more.
        billed = (sent, written, 2 * calls if agent == "codex" else calls)
        print(f"{agent} {condition}: {len(own)} sessions, usage.csv {used}, ledger {billed}", flush=True)
        equal &= used == billed and len(own) == len(SYMBOLS)
    return equal


if __name__ == "__main__":
    repository, binary, *chosen = sys.argv[1:]
    known = [*APIS, *MODELS] if CLIENTS else APIS
    if unknown := set(chosen) - set(known):
        sys.exit(f"Unknown agent: {', '.join(sorted(unknown))}. A real client needs CBM_CLIENTS.")
    results = [check(agent, repository, binary) for agent in chosen or known]
    sys.exit(not all(results))
