"""The question file: where it goes, and its text."""

import configparser
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import yaml

from ..records import Question
from ..spec.text import read_text

NAME = "questions.cbm.yaml"
HEADER = """\
# Drawn from the source by `cbm-savings init`. Each answer is derived from `target` at the measured commit.
# Add your own. `cbm-savings init --refresh` replaces only questions with `generated: true`.
"""
# How 0.2.0 began a file, whose answers were written out.
OLD_HEADER = re.compile(
    r"^(?:# Drawn from the source by `cbm-savings init --seed=-?\d+`\. Edit them, and add your own\.\r?\n)?"
    r"# The answers hold at commit ([0-9a-f]{40,64})\. At another, they may be wrong\.\r?\n",
    re.MULTILINE,
)
_KEYS = ("id", "question", "dimension", "difficulty", "generated", "target")
# The files that pytest takes its configuration from, in its order, each with its sections.
_PYTEST_SECTIONS = {
    "pytest.toml": ["pytest"],
    "pytest.ini": ["pytest"],
    "pyproject.toml": ["tool.pytest", "tool.pytest.ini_options"],
    "tox.ini": ["pytest"],
    "setup.cfg": ["tool:pytest"],
}
# A file without questions would be an error in every pytest run, so one stands in it and does not apply.
TEMPLATE = """\
# Write about five questions for each dimension: definition, relationship, retrieval, architecture and
# cross-cutting. Take what they expect from the source, never from CBM.
#
# - id: callers-NAME
#   question: Which functions call NAME?
#   dimension: relationship
#   expect: {items: [PATH/FROM/THE/ROOT::CALLER]}
#   target: {kind: callers, symbol: NAME}   # for the probe: definition, callers or source

- id: placeholder
  question: Replace this entry with your own questions.
  applies: false
"""


def render(questions: Sequence[Question]) -> str:
    return "\n".join([HEADER, *map(entry, questions)])


def entry(question: Question) -> str:
    values = {key: value for key in _KEYS if (value := asdict(question)[key])}
    return yaml.dump([values], sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000)


def commit_of(path: Path) -> str | None:
    """The commit at which a 0.2.0 file's answers hold, if it still says so."""
    found = OLD_HEADER.search(read_text(path, str(path)))
    return found[1] if found else None


def place(root: Path) -> Path:
    """The file that exists, or else where a bare `pytest` would collect it."""
    folders = (Path(os.path.normpath(root / name)) for name in _testpaths(root))
    inside = [folder for folder in folders if folder.is_dir() and folder.resolve().is_relative_to(root)]
    candidates = [folder / NAME for folder in (*inside, root)]
    return next(filter(os.path.lexists, candidates), candidates[0])


def _testpaths(root: Path) -> Iterator[str]:
    for name, sections in _PYTEST_SECTIONS.items():
        for section in sections:
            # What is wrong with pytest's own configuration is for pytest to say.
            with suppress(OSError, ValueError, LookupError, TypeError, configparser.Error):
                value = _section((root / name).read_text(encoding="utf-8"), name, section)["testpaths"]
                yield from shlex.split(value) if isinstance(value, str) else map(str, value)
                return


def _section(text: str, file: str, section: str) -> dict[str, str | list[str]]:
    if file.endswith(".toml"):
        table = tomllib.loads(text)
        for key in section.split("."):
            table = table[key]
        return table
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return dict(parser[section])
