"""Time the plugin beside Inspect AI, pydantic-evals and promptfoo, in a copy of peer-bench that is set up.

    PEER_BENCH/isolated.sh benchmarks/peers.py PEER_BENCH PYTHON --out runs.jsonl

PYTHON has the plugin installed. The benchmark's own MCP server takes CBM's place, as it does for the others.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

PEER_BENCH, PYTHON = sys.argv.pop(1), os.path.abspath(sys.argv.pop(1))
sys.path.insert(0, PEER_BENCH)

import bench  # noqa: E402
import workload  # noqa: E402


def committed_copy(path):
    if not path.exists():
        workload.make_repo(path)
        git = ["git", "-C", path, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=source"]):
            subprocess.run([*git, *arguments], check=True, env={"PATH": os.defpath})
    return path


def harness(command, prefix, work, environment):
    questions = workload.questions(int(environment["BENCH_SESSIONS"]))
    lines = (json.dumps({"question": text, "expect": {"cites": [workload.EXPECTED]}}) for text in questions)
    (work / "questions.cbm.jsonl").write_text("\n".join(lines))
    (work / "pyproject.toml").write_text(f"""
        [tool.cbm-savings]
        repo = "{committed_copy(work.parent / "committed")}"
        system-prompt = "{workload.SYSTEM}"
        server = "bench"
        servers.bench.command = {environment["BENCH_MCP"]}
        servers.bench.tools = ["search_graph", "trace_path", "get_code_snippet"]
        """)
    environment |= {"OPENAI_BASE_URL": environment["BENCH_URL"], "OPENAI_API_KEY": "dummy"}

    def result():
        summary = json.loads((work / "run" / "summary.json").read_text())
        sides, tokens = ("graph", "baseline"), summary["windows"]["full_session"]["tokens"]
        passed = sum(summary["quality"][side]["passed"] for side in sides)
        return {"passed": passed, "tokens": sum(tokens[side] for side in sides)}

    options = ["sha=HEAD", "agent=openai:mock", f"jobs={environment['BENCH_CONCURRENCY']}", "out=run"]
    return [*command, *(prefix + option for option in options)], result


if __name__ == "__main__":
    bench.PEERS["run"] = partial(harness, [Path(PYTHON).with_name("cbm-savings"), "run"], "--")
    bench.PEERS["pytest"] = partial(harness, [PYTHON, "-m", "pytest", "-q"], "--cbm-")
    bench.main()
