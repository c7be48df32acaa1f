import pytest

from support.project import BAR


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ("replicates = 0", "pyproject.toml:4: replicates: 0 is less than the minimum of 1"),
        ("seed = 1\nreplicate = 3", "pyproject.toml:5: unknown key 'replicate'. Did you mean 'replicates'?"),
        ("jobs = 2.0", "pyproject.toml:4: jobs: must be a whole number"),
        (
            "[tool.cbm-savings.gates]\n\nmin-graph-quality = 80",
            "pyproject.toml:6: gates.min-graph-quality: 80 is",
        ),
        ("gates = { min-graph-quality = nan }", "must be a number, not nan"),
        ("cbm-env = { CBM_CACHE_DIR = '/x' }", "pyproject.toml:4: cbm-env: must be one of CBM_WORKERS"),
        ("request-options = { stream = true }", "a field that the loop does not set itself"),
        (
            "symbols = ['shop/cart.py::reserve']",
            "pyproject.toml:4: the symbol shop/cart.py::reserve does not",
        ),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(project, settings, error):
    project.configure(settings)
    project.run("--cbm-agent=probe").assert_refused(error)


@pytest.mark.parametrize(
    ("option", "error"),
    [
        ("--cbm-sha=", "--cbm-sha is empty"),
        ("--cbm-sha=nope", "'nope' is not a commit"),
        ("--cbm-sha=HEAD:shop", "is not a commit"),
        ("--cbm-sha=^HEAD", "is not a commit"),
        ("--cbm-mode=bogus", "--cbm-mode: must be one of full, moderate, fast"),
        ("--cbm-agent=openai", "--cbm-agent: must be claude-code, codex"),
        ("--cbm-agent=openai:m", "needs OPENAI_API_KEY"),
        ("--cbm-agent=anthropic:m", "needs ANTHROPIC_API_KEY"),
        ("--cbm-agent=custom", "exactly one pytest_cbm_run_session hook. Found: none"),
        ("--cbm-gate=min-pairs", "expected NAME=NUMBER"),
        ("--cbm-gate=min-pair=3", "Did you mean 'min-pairs'?"),
        ("--cbm-gate=min-graph-quality=nan", "must be a number"),
        ("--cbm-repo=/", "not a git repository"),
        ("--cbm-out=shop", "is not an empty directory"),
        ("--cbm-out=.git/run", "would be written inside"),
        ("--cbm-binary=./missing", "does not exist or is not executable"),
        ("--cbm-withhold=readme.md", "readme.md matches no file"),
        ("--cbm-seed=1", "No agent is chosen"),
    ],
)
def test_a_bad_option_is_a_usage_error(project, option, error):
    project.run(option).assert_refused(error)


def test_a_gate_without_a_commit_is_a_usage_error(project):
    project.pytest(BAR).assert_refused("--cbm-gate needs --cbm-sha")


def test_a_misnamed_table_is_not_silently_ignored(project):
    project.write({"pyproject.toml": "[tool.cbm_savings]\ngates = { min-pairs = 9 }"})
    project.run("--cbm-agent=probe").assert_refused("must be named [tool.cbm-savings]")


def test_every_option_has_a_key_and_the_command_line_wins(project):
    project.configure(
        "sha = 'HEAD'\nagent = 'probe'\nreplicates = 3\ngates = { min-pairs = 9, max-quality-drop = 0 }"
    )
    run = project.pytest("--cbm-replicates=1", "--cbm-gate=min-pairs=2")
    run.counts(passed=4)
    (directory,) = (project.path / ".cbm-savings").iterdir()
    assert f"Run directory .cbm-savings/{directory.name}" in run.text


def test_gates_are_kept_when_an_option_with_a_space_moves_the_rootdir(project):
    project.configure("agent = 'probe'\ngates = { min-pairs = 9 }")
    other = project.outside / "other"
    other.mkdir()
    (other / "pytest.ini").touch()
    assert project.run("--cbm-out", other / "..", "--cbm-repo", other).status == pytest.ExitCode.USAGE_ERROR
    run = project.run("--cbm-repo", other / ".." / "shop")
    assert run.gates == {"min-pairs": False}


def test_gates_beside_the_questions_are_never_passed_over(project):
    project.configure("agent = 'probe'\ngates = { min-pairs = 9 }")
    (project.outside / "extra.cbm.yaml").write_text("- Why?")
    assert project.run(".", "../extra.cbm.yaml").gates == {"min-pairs": False}
    project.write({"bench/pyproject.toml": "[tool.cbm-savings]", "bench/q.cbm.yaml": "- Why?"})
    project.run().assert_refused("bench/pyproject.toml: these settings would not apply")
