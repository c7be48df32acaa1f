"""Runs the generated workflow on this machine: its conditions, and its shell steps as they are written.

Checking out and uploading are done here, `gh` is fake_gh.py, and `python -m pip` installs nothing.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .repository import git

REPOSITORY = "team/project"
_TOKEN = re.compile(r"'[^']*'|[A-Za-z_][\w.-]*\(?|&&|\|\||!=|!")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!="}
_FUNCTIONS = {"always": lambda: True, "cancelled": lambda: False, "format": str.format}


def evaluate(expression, context):
    """`context` has each dotted name. One that it lacks is empty, as on GitHub."""

    def in_python(found):
        token = found[0]
        if token.startswith("'") or token.endswith("("):
            return token
        return _OPERATORS.get(token) or repr(context.get(token, ""))

    return eval(_TOKEN.sub(in_python, expression).strip(), dict(_FUNCTIONS))


def expand(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], context)), str(text))


def applies(part, context, has_failed):
    condition = part.get("if", "'yes'").removeprefix("${{").removesuffix("}}")
    minds_failure = not re.search(r"always\(|cancelled\(", condition)
    return not (has_failed and minds_failure) and evaluate(condition, context)


@dataclass
class WorkflowRun:
    jobs: list = field(default_factory=list)
    # The names of the steps that failed.
    failed: list = field(default_factory=list)
    # Every value that a step had in its environment.
    environments: set = field(default_factory=set)
    log: str = ""


class GitHub:
    """`workflow` is the file's text, and `origin` the repository. `shims` are programs, as shell text."""

    def __init__(self, home, origin, workflow, shims=()):
        self.home, self.origin, self.workflow = Path(home), Path(origin), yaml.safe_load(workflow)
        self.settings = {"vars.CBM_SAVINGS_SOURCE": "git+https://example.com/plugin@abc123"}
        self.number = 0
        (self.home / "bin").mkdir(parents=True)
        self.save({"artifacts": [], "comments": []})
        fake_gh = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("fake_gh.py"))])
        for name, text in {"gh": f'exec {fake_gh} "$@"', "python": 'echo "python $*"', **dict(shims)}.items():
            self.shim(name, text)

    def shim(self, name, text):
        (path := self.home / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    @property
    def state(self):
        return json.loads((self.home / "state.json").read_text())

    def save(self, state):
        (self.home / "state.json").write_text(json.dumps(state))

    def artifact(self, name):
        """Of the latest run."""
        return self.home / "artifacts" / str(self.number) / name

    def push(self, sha, branch="main"):
        event = {"event_name": "push", "sha": sha, "ref": f"refs/heads/{branch}", "ref_name": branch}
        return self._run(event, branch, fork=False)

    def pull_request(self, sha, number=1, *, fork=False, actor="someone"):
        event = {
            "event_name": "pull_request",
            "actor": actor,
            "sha": "the-merge-commit",
            "ref": f"refs/pull/{number}/merge",
            "ref_name": f"{number}/merge",
            "base_ref": "main",
            "event.pull_request.number": number,
            "event.pull_request.head.sha": sha,
            "event.pull_request.head.repo.full_name": "other/project" if fork else REPOSITORY,
        }
        return self._run(event, "topic", fork)

    def _run(self, event, branch, fork):
        self.number += 1
        event = {"repository": REPOSITORY, "event.repository.default_branch": "main", **event}
        context = self.settings | {f"github.{name}": value for name, value in event.items()}
        self._workflow_run = {"id": self.number, "head_branch": branch, "repository_id": 1}
        self._workflow_run["head_repository_id"] = 2 if fork else 1
        run = WorkflowRun()
        for name, job in self.workflow["jobs"].items():
            if applies(job, context, bool(run.failed)):
                run.jobs.append(name)
                self._run_job(job, dict(context), run)
                context[f"needs.{name}.result"] = "failure" if run.failed else "success"
        return run

    def _run_job(self, job, context, run):
        shutil.rmtree(runner := self.home / "runner", ignore_errors=True)
        (temporary := runner / "temp").mkdir(parents=True)
        (workspace := runner / self.origin.name).mkdir()
        context |= {"runner.temp": str(temporary), "github.token": json.dumps(job["permissions"])}
        of_job = {name: expand(value, context) for name, value in job.get("env", {}).items()}
        context |= {f"env.{name}": value for name, value in of_job.items()}
        folders = [self.home / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        environment = {
            **{name: value for name, value in os.environ.items() if name == "HOME" or name.startswith("HF_")},
            "PATH": os.pathsep.join(map(str, folders)),
            "FAKE_GITHUB": str(self.home),
            "RUNNER_TEMP": str(temporary),
            "GITHUB_RUN_ID": str(self.number),
            "GITHUB_RUN_NUMBER": str(self.number),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_SERVER_URL": "https://example.com",
            "GITHUB_STEP_SUMMARY": str(self.home / f"summary-{self.number}.md"),
            **of_job,
        }
        has_failed = False
        for step in job["steps"]:
            if not applies(step, context, has_failed):
                continue
            if "uses" in step:
                inputs = {name: expand(value, context) for name, value in step["with"].items()}
                self._use(step["uses"].partition("@")[0], inputs, workspace)
                continue
            assert "${{" not in step["run"], "an expression in a script lets its value run as code"
            own = environment | {name: expand(value, context) for name, value in step.get("env", {}).items()}
            run.environments |= set(own.values())
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=expand(step.get("working-directory", workspace), context),
                env=own,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            run.log += f"--- {step['name']}\n{done.stdout}{done.stderr}"
            context[f"steps.{step.get('id')}.outcome"] = "failure" if done.returncode else "success"
            if done.returncode:
                has_failed = True
                run.failed.append(step["name"])

    def _use(self, action, inputs, workspace):
        if action == "actions/checkout":
            git(workspace, "clone", "--quiet", "--no-checkout", self.origin, ".")
            git(workspace, "checkout", "--quiet", "--detach", inputs["ref"])
        elif action == "actions/upload-artifact" and Path(inputs["path"]).exists():
            shutil.copytree(
                inputs["path"], self.artifact(inputs["name"]), ignore=shutil.ignore_patterns(".*")
            )
            self.list_artifact(inputs["name"], self._workflow_run)

    def list_artifact(self, name, workflow_run, expired=False):
        state = self.state
        artifact = {"name": name, "expired": expired, "created_at": f"{len(state['artifacts']):09}"}
        state["artifacts"].append(artifact | {"workflow_run": workflow_run})
        self.save(state)
