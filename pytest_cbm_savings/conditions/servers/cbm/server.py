"""The private CBM of one graph worktree."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ....mirrors import mirror
from ....worktrees.environment import NO_USER_CONFIG
from ..connection import McpServer
from ..pool import Pool
from .binary import Binary, run_command


class PrivateServer(Pool):
    """Every process of a run that is given the same `home` reaches the same daemon and the same index.

    It can index nothing outside `root`.
    The daemon ends by itself when its last client goes, so `kill -9` of pytest leaves nothing running.
    """

    def __init__(
        self, binary: Binary, home: Path, root: Path, tuning: Mapping[str, str], *, diagnostics: bool = False
    ) -> None:
        self.cache = home / ".cache"
        self._binary = binary
        self._home = home
        self._root = root
        self._tuning = tuning
        self.environment = environment = {
            **NO_USER_CONFIG,
            **tuning,
            "CBM_CACHE_DIR": str(self.cache),
            "CBM_ALLOWED_ROOT": str(root),
            # Without these, CBM deletes the log that shows an index run's class.
            "CBM_PROFILE": "1",
            "CBM_LOG_LEVEL": "info",
            **({"CBM_DIAGNOSTICS": "1", "TMPDIR": str(home / ".tmp")} if diagnostics else {}),
            "CBM_RUNTIME_DIR": str(home / ".rt"),
            "HOME": str(home / ".home"),
            "XDG_CONFIG_HOME": str(home / ".config"),
        }
        # Started inside the worktree, CBM would watch it and re-index by itself.
        own = McpServer(binary.command[0], binary.command[1:], environment, str(home / ".home"))
        # The profile refuses tools that change the index.
        for_agents = replace(own, args=(*own.args, "--tool-profile=analysis"))
        super().__init__(own, for_agents, home / ".stderr", "CBM")

    @property
    def with_all_tools(self) -> McpServer:
        return replace(self._own, env=dict(self._own.env))

    def in_another(self, home: Path) -> "PrivateServer":
        """One with a daemon and a cache of its own, for the same worktree."""
        return PrivateServer(self._binary, home, self._root, self._tuning)

    def make_folders(self) -> None:
        for name in (".rt", ".tmp"):
            (self._home / name).mkdir(mode=0o700, exist_ok=True)
        # CBM reads ~/.gitconfig itself, and leaves what the user ignores globally out of the graph.
        mirror(Path(os.path.expanduser("~")), self._home / ".home", hide=(".gitconfig", ".git"))

    def set_up(self) -> None:
        self.make_folders()
        if not self._binary.stand_in:
            # A release opens its web UI on a fixed port in any new cache.
            for key in ("ui_enabled", "auto_watch"):
                run_command([*self._binary.command, "config", "set", key, "false"], self._own.env, self._home)
