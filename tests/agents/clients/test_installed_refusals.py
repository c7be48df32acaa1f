"""What the profile `installed` refuses or withholds, which needs neither a real client nor a real CBM."""

import os

import pytest

from pytest_cbm_savings.agents.clients.installed.claude_code import refuse_without_sandbox
from pytest_cbm_savings.agents.clients.installed.repository import files_that_run
from pytest_cbm_savings.conditions.servers.cbm.binary import Binary
from pytest_cbm_savings.conditions.servers.cbm.installation import Installation
from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.worktrees.origin import open_origin
from pytest_cbm_savings.worktrees.private import PrivateRepository
from pytest_cbm_savings.worktrees.withholding import withheld_files

from support.repository import commit


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        (["--cbm-agent=gemini"], ["The shell of gemini cannot be confined"]),
        (["--cbm-agent=probe"], ["needs --cbm-agent=claude-code or codex", "needs a real CBM"]),
        (
            ["--cbm-agent=codex", "--cbm-graph-tools=search_graph", "--cbm-graph-file-tools"],
            ["Leave graph-tools out", "Leave graph-file-tools out"],
        ),
    ],
)
def test_what_cannot_be_measured_as_installed_is_refused(project, options, reasons):
    project.run("--cbm-profile=installed", *options).assert_refused(*reasons)


def test_a_missing_or_broken_sandbox_is_refused(tmp_path):
    program(tmp_path / "bwrap", "echo no namespaces >&2; exit 1")
    with pytest.raises(InputError, match="apt install socat`"):
        refuse_without_sandbox(str(tmp_path))
    program(tmp_path / "socat", "")
    with pytest.raises(InputError, match="does not work on this machine: no namespaces"):
        refuse_without_sandbox(str(tmp_path))


def installed_by(script, tmp_path):
    binary = Binary((program(tmp_path / "cbm", script),), "1.0.0", stand_in=False)
    return Installation.by_installer(binary, "codex", tmp_path)


def test_the_hashes_follow_what_the_installer_wrote_and_not_where(tmp_path):
    entry = 'echo "${5#--dir=}/codebase-memory-mcp $CODEX_HOME" > "$CODEX_HOME/config.toml"'
    hashes = installed_by(entry, tmp_path).hashes
    assert list(hashes) == ["codex/config.toml"]
    assert installed_by(entry, tmp_path).hashes == hashes
    assert installed_by(f'{entry}; echo more >> "$CODEX_HOME/config.toml"', tmp_path).hashes != hashes
    assert os.listdir(tmp_path) == ["cbm"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo Nothing found", "set up no server for codex. It said: Nothing found"),
        ('touch "$HOME/x"', "home/x"),
    ],
)
def test_an_installation_that_a_session_cannot_use_is_refused(tmp_path, script, reason):
    with pytest.raises(InputError, match=reason):
        installed_by(script, tmp_path)


def test_the_repositorys_hooks_and_servers_are_withheld_but_not_its_instructions(tmp_path):
    running = {
        ".mcp.json": "{}",
        "web/.claude/settings.json": "{}",
        ".claude/skills/a/SKILL.md": "---\nhooks:\n  Stop: []\n---\n",
        ".claude/agents/b.md": "---\nmcpServers: [other]\n---\n",
        ".codex/agents/c.toml": "[mcp_servers.other]\n",
        ".codex/hooks.json": "{}",
    }
    staying = {"CLAUDE.md": "hooks: none\n", ".claude/skills/d/SKILL.md": "Use React hooks.\n"}
    commit(tmp_path / "repository", running | staying)
    repository = PrivateRepository.create(open_origin(tmp_path / "repository", "HEAD"), tmp_path / "own.git")
    assert set(withheld_files(repository, (), files_that_run(repository))) == set(running)
    repository.close()
