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
_HOLDS_AT = "# The answers hold at commit "
_KEYS = ("id", "question", "dimension", "generated", "expect", "target", "answer")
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
#   expect: {mentions: [CALLER], cites: [PATH/FROM/THE/ROOT]}
#   target: {kind: callers, symbol: NAME}   # for the probe: definition, callers or source

- id: placeholder
  question: Replace this entry with your own questions.
  applies: false
"""


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def render(questions: Sequence[Question], sha: str, seed: int) -> str:
    header = (
        f"# Drawn from the source by `cbm-savings init --seed={seed}`. Edit them, and add your own.\n"
        f"{_HOLDS_AT}{sha}. At another, they may be wrong.\n"
    )
    entries = ({key: value for key in _KEYS if (value := asdict(each)[key])} for each in questions)
    return "\n".join([header, *map(_dump, entries)])


def _dump(entry: dict[str, object]) -> str:
    return yaml.dump(
        [entry], Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000
    )


def commit_of(path: Path) -> str | None:
    """The commit that an existing file's answers were drawn from, if it still says so."""
    found = re.search(rf"^{_HOLDS_AT}([0-9a-f]{{40,64}})\b", read_text(path, str(path)), re.MULTILINE)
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
