"""Prints pip constraints that hold each dependency in pyproject.toml to its lowest allowed version."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
groups = [project["dependencies"], *project["optional-dependencies"].values()]
for requirement in sorted({text for group in groups for text in group if ">=" in text}):
    print(requirement.replace(">=", "=="))
