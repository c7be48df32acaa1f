"""The `servers` tables: other MCP servers that can take CBM's place."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..redaction import REDACTED, is_secret
from ..settings import CBM, Settings, SetUp
from .settings_file import absolute


@dataclass(frozen=True)
class ServerTable:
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
            "env": {name: REDACTED if is_secret(name) else value for name, value in self.env.items()},
            "pass-env": list(self.pass_env),
            "check": self.check is not None,
        }


def external_server(settings: Settings, set_up: SetUp) -> ServerTable | None:
    """The table that the condition names, unless its server is CBM."""
    if set_up.server == CBM:
        return None
    values: dict[str, Any] = {
        key.replace("-", "_"): tuple(value) if isinstance(value, list) else value
        for key, value in settings.servers[set_up.server].items()
    }
    for key in values.keys() & {"command", "index"}:
        values[key] = (_program(values[key][0], Path(settings.home)), *values[key][1:])
    return ServerTable(set_up.server, settings.places[f"servers.{set_up.server}"], **values)


def _program(word: str, base: Path) -> str:
    return absolute(word, base) if os.sep in word else word
