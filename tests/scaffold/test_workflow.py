import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from pytest_cbm_savings.scaffold import workflow

from support.repository import SHOP, commit

URL = "https://example.com/team/plugin.git"


@pytest.fixture
def steps(tmp_path, command, monkeypatch):
    """The steps that are written when the plugin was installed from this URL."""

    def write(url=None, files=()):
        origin = url and json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc123"}})
        installed = SimpleNamespace(read_text=lambda name: origin)
        monkeypatch.setattr(workflow.metadata, "distribution", lambda name: installed)
        commit(tmp_path, SHOP | dict(files))
        assert command("init", "--github-actions", f"--repo={tmp_path}").status == 0
        return yaml.safe_load((tmp_path / workflow.PATH).read_text())["jobs"]["measure"]["steps"][2:]

    return write


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("url", [None, URL])
def test_actionlint_finds_nothing(steps, tmp_path, url):
    steps(url)
    checked = subprocess.run(["actionlint", workflow.PATH], cwd=tmp_path, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")


def test_it_installs_from_the_same_commit_and_gates_and_always_uploads(steps):
    install, measure, upload = steps(URL)
    assert install["env"]["SOURCE"] == "${{ vars.CBM_SAVINGS_SOURCE || 'git+" + URL + "@abc123' }}"
    assert "--gate=min-graph-quality=0.8" in measure["run"]
    assert measure["run"].startswith("cbm-savings run \\\n")
    assert "--cbm-" not in measure["run"]
    assert upload["if"] == "${{ always() }}"


def test_it_does_not_override_the_gates_in_the_settings(steps):
    settings = {"pyproject.toml": "[tool.cbm-savings]\ngates = { min-graph-quality = 0.9 }\n"}
    assert "--gate" not in steps(files=settings)[1]["run"]


@pytest.mark.parametrize(
    "url",
    [
        "https://user:secret@example.com/plugin",
        "https://example.com/plugin?token=secret",
        "ssh://git@example.com/plugin",
        "https://forge.internal/plugin",
        "https://192.0.2.1/plugin",
        "file:///home/user/plugin",
    ],
)
def test_a_private_source_is_not_written_down(steps, url):
    assert steps(url)[0]["env"]["SOURCE"] == "${{ vars.CBM_SAVINGS_SOURCE }}"


def test_without_a_source_it_stops_before_installing_anything(steps):
    script = steps()[0]["run"]
    done = subprocess.run(
        [shutil.which("bash"), "-ec", script], env={"PATH": ""}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "::error::Set the repository variable CBM_SAVINGS_SOURCE" in done.stdout
