"""Time the plugin through its commands, on small and large inputs.

    python benchmarks/timings.py [unused] [pairs] [waiting] [collect] [report] [usage] [clients] [large]
                                 [history]

Runs use the stand-in and a scripted model on loopback. CPU includes children, but not the model.
`clients` needs CBM_CLIENTS, the directory that has the coding agents' commands.
`waiting` uses CBM_BINARY, if it is set.
`large` needs CBM_BINARY, and CBM_REPOSITORY, a repository of several thousand files.
`history` needs CBM_REPOSITORY, with a long history.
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

import pytest

from support.model_server import ModelServer, Say, competent
from support.real_clients import MODELS, User
from support.repository import QUESTIONS, RIGHT, SHOP, commit, git, write

PYTEST = [sys.executable, "-m", "pytest", "-q"]
COMMAND = shutil.which("cbm-savings", path=Path(sys.executable).parent)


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
    """The seconds from the model's first request to its last reply."""
    times = []

    def clocked(request):
        said = script(request)
        times.extend([time.perf_counter(), time.perf_counter() + said.delay])
        return said

    server = ModelServer(clocked)
    options = ["--cbm-sha=HEAD", "--cbm-binary=builtin", "--cbm-agent=openai:scripted", *options]
    timed(label, [*PYTEST, *options], directory, server.environment("not-a-real-key"))
    server.close()
    return max(times) - min(times)


ONE_RUN = """
import gc, importlib.metadata as metadata, sys, time, pytest
visible = [d for d in metadata.distributions() if sys.argv[1] in ("all", d.name)]
metadata.distributions = lambda: visible
gc.collect()
started = time.perf_counter()
pytest.main(["-q"])
print(time.perf_counter() - started)
"""


def unused(directory):
    """The time of pytest.main when no plugin is visible, when only this one is, and when all are."""
    write(directory, {"plain/test_it.py": "def test(): pass"})

    def once(visible):
        output = subprocess.check_output([sys.executable, "-c", ONE_RUN, visible], cwd=directory / "plain")
        return 1000 * float(output.split()[-1])

    rounds = [[once(visible) for visible in ("none", "pytest-cbm-savings", "all")] for _ in range(100)]
    # Other work on the machine only ever adds time, and more than is being measured.
    bare, ours, everything = (statistics.mean(sorted(times)[:10]) for times in zip(*rounds, strict=True))
    print(f"pytest alone: {bare:.1f} ms, the mean of the quickest 10 of {len(rounds)}")
    print(f"with this plugin, unused: {ours - bare:+.1f} ms")
    print(f"with every installed plugin: {everything - bare:+.1f} ms")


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
    binary = f"--cbm-binary={os.environ.get('CBM_BINARY', 'builtin')}"
    span = measure(label, directory, slow, "--cbm-replicates=48", "--cbm-jobs=32", binary)
    print(f"from the first request to the last reply: {span:.1f} s")


def large(directory):
    """Each session is one instant reply, so all but the preflight's calls to CBM is the plugin's time."""
    if not (repository := os.environ.get("CBM_REPOSITORY")):
        return
    write(directory, {"questions.cbm.yaml": "- {id: q, question: Q}"})
    for jobs, count in ((1, 20), (4, 40)):
        out = directory / f"run{jobs}"
        options = [f"--cbm-repo={repository}", f"--cbm-binary={os.environ['CBM_BINARY']}", f"--cbm-out={out}"]
        options += [f"--cbm-jobs={jobs}", f"--cbm-replicates={count}"]
        span = measure(f"{count} pairs, {jobs} at once", directory, lambda _: Say(RIGHT), *options)
        # Pairs that shared a preflight have the same file. The first may come before the first request.
        preflights = list(map(json.loads, {path.read_text() for path in out.glob("pairs/*/preflight.json")}))
        seconds = [sum(call["seconds"] for call in calls) for calls in preflights]
        orders = [pair["order"] for pair in json.loads((out / "manifest.json").read_text())["trials"][:jobs]]
        own = span - sum(seconds) + statistics.mean(seconds) * all(order[0] == "graph" for order in orders)
        cold = len(list(out.glob("indexes/*")))
        print(f"{cold} cold index, {len(seconds)} fresh ones, {1000 * own / count:.0f} ms a pair beyond CBM")


