"""Break runs at random moments, resume them until they finish, and hold each to the model server's ledger.

    python benchmarks/faults.py [--kills=200] [--questions=24] [--conditions=1] [--seed=0] [--binary=CBM]

The seed fixes each fault and its moment, but not the machine's timing. The model is scripted, and bills each
request a number of tokens that no other has, so every reply on record can be matched with the ledger.
"""

import argparse
import csv
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_cbm_savings.store.directory import RESERVE_BYTES
from pytest_cbm_savings.store.transcript import events_in

from support.conditions import TABLES, condition_of
from support.judge import JUDGE, with_judge
from support.model_server import Fail, ModelServer
from support.project import processes_under
from support.repository import SHOP, commit

JOBS = 4
KILL = "kill -9"
OTHERS = ("Ctrl-C", "Ctrl-C twice", "worker crash", "CBM dies", "429 storm", "500 storm", "full disk")
# Requests of one pair: five of the agent and six of the judge.
REQUESTS = 11
JUDGE_PASSES = 3


def require(holds, text):
    if not holds:
        sys.exit(f"FAULT: {text}")


class Model:
    """As a provider does, it bills nothing for a request whose client was killed before the reply."""

    def __init__(self):
        self.billed = {}
        self.start = self.dead = self.requests = 0
        self.storm = (0, 0)
        self._serials = itertools.count(1)
        self._script = with_judge()
        self.server = ModelServer(self._answer)

    def _answer(self, request):
        start, serial = self.start, next(self._serials)
        self.requests += 1
        time.sleep(0.05)
        if start <= self.dead:
            return Fail(499)
        if time.monotonic() < self.storm[1]:
            return Fail(self.storm[0], retry_after="0.1")
        said = self._script(request)
        self.billed[serial] = (start, condition_of(request), request.prompts[0], not said.calls)
        return replace(said, change={"usage": {"prompt_tokens": serial, "completion_tokens": 0}})


@contextmanager
def small_disk(path):
    """Whether it could be mounted, which needs root."""
    path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={3 * RESERVE_BYTES}", "small", path]
    mounted = not subprocess.run(mount, capture_output=True).returncode
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", path], check=True)


