"""Time the plugin through its commands, on small and large inputs.

    python benchmarks/timings.py [unused] [pairs] [waiting] [collect] [report]

Runs use the stand-in and a scripted model on loopback. CPU includes children, but not the model.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.model_server import ModelServer, Say, competent
from support.repository import QUESTIONS, RIGHT, SHOP, commit, write

PYTEST = [sys.executable, "-m", "pytest", "-q"]


def timed(label, command, cwd, environment=()):
    started = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=cwd, env=os.environ | dict(environment), stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{label} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{label}: {wall:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB")


def measure(label, directory, script, *options):
    server = ModelServer(script)
    options = ["--cbm-sha=HEAD", "--cbm-binary=builtin", "--cbm-agent=openai:scripted", *options]
    timed(label, [*PYTEST, *options], directory, server.environment("not-a-real-key"))
    server.close()


ONE_RUN = """
import importlib.metadata as metadata, sys, time, pytest
found = [d for d in metadata.distributions() if d.name != sys.argv[1]]
metadata.distributions = lambda: found
started = time.perf_counter()
pytest.main(["-q"])
print(time.perf_counter() - started)
"""


def unused(directory):
    """The time of pytest.main with this distribution visible and hidden, in turns. Other plugins stay."""
    write(directory, {"plain/test_it.py": "def test(): pass"})

    def once(hidden):
        output = subprocess.check_output([sys.executable, "-c", ONE_RUN, hidden], cwd=directory / "plain")
        return 1000 * float(output.split()[-1])

    extra = [once("nothing") - once("pytest-cbm-savings") for _ in range(150)]
    print(f"installed but unused: {statistics.median(extra):+.1f} ms, the median of {len(extra)} differences")


def pairs(directory):
    for count in (2, 20, 200, 2000):
        measure(
            f"{count} pairs, instant model",
            directory,
            competent,
            f"--cbm-replicates={count // 2}",
            "--cbm-jobs=8",
        )


def waiting(directory):
    def slow(request):
        graph = request.condition == "graph"
        call = ("get_architecture", {"project": "shop"}) if graph else ("grep", {"pattern": "add_tax"})
        return Say(calls=[call], delay=1) if request.step < 5 else Say(RIGHT, delay=1)

    label = "96 pairs of twelve 1 s replies, 32 at once (36 s of waiting)"
    measure(label, directory, slow, "--cbm-replicates=48", "--cbm-jobs=32")


def collect(directory):
    for count in (1000, 10_000):
        lines = (
            f"- {{question: Q{n}, expect: {{mentions: [total], cites: [shop/cart.py]}}}}\n"
            for n in range(count)
        )
        write(directory, {"many/q.cbm.yaml": "".join(lines)})
        timed(f"collect {count} questions", [*PYTEST, "--collect-only", "--cbm-sha=HEAD", "many"], directory)


def report(directory):
    """One measured pair, copied."""
    measure("1 pair", directory, competent, "-k", "where", "--cbm-out=run")
    manifest = json.loads((directory / "run/manifest.json").read_text())
    pair = json.loads((directory / "run/pairs/where-r1-standin/pair.json").read_text())
    for count in (1000, 10_000):
        manifest["pairs"] = [manifest["pairs"][0] | {"replicate": n} for n in range(1, count + 1)]
        copies = (pair | {"replicate": n, "run_id": f"where-r{n}-standin"} for n in range(1, count + 1))
        files = {f"pairs/{copy['run_id']}/pair.json": json.dumps(copy) for copy in copies}
        write(directory / "run", files | {"manifest.json": json.dumps(manifest)})
        for form in ("text", "markdown"):
            command = [shutil.which("cbm-savings", path=Path(sys.executable).parent), "report", "run"]
            timed(f"report on {count} pairs, as {form}", [*command, f"--format={form}"], directory)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (unused, pairs, waiting, collect, report)}
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as scratch:
            commit(Path(scratch, "shop"), SHOP | {"questions.cbm.yaml": QUESTIONS})
            # A child's peak memory starts from its parent's, so each case gets a fresh parent.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(cases[name], Path(scratch, "shop")).result()