ONE_COPY = """
import sys
from pathlib import Path
from pytest_cbm_savings.worktrees.origin import open_origin
from pytest_cbm_savings.worktrees.private import PrivateRepository
origin = open_origin(Path(sys.argv[1]), sys.argv[2])
PrivateRepository.create(origin, Path(sys.argv[3])).stop_borrowing()
"""


def history(directory):
    """Copying the history into the private repository, which a run does once."""
    if not (repository := os.environ.get("CBM_REPOSITORY")):
        return
    for revision in ("HEAD", "HEAD~2000"):
        copy = directory / f"{revision}.git"
        commits = git(repository, "rev-list", "--count", revision)
        command = [sys.executable, "-c", ONE_COPY, repository, revision, copy]
        timed(f"copy {commits} commits, up to {revision}", command, directory)
        print(f"on disk: {sum(path.stat().st_size for path in copy.rglob('*')) / 2**20:.0f} MB")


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
        keys = [{"question_id": f"q{n // 2}", "replicate": n % 2 + 1} for n in range(count)]
        manifest["trials"] = [manifest["trials"][0] | key for key in keys]
        manifest["questions"] = [manifest["questions"][0] | {"id": f"q{n}"} for n in range(count // 2)]
        copies = (pair | key | {"run_id": "{question_id}-r{replicate}-standin".format(**key)} for key in keys)
        files = {f"pairs/{copy['run_id']}/pair.json": json.dumps(copy) for copy in copies}
        write(directory / "run", files | {"manifest.json": json.dumps(manifest)})
        for form in ("text", "json", "html"):
            timed(
                f"report on {count} pairs, as {form}",
                [COMMAND, "report", "run", f"--format={form}"],
                directory,
            )


def usage(directory):
    """A log of Gemini's shape, in which each call has a 2 KB result."""
    counts = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10, "cached": 0}
    for count in (10, 100_000):
        with (directory / "log").open("w") as log:
            print(json.dumps({"type": "init", "session_id": "s"}), file=log)
            for n in range(count):
                use = {"type": "tool_use", "tool_id": str(n), "tool_name": "glob", "parameters": {}}
                print(json.dumps(use), file=log)
                print(
                    json.dumps(use | {"type": "tool_result", "status": "success", "output": "x" * 2000}),
                    file=log,
                )
            stats = counts | {"tool_calls": count, "models": {"m": counts}}
            print(json.dumps({"type": "result", "status": "success", "stats": stats}), file=log)
        timed(f"usage on {count} calls", [COMMAND, "usage", "gemini", "log"], directory)


def clients(directory):
    if not (programs := os.environ.get("CBM_CLIENTS")):
        return
    for name, model in MODELS.items():
        server = ModelServer()
        user = User(name, model, directory.parent / name, server.url)
        server.script = user.script()
        with pytest.MonkeyPatch.context() as patch:
            user.move_in(patch, programs)
            for count in (2, 20):
                options = ["--cbm-sha=HEAD", "--cbm-binary=builtin", f"--cbm-agent={name}:{model}"]
                timed(
                    f"{name}, {count} pairs", [*PYTEST, *options, f"--cbm-replicates={count // 2}"], directory
                )
        server.close()


if __name__ == "__main__":
    every = (unused, pairs, waiting, collect, report, usage, clients, large, history)
    cases = {case.__name__: case for case in every}
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as scratch:
            commit(Path(scratch, "shop"), SHOP | {"questions.cbm.yaml": QUESTIONS})
            # A child's peak memory starts from its parent's, so each case gets a fresh parent.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(cases[name], Path(scratch, "shop")).result()
