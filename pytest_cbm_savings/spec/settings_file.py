"""The settings as they are written, with the line of each key."""

import os
import re
import tomllib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..names import SETTINGS_FILE
from ..names import SETTINGS_TABLE as TABLE
from ..options import has_our_table
from .text import read_text


def absolute(path: str, base: Path) -> str:
    return os.path.abspath(base / os.path.expanduser(path))


class SettingsFile:
    """The top level of a `cbm-savings.toml`, or our table in a `pyproject.toml`."""

    def __init__(self, path: Path, cwd: Path) -> None:
        self.path = path
        self.directory = path.parent
        self._shown = os.path.relpath(path, cwd)
        self._text = read_text(path, self._shown)
        try:
            document = tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self._shown}: {error}") from error
        self._is_our_own = path.name == SETTINGS_FILE
        self.values = self._top_level(document) if self._is_our_own else self._table(document)

    def _top_level(self, document: dict[str, Any]) -> dict[str, Any]:
        if has_our_table(self.directory / "pyproject.toml"):
            raise InputError(
                f"{self._shown}: the pyproject.toml beside it has settings too, in [tool.{TABLE}]. "
                "Keep them in one of the two."
            )
        if header := next((key for key in ("tool", TABLE) if key in document), None):
            raise InputError(
                f"{self.where([header])}: in this file, settings stand at the top level. "
                f"Remove tool.{TABLE} from its headers."
            )
        return document

    def _table(self, document: dict[str, Any]) -> dict[str, Any]:
        tool = document.get("tool", {})
        for name in tool:
            if name != TABLE and name.lower().replace("_", "-").endswith(TABLE):
                raise InputError(f"{self._shown}: the table must be named [tool.{TABLE}], not [tool.{name}]")
        table = tool.get(TABLE, {})
        if not isinstance(table, dict):
            raise InputError(f"{self._shown}: tool.{TABLE} must be a table")
        return table

    @cached_property
    def _table_start(self) -> int:
        header = re.search(rf"^[ \t\[]*(?:tool\.)?[\"']?{TABLE}", self._text, re.MULTILINE)
        return header.start() if header and not self._is_our_own else 0

    def where(self, place: Iterable[str | int]) -> str:
        """File and line of a key. tomllib keeps no positions, so the key is looked up in the text."""
        at = self._table_start
        for key in place:
            pattern = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(str(key))}[\"']?[ \t]*[=.\]]", re.MULTILINE)
            if isinstance(key, str) and (found := pattern.search(self._text, at)):
                at = found.start()
        return f"{self._shown}:{self._text.count(chr(10), 0, at) + 1}"
