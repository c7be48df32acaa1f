import importlib
import json
import os
import pkgutil
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import tokenizers

import pytest_cbm_savings
from pytest_cbm_savings.cli import main

from support.model_server import ModelServer
from support.project import Project

KEY = "sk-test-0123456789abcdef"

# pytester forgets the modules that a run imports, and importing the SDKs again would take seconds.
for module in pkgutil.walk_packages(pytest_cbm_savings.__path__, "pytest_cbm_savings."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
for name in ("git", "httpcore2", "anyio._backends._asyncio"):
    importlib.import_module(name)


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GITHUB_STEP_SUMMARY")):
            monkeypatch.delenv(name)


@pytest.fixture
def scratch_parent(monkeypatch):
    """A temporary directory short enough for the plugin to use, so that a test can see what is left in it."""
    path = Path(tempfile.mkdtemp(dir="/tmp")).resolve()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def tokenizer(tmp_path_factory):
    """One token for each run of letters or of punctuation, which a test can count for itself."""
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    path = tmp_path_factory.mktemp("tokenizer") / "words.json"
    words.save(str(path))
    return path


@pytest.fixture
def project(pytester, monkeypatch, tokenizer):
    return Project(pytester, monkeypatch, tokenizer)


@pytest.fixture
def model(monkeypatch):
    server = ModelServer()
    server.key = KEY
    for name, value in server.environment(KEY).items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@dataclass
class Printed:
    status: int
    output: str
    error: str

    @property
    def text(self):
        return " ".join(self.output.split())

    @property
    def json(self):
        assert self.output, self.error
        return json.loads(self.output)


@pytest.fixture
def command(capsys):
    """Runs `cbm-savings` in this process."""

    def run(*arguments):
        capsys.readouterr()
        return Printed(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def real_cbm():
    if not (binary := os.environ.get("CBM_BINARY")):
        pytest.skip("set CBM_BINARY to test against a real CBM")
    return f"--cbm-binary={binary}"
