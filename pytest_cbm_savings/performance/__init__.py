"""Measures CBM's latency and stability, in throwaway worktrees and with no model."""
