"""What is imported is declared, and the core works without the extras."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from pytest_cbm_savings.extras import EXTRAS

from support.project import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OPTIONAL = sorted({module for modules in EXTRAS.values() for module in modules})
# It starts a program as if no extra were installed.
WITHOUT_EXTRAS = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}))"


def names(requirements):
    return {re.match(r"[\w.-]+", text)[0].lower().replace("_", "-") for text in requirements}


def test_every_import_is_declared_in_the_core_or_in_its_extra():
    imported = set()
    for path in (ROOT / "pytest_cbm_savings").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    core = imported - sys.stdlib_module_names - {*OPTIONAL, "pytest_cbm_savings"}
    assert names(owners[module][0] for module in core) <= names(PROJECT["dependencies"])
    for extra, modules in EXTRAS.items():
        assert names(owners[module][0] for module in modules) == names(
            PROJECT["optional-dependencies"][extra]
        )


def without_extras(*arguments):
    code = f"{WITHOUT_EXTRAS}; from pytest_cbm_savings.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_a_custom_client_needs_no_extra(project, command):
    project.client()
    done = without_extras(command, "--agent=custom:m")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("option", "extra"), [("--agent=codex", "clients"), ("--judge=openai:m", "openai")])
@pytest.mark.slow
def test_a_missing_extra_is_named_before_any_session(project, option, extra):
    project.client("(OUTSIDE / 'spent').touch()")
    done = without_extras("run", option)
    assert f"needs the `{extra}` extra" in done.stderr
    assert not (project.outside / "spent").exists()


@pytest.mark.slow
def test_a_missing_grammar_is_named_before_any_session(project):
    project.commit({"web/cart.ts": "export function total() {}\n"})
    project.client("(OUTSIDE / 'spent').touch()")
    assert "needs the `languages` extra" in without_extras("run").stderr
    assert not (project.outside / "spent").exists()
