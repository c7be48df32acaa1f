"""The repository's own files for coding agents. Its instructions stay, and what would run does not."""

import re
from collections.abc import Iterator

from ....globs import matching
from ....source import Source
from ....worktrees.private import PrivateRepository

# They set hooks, MCP servers, plugins and permissions.
_SETTINGS = (
    *(".mcp.json", "**/.claude/settings.json", "**/.claude/settings.local.json"),
    *("**/.codex/config.toml", "**/.codex/hooks.json", "**/.codex/rules"),
)
# A skill or a subagent may bring its own hooks or servers.
_DEFINITIONS = ["*.claude/*.md", "*.codex/*.toml"]
_BRINGS_PROGRAMS = re.compile(rb"""^[\s\["']*(?:hooks|mcpServers|mcp_servers)["']?\s*[:=.\]]""", re.MULTILINE)
_PLUGINS = (".claude-plugin", ".codex-plugin")
_NAMES_CBM = re.compile(
    r"codebase[-_ ]memory|\b(?:search_graph|trace_path|get_code_snippet)\b", re.IGNORECASE
)


def files_that_run(repository: PrivateRepository) -> tuple[str, ...]:
    """Patterns of the files to withhold."""
    suspects = repository.files_containing(["hooks", "mcpServers", "mcp_servers"], _DEFINITIONS)
    running = [path for path in suspects if _BRINGS_PROGRAMS.search(repository.read(path))]
    plugins = [f"**/.claude/**/{folder}" for folder in _PLUGINS]
    return (*_SETTINGS, *plugins, *running)


def naming_cbm(source: Source, patterns: tuple[str, ...]) -> Iterator[str]:
    """The instruction files that already tell an agent about CBM."""
    paths = sorted(source.files)
    for path in sorted({path for pattern in patterns for path in matching(paths, pattern)}):
        if any(map(_NAMES_CBM.search, source.lines(path))):
            yield path
