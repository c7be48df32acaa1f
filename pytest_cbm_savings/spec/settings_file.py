"""The `[tool.cbm-savings]` table as it is written, with the line of each key."""

import os
import re
import tomllib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import SETTINGS_TABLE as TABLE
from ..errors import InputError
from .text import read_text


def absolute(path: str, base: Path) -> str:
    return os.path.abspath(base / os.path.expanduser(path))


class SettingsFile:
    """The table in one `pyproject.toml`."""

    def __init__(self, path: Path, cwd: Path) -> None:
        self.directory = path.parent
        self._shown = os.path.relpath(path, cwd)
        self._text = read_text(path, self._shown)
        try:
            tool = tomllib.loads(self._text).get("tool", {})
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self._shown}: {error}") from error
        for name in tool:
            if name != TABLE and name.lower().replace("_", "-").endswith(TABLE):
                raise InputError(f"{self._shown}: the table must be named [tool.{TABLE}], not [tool.{name}]")
        self.values: dict[str, Any] = tool.get(TABLE, {})
        if not isinstance(self.values, dict):
            raise InputError(f"{self._shown}: tool.{TABLE} must be a table")

    @cached_property
    def _table_start(self) -> int:
        header = re.search(rf"^[ \t\[]*(?:tool\.)?[\"']?{TABLE}", self._text, re.MULTILINE)
        return header.start() if header else 0

    def where(self, place: Iterable[str | int]) -> str:
        """File and line of a key. tomllib keeps no positions, so the key is looked up in the text."""
        at = self._table_start
        for key in place:
            pattern = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(str(key))}[\"']?[ \t]*[=.\]]", re.MULTILINE)
            if isinstance(key, str) and (found := pattern.search(self._text, at)):
                at = found.start()
        return f"{self._shown}:{self._text.count(chr(10), 0, at) + 1}"