class Experiment:
    def __init__(self, place, options, draw, model, seen):
        self.place, self.options, self.draw, self.model, self.seen = place, options, draw, model, seen
        self.run = place / "disk" / "run"
        self.cut = set()
        questions = (f"- {{id: q{n}, question: Question {n}}}\n" for n in range(options.questions))
        self.names = list(TABLES)[: options.conditions]
        settings = "".join(TABLES[name] for name in self.names)
        commit(place / "shop", SHOP | {"questions.cbm.yaml": "".join(questions), "pyproject.toml": settings})
        (place / "tmp").mkdir()

    def start(self, workers):
        self.model.start += 1
        self.model.requests = 0
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--cbm-sha=HEAD",
            "--cbm-agent=openai:scripted",
            JUDGE,
        ]
        command += [f"--cbm-binary={self.options.binary}", f"--cbm-jobs={JOBS}", f"-n{workers}"]
        command += [f"--cbm-{'resume' if self.run.exists() else 'out'}={self.run}"]
        environment = self.model.server.environment("not-a-real-key") | {"TMPDIR": str(self.place / "tmp")}
        with (self.place / "output").open("w") as output:
            return psutil.Popen(
                command,
                cwd=self.place / "shop",
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait_for_the_moment(self, process, fault):
        """A third of the kills come by the clock, so that start-up and the end get theirs too."""
        by_clock = fault == KILL and self.draw.random() < 1 / 3
        requests, seconds = self.draw.randint(1, REQUESTS * self.options.questions // 4), self.draw.random()
        while not by_clock and process.poll() is None and self.model.requests < requests:
            time.sleep(0.002)
        time.sleep(seconds * (4 if by_clock else 0.1))
        return process.poll() is None

    def inflict(self, fault, process):
        if fault == KILL:
            self.model.dead = self.model.start
            process.kill() if self.draw.random() < 0.5 else os.killpg(process.pid, signal.SIGKILL)
        elif fault.startswith("Ctrl-C"):
            for _ in range(2 if fault.endswith("twice") else 1):
                os.killpg(process.pid, signal.SIGINT)
                time.sleep(self.draw.random() / 10)
        elif fault == "worker crash":
            process.children()[0].kill()
        elif fault == "CBM dies":
            for server in processes_under(self.place / "tmp"):
                server.kill()
        elif fault.endswith("storm"):
            self.model.storm = (int(fault[:3]), time.monotonic() + 0.2 + 2 * self.draw.random())
        else:
            with suppress(OSError):
                (self.place / "disk" / "filler").write_bytes(bytes(3 * RESERVE_BYTES))

    def go(self, mounted):
        others = [fault for fault in OTHERS if mounted or fault != "full disk"]
        for _ in range(1000):
            fault = self.draw.choice([KILL] * 3 + [self.draw.choice(others)])
            fault = fault if self.seen[KILL] < self.options.kills else None
            process = self.start(2 if fault == "worker crash" or self.draw.random() < 0.15 else 0)
            if fault and self.wait_for_the_moment(process, fault):
                self.seen[fault] += 1
                if fault == KILL or fault.startswith(("Ctrl-C", "worker")):
                    self.cut.add(self.model.start)
                with suppress(psutil.NoSuchProcess, ProcessLookupError, IndexError):
                    self.inflict(fault, process)
            else:
                fault = None
            status = process.wait(300)
            self.wait_for_orphans(process.pid)
            (self.place / "disk" / "filler").unlink(missing_ok=True)
            require(
                fault or not status, f"a run without a fault failed:\n{(self.place / 'output').read_text()}"
            )
            if not status:
                return
        require(False, "the run never finished")

    def wait_for_orphans(self, group):
        """xdist's workers outlive a killed controller for a moment."""
        for _ in range(3000):
            members = [
                p
                for p in psutil.process_iter(["status"])
                if p.info["status"] != "zombie" and in_group(p, group)
            ]
            if not members:
                return
            time.sleep(0.01)
        require(False, f"processes outlived their run: {members}")

    def audit_pairs(self, name, result):
        require(len(result["pairs"]) == self.options.questions, "a pair is missing")
        require(
            result["quality"]["graph"]["mean"] == result["quality"]["baseline"]["mean"] == 1,
            "a grade is wrong",
        )
        for pair, (side, condition) in itertools.product(
            result["pairs"], {"graph": name, "baseline": "baseline"}.items()
        ):
            own = serials_in(self.run / "pairs" / pair["run_id"] / f"{condition}.transcript.jsonl")
            asked = {self.model.billed[serial][1:3] for serial in own}
            question = f"Question {pair['question_id'][1:]}"
            require(asked == {(condition, question)}, "a session has another's replies")
            require(pair[side]["tokens"]["full_session"] == sum(own), "a session's total is not the ledger's")
        tokens = result["windows"]["full_session"]["tokens"]
        for side in ("graph", "baseline"):
            total = sum(pair[side]["tokens"]["full_session"] for pair in result["pairs"])
            require(tokens[side] == total, "a condition's total is not that of its sessions")

    def audit(self):
        billed, summary = self.model.billed, json.loads((self.run / "summary.json").read_text())
        recorded = {serial for path in self.run.glob("pairs/*/*.jsonl") for serial in serials_in(path)}
        require(recorded <= billed.keys(), "a reply is on record that was never billed")
        for name in self.names:
            self.audit_pairs(name, summary["conditions"][name])
        shown = summary["judge"]["usage"]["total_tokens"]
        shown += tokens_in(self.run / "usage.csv") + tokens_in(self.run / "usage_excluded.csv")
        require(shown == sum(recorded), f"the report shows {shown} tokens of {sum(recorded)} on record")

        # A reply that is on its way when its process dies can reach no disk.
        lost = billed.keys() - recorded
        for start, count in Counter(billed[serial][0] for serial in lost).items():
            require(start in self.cut and count <= JOBS, f"{count} replies were lost that were not in flight")
        finished = {serials_in(path)[-1] for path in self.run.glob("pairs/*/*.jsonl") if answered(path)}
        answers = Counter(billed[serial][1:3] for serial in finished)
        due = {"judge": JUDGE_PASSES * len(self.names)}
        twice = [key for key, count in answers.items() if count != due.get(key[0], 1)]
        require(not twice, f"a finished session ran twice: {twice}")
        unended = {serial for serial in recorded - finished if billed[serial][3]}
        require(all(billed[serial][0] in self.cut for serial in unended), "an answered session did not end")
        # A kill between making a directory and marking it as ours leaves it empty.
        require(not list(self.place.glob("tmp/cbm-*/*")), "leftovers remain")
        require(not processes_under(self.place / "tmp"), "a process remains")
        self.seen.update(
            {
                "runs finished": 1,
                "replies billed": len(billed),
                "of them in flight when a process died": len(lost),
                "of those, final answers": sum(billed[serial][3] for serial in lost),
                "final answers on record whose session died before its end": len(unended),
            }
        )


def in_group(process, group):
    with suppress(ProcessLookupError):
        return os.getpgid(process.pid) == group


def answered(path):
    return any(event["event"] == "end" and event["outcome"] == "answered" for event in events_in(path))


def tokens_in(path):
    with path.open(newline="") as file:
        return sum(int(row["total_tokens"]) for row in csv.DictReader(file) if row["total_tokens"] != "N/A")


def serials_in(path):
    return [event["usage"]["input_tokens"] for event in events_in(path) if event["event"] == "reply"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"kills": 200, "questions": 24, "conditions": 1, "seed": 0, "binary": "builtin"}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    draw, seen = random.Random(options.seed), Counter()
    while seen[KILL] < options.kills:
        model = Model()
        with tempfile.TemporaryDirectory(dir="/tmp") as name, small_disk(Path(name, "disk")) as mounted:
            experiment = Experiment(Path(name).resolve(), options, draw, model, seen)
            experiment.go(mounted)
            experiment.audit()
        model.server.close()
        print(f"{seen[KILL]} kills, clean", file=sys.stderr)
    print(*(f"{name}: {count}" for name, count in seen.items()), sep="\n")


if __name__ == "__main__":
    main()
