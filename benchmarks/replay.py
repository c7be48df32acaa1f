"""Replay a repository's last commits through the generated workflow's steps, with the probe and a real CBM.

    python benchmarks/replay.py CLONE CBM_BINARY [--commits 20] [--questions 8] [--keep DIR]

Each commit is a push to the default branch. Then a pull request changes no code, and in its next commit
hides from CBM the file that most answers name. The exit status is 0 if only that last one is red.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_cbm_savings.scaffold import workflow

from support.actions import GitHub
from support.repository import commit, git

PROGRAM = Path(sys.executable).with_name("cbm-savings")


def set_up(project, questions):
    """The files that `init` writes. Each replayed commit gets them."""
    (project / "cbm-savings.toml").write_text("jobs = 1\n")
    subprocess.run(
        [PROGRAM, "init", "--github-actions", f"--questions={questions}"],
        cwd=project,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    names = git(project, "ls-files", "--others").splitlines()
    return {name: (project / name).read_bytes() for name in names}


def most_named_file(run):
    questions = json.loads((run / "manifest.json").read_text())["questions"]
    answers = [sorted({item.partition("::")[0] for item in q["expect"].get("items", ())}) for q in questions]
    return Counter(file for files in answers for file in files).most_common(1)[0][0]


def is_green(label, run):
    print(f"{label}: {'RED in ' + ' and '.join(run.failed) if run.failed else 'green'}", flush=True)
    return not run.failed


def replay(options, directory):
    project = directory / options.clone.resolve().name
    git(directory, "clone", "--quiet", options.clone.resolve(), project)
    commits = git(project, "rev-list", "--first-parent", "--reverse", f"-{options.commits}", "HEAD").split()
    git(project, "checkout", "--quiet", "--detach", commits[0])
    files = set_up(project, options.questions)
    github = GitHub(directory / "github", project, files[workflow.PATH].decode())
    (github.home / "bin" / "codebase-memory-mcp").symlink_to(options.binary.resolve())

    green = []
    for sha in commits:
        git(project, "checkout", "--quiet", "--detach", sha)
        run = github.push(commit(project, files))
        green.append(is_green(f"push of {sha[:7]}", run))
        if run.failed:
            print(run.log)
    subprocess.run([PROGRAM, "history", github.artifact("cbm-savings-history")], check=True)

    hidden = most_named_file(github.artifact("cbm-savings") / "run")
    harmless = github.pull_request(commit(project, {"NOTES.txt": "No code changes.\n"}))
    green.append(is_green("pull request that changes no code", harmless))
    worse = github.pull_request(commit(project, {".cbmignore": f"{hidden}\n"}))
    is_green(f"pull request with {hidden} in .cbmignore", worse)
    comments = github.state["comments"]
    print(f"comments: {len(comments)}")
    print(*(line for line in comments[0]["body"].splitlines() if line.startswith("FAILED")), sep="\n")
    return all(green) and "Gate on a regression" in worse.failed and len(comments) == 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--questions", type=int, default=8)
    parser.add_argument("--keep", type=Path, help="work in this new directory, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if options.keep:
            options.keep.mkdir()
        return 0 if replay(options, (options.keep or Path(temporary)).resolve()) else 1


if __name__ == "__main__":
    sys.exit(main())
