"""How much the plugin's timing adds to a call, over a bare MCP client that only writes a line and reads one.

    python benchmarks/timing_overhead.py REPOSITORY CBM

The two clients take turns on one daemon, so that a change of load reaches both.
"""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from pytest_cbm_savings.conditions.servers.cbm.binary import child_environment, find_command, identify
from pytest_cbm_savings.conditions.servers.cbm.symbols import symbols_for
from pytest_cbm_savings.performance.steps import prepared
from pytest_cbm_savings.performance.timed_server import Job, TimedServer
from pytest_cbm_savings.run.environment import open_environment
from pytest_cbm_savings.settings import Settings, SetUp


def bare_client(server):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([server.command], env=child_environment(server.env), cwd=server.cwd, **pipes)

    def request(method, params):
        started = time.perf_counter()
        process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )
        process.stdin.flush()
        assert "result" in json.loads(process.stdout.readline())
        return 1000 * (time.perf_counter() - started)

    request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}})
    return request


async def main(settings, frozen):
    binary, out = identify(find_command(settings.primary.binary), frozen.scratch), frozen.scratch
    job = Job(settings, binary, frozen, symbols_for(settings, frozen.source, False), None, out, print)
    async with TimedServer.open(job, frozen, out, out) as timed:
        workload, _ = await prepared(timed)
        request, added = bare_client(timed._server.for_agents), {}
        for query in workload * 10:
            bare = request(
                "tools/call", {"name": query.tool, "arguments": query.arguments | {"project": timed.project}}
            )
            added.setdefault(query.tool, []).append((await timed.query(query)).duration_ms - bare)
    for tool, differences in added.items():
        print(f"{tool}: {median(differences):+.2f} ms, the median of {len(differences)} pairs of calls")


if __name__ == "__main__":
    repository, program = sys.argv[1:]
    chosen = Settings(sha="HEAD", repo=str(Path(repository).absolute()), conditions=(SetUp(binary=program),))
    with open_environment(chosen) as environment:
        asyncio.run(main(chosen, environment.frozen))
