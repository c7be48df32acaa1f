import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from pytest_cbm_savings.scaffold import workflow
from pytest_cbm_savings.settings import Settings

from support.repository import SHOP, commit

URL = "https://example.com/team/plugin.git"
OLD = Path(__file__).with_name("workflow-0.2.0.yml").read_text()
EARLIER = workflow.render(["cbm-savings", "run"], Settings(gates={"min-pairs": 1}), None)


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


def test_it_installs_from_the_same_commit(steps):
    assert steps(URL)[0]["env"]["SOURCE"] == "${{ vars.CBM_SAVINGS_SOURCE || 'git+" + URL + "@abc123' }}"


@pytest.mark.parametrize("gates", ["", "gates = { min-graph-quality = 0.9 }"])
def test_it_sets_thresholds_only_if_the_settings_have_none(steps, gates):
    measure = steps(files={"pyproject.toml": f"[tool.cbm-savings]\n{gates}\n"})[2]["run"]
    assert ("--gate=min-graph-quality" in measure) == (not gates)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_refresh_updates_an_unedited_workflow(steps, tmp_path, command, line_end):
    steps(URL)
    path = tmp_path / workflow.PATH
    current = path.read_text()
    for old in (OLD, OLD.replace("SOURCE }}", f"SOURCE || 'git+{URL}@0ff' }}}}"), EARLIER):
        path.write_text(old, newline=line_end)
        assert f"Updated {workflow.PATH}" in command("init", "--refresh", f"--repo={tmp_path}").text
        assert path.read_text() == current
    assert "it is up to date" in command("init", "--refresh", f"--repo={tmp_path}").text


def test_refresh_leaves_an_edited_workflow_alone(steps, tmp_path, command):
    steps()
    (path := tmp_path / workflow.PATH).write_text(edited := EARLIER.replace("120", "30"))
    assert "it has been edited" in command("init", "--refresh", "--github-actions", f"--repo={tmp_path}").text
    assert path.read_text() == edited


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("120", "30"),
        ("'probe'", "'openai:some-model'"),
        ("quality=0.8", "quality=0.9"),
        (" --cbm-gate=min-graph-quality=0.8 --cbm-gate=max-quality-drop=0.05", ""),
        (" \\\n", " --cbm-replicates=3 \\\n"),
        (" \\\n", " --cbm-withhold=secret.txt \\\n"),
        ('"pyproject.toml"', '"pyproject.toml", "src/**"'),
    ],
)
def test_an_edit_to_the_workflow_of_0_2_0_is_noticed(before, after):
    assert workflow.is_unedited(OLD, Settings(), [])
    assert not workflow.is_unedited(OLD.replace(before, after), Settings(), [])


def test_what_0_2_0_took_from_the_settings_is_no_edit():
    old = OLD.replace("'probe'", "'codex'").replace(" \\\n", " '--cbm-withhold=big/*' \\\n")
    assert workflow.is_unedited(old, Settings(agent="codex"), ["big/*"])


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
