"""A condition: all that the sessions of one set-up are given."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from .terms import BASELINE


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Symbol:
    name: str
    file: str | None = None


@dataclass(frozen=True)
class Coverage:
    """What the first preflight found in the graph, and which tracked source is not in it.

    `left_out` has files, and directories with a final slash.
    """

    symbols: tuple[Symbol, ...] = ()
    skipped_files: int = 0
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ServerInfo:
    """What served a graph. Only an external server has a `name` and a `set_up`."""

    kind: Literal["cbm", "stand-in", "external"]
    name: str | None = None
    version: str
    # Two builds can share a version.
    executable_sha256: str | None = None
    set_up: dict[str, Any] = field(default_factory=dict)
    repository_config: tuple[str, ...] = ()
    # The SHA-256 of each file that CBM's installer wrote, in the profile `installed`.
    installed: dict[str, str] = field(default_factory=dict)
    project: str = ""
    coverage: Coverage = Coverage()


@dataclass(frozen=True, kw_only=True)
class Condition:
    """`file_tools` names those of its `tools` that read the worktree. The others go to its `server`."""

    name: str
    server: ServerInfo | None = None
    tools: tuple[ToolSpec, ...]
    file_tools: tuple[str, ...] = ()
    instructions: str
    # Whether the user wrote the instructions.
    own_instructions: bool = False
    # The settings of its table that are controls, by key.
    controls: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def baseline(cls, instructions: str, tools: tuple[ToolSpec, ...]) -> Self:
        names = tuple(tool.name for tool in tools)
        return cls(name=BASELINE, tools=tools, file_tools=names, instructions=instructions)

    @property
    def graph_tools(self) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools if tool.name not in self.file_tools)

    @property
    def is_stand_in(self) -> bool:
        return self.server is not None and self.server.kind == "stand-in"
