"""The `servers` tables: other MCP servers that can take CBM's place."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..redaction import is_secret
from .settings_file import SettingsFile, absolute

CBM = "cbm"


@dataclass(frozen=True)
class Server:
    name: str
    place: str
    command: tuple[str, ...]
    index: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    instructions: str | None = None
    check: dict[str, Any] | None = None
    writes: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()

    @property
    def set_up(self) -> dict[str, Any]:
        """As a control of the experiment. Where a program is installed is none, and keys are left out."""
        commands = {"command": self.command, "index": self.index}
        return {
            **{key: [os.path.basename(words[0]), *words[1:]] for key, words in commands.items() if words},
            "env": {name: "[redacted]" if is_secret(name) else value for name, value in self.env.items()},
            "pass-env": list(self.pass_env),
        }


def chosen_server(name: str, where: str, file: SettingsFile | None) -> Server | None:
    if name == CBM:
        return None
    tables: Mapping[str, Any] = file.values.get("servers", {}) if file else {}
    if not file or name not in tables:
        known = ", ".join([CBM, *tables])
        raise InputError(f"{where}: there is no table [tool.cbm-savings.servers.{name}]. Known: {known}.")
    values: dict[str, Any] = {
        k.replace("-", "_"): tuple(v) if isinstance(v, list) else v for k, v in tables[name].items()
    }
    for key in values.keys() & {"command", "index"}:
        values[key] = (_program(values[key][0], file.directory), *values[key][1:])
    return Server(name, file.where(["servers", name]), **values)


def _program(word: str, base: Path) -> str:
    return absolute(word, base) if os.sep in word else word
