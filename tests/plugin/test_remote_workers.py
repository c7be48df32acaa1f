"""xdist workers that share no disk with the controller: each has its own clone and temporary directory."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from support.model_server import steady
from support.project import BAR

pytestmark = pytest.mark.slow

SERVER = """
import execnet.script.socketserver as server
from execnet.gateway_base import get_execmodel
server.execmodel = get_execmodel("thread")
listener = server.bind_and_listen("127.0.0.1:0", server.execmodel)
print(listener.getsockname()[1], flush=True)
server.startserver(listener, loop=False)
"""


@pytest.fixture
def worker(project, scratch_parent):
    """Starts one on a machine of that name, and gives its option."""

    def start(machine):
        clone, temporary = project.outside / machine / "shop", scratch_parent / machine
        if not clone.exists():
            shutil.copytree(project.path, clone)
            temporary.mkdir()
        environment = os.environ | {"TMPDIR": str(temporary)}
        process = subprocess.Popen(
            [sys.executable, "-c", SERVER], cwd=clone, env=environment, stdout=-1, text=True
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return f"--tx=socket=127.0.0.1:{int(process.stdout.readline())}//chdir={clone}"

    with ExitStack() as stack:
        yield start


def files(run):
    paths = (str(path.relative_to(run.directory)) for path in run.directory.rglob("*"))
    return sorted(path for path in paths if not path.startswith("indexes/"))


def test_remote_workers_give_the_run_directory_of_a_local_run(project, model, worker, scratch_parent):
    project.ask(12)
    options = ("--cbm-agent=openai:gpt-4o", BAR)
    model.script = steady
    local = project.run(*options)
    remote = project.run_in_subprocess(*options, "--dist=load", worker("a"), worker("a"), worker("b"))
    remote.counts(passed=13)
    assert remote.results == local.results
    assert files(remote) == files(local)
    assert len(model.sessions()) == 48
    # The controller's, and one for each machine.
    assert len(remote.summary["index"]["cold_seconds"]) == 3
    assert not list(scratch_parent.rglob("cbm-*"))


def test_workers_resume_a_run_whose_directory_they_cannot_see(project, model, worker):
    run = project.run("--cbm-agent=openai:gpt-4o", "--cbm-jobs=1", "--cbm-max-run-tokens=1")
    options = [f"--cbm-resume=../{run.directory.name}", "--cbm-agent=openai:gpt-4o", "--max-worker-restart=0"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--dist=load", worker("a")], capture_output=True
    )
    assert (done.returncode, len(run.summary["pairs"]), len(model.sessions())) == (0, 2, 4)


def test_a_worker_with_other_settings_runs_nothing(project, model, worker):
    option = worker("a")
    project.configure("max-turns = 9")
    run = project.run_in_subprocess("--cbm-agent=openai:gpt-4o", "--dist=load", option)
    assert re.search("worker cannot take part.*max-turns: 9, and here 200", run.text)
    assert (run.status, model.requests) == (pytest.ExitCode.TESTS_FAILED, [])
