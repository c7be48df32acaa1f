"""Time `history` on 1,000 runs and `study` on 50, in every format.

    python benchmarks/many_runs.py RUN

The runs are copies of RUN, which this release must have written, each with its own commit and repository.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("cbm-savings")
UNREAD = shutil.ignore_patterns("*.jsonl", "*.txt", "preflight*", "report.*")


def copy(run, target, number, repository):
    shutil.copytree(run, target, ignore=UNREAD)
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["repository"] |= {"sha": f"{number:040x}"[::-1], "name": repository, "remote": None}
    (target / "manifest.json").write_text(json.dumps(manifest, indent=1))


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(run):
    for command, count in (("history", 1), ("history", 1000), ("study", 1), ("study", 50)):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                copy(run, Path(folder, f"{number:04}"), number, f"r{number}" if command == "study" else "one")
            for form in ("text", "json", "markdown", "html"):
                cpu, wall = children_seconds(), time.perf_counter()
                subprocess.run(
                    [PROGRAM, command, folder, f"--format={form}"], check=True, capture_output=True
                )
                cpu, wall = children_seconds() - cpu, time.perf_counter() - wall
                print(f"{command} on {count:,}, {form}: {cpu:.2f} s of CPU, {wall:.2f} s in all")
    print(f"load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
