"""Frozen worktrees of one commit. This package is the only user of GitPython."""
