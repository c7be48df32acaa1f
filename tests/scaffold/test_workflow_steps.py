"""The workflow's own steps, against a local repository."""

import shutil

import pytest

from pytest_cbm_savings.scaffold import workflow
from pytest_cbm_savings.settings import Settings

from support.actions import GitHub
from support.repository import SHOP, commit

pytestmark = pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")

WORKFLOW = workflow.render(["cbm-savings", "run"], Settings(), None)
QUESTIONS = "- {id: ID, question: 'Which functions call add_tax?', target: {kind: callers, symbol: add_tax}}"
KEY = "sk-test-not-a-real-key"


@pytest.fixture
def unmeasured(tmp_path):
    """Where `cbm-savings` only prints its arguments, and fails."""
    sha = commit(tmp_path / "shop", SHOP)
    shims = {"cbm-savings": 'echo "cbm-savings $*"; exit 1'}
    github = GitHub(tmp_path / "github", tmp_path / "shop", WORKFLOW, shims)
    github.settings |= {"vars.CBM_AGENT": "openai:model", "secrets.OPENAI_API_KEY": KEY}
    return github, sha


@pytest.mark.slow
def test_a_pull_request_is_gated_against_its_base_and_has_one_comment(project, tmp_path):
    project.commit({"questions.cbm.yaml": QUESTIONS.replace("ID", "before")})
    project.commit({"pyproject.toml": (project.path / "pyproject.toml").read_text()})
    github = GitHub(tmp_path / "github", project.path, WORKFLOW)
    base = github.push(project.sha)
    assert (base.jobs, base.failed) == (["measure"], []), base.log
    assert "NOT COMPARED" in base.log
    assert project.sha[:7] in (github.artifact("cbm-savings") / "history.html").read_text()
    assert not list(github.artifact("cbm-savings-history").rglob("*.transcript.jsonl"))

    dearer = (project.path / "pyproject.toml").read_text() + f"graph-instructions = '{'Think. ' * 2000}'"
    project.commit({"pyproject.toml": dearer, "questions.cbm.yaml": QUESTIONS.replace("ID", "after")})
    worse = github.pull_request(project.sha)
    assert worse.failed == ["Gate on a regression"], worse.log
    assert not github.artifact("cbm-savings-history").exists()
    (comment,) = github.state["comments"]
    assert f"failure** at {project.sha}" in comment["body"]
    assert "FAILED max-ratio-drop" in comment["body"]
    assert "PASSED max-graph-quality-drop" in comment["body"]
    assert f"at {project.sha[:12]}" in comment["body"]


@pytest.mark.parametrize("outsider", [{"fork": True}, {"actor": "dependabot[bot]"}])
def test_code_from_outside_gets_no_secret_and_no_write_token(unmeasured, outsider):
    github, sha = unmeasured
    run = github.pull_request(sha, **outsider)
    assert run.jobs == ["measure"]
    assert "--agent=probe" in run.log
    assert not [value for value in run.environments if KEY in value or '"write"' in value]


def test_the_comment_is_replaced_even_if_there_is_no_result(unmeasured):
    github, sha = unmeasured
    bodies = ["Nice.", "Thanks.", "<!-- cbm-savings --> is how it begins"]
    others = [{"id": n, "issue": 1, "user": {"login": "someone"}, "body": b} for n, b in enumerate(bodies)]
    github.save(github.state | {"comments": others})
    first = github.pull_request(sha)
    assert "--agent=openai:model" in first.log
    assert KEY in first.environments
    later = commit(github.origin, {"README.md": "Changed."})
    assert github.pull_request(later).failed == ["Measure, and gate on thresholds"]
    *unchanged, ours = github.state["comments"]
    assert unchanged == others
    assert f"failure** at {later}" in ours["body"]


def test_only_the_latest_history_of_the_own_base_branch_is_fetched(unmeasured):
    github, sha = unmeasured
    own = {"head_branch": "main", "repository_id": 1, "head_repository_id": 1}
    for number, change in enumerate([{}, {}, {}, {"head_repository_id": 2}, {"head_branch": "other"}], 100):
        github.list_artifact("cbm-savings-history", own | change | {"id": number})
    github.list_artifact("cbm-savings-history", own | {"id": 200}, expired=True)
    # None has any files, so that the download fails.
    github.shim("gh", f'echo "gh $*" >&2\n{(github.home / "bin" / "gh").read_text()}')
    run = github.push(sha)
    assert "gh run download 102 " in run.log
    assert run.failed == ["Fetch the branch's earlier runs"]
    assert not github.artifact("cbm-savings-history").exists()


def test_a_push_to_another_branch_is_not_measured(unmeasured):
    github, sha = unmeasured
    assert github.push(sha, "topic").jobs == []
