"""Agents: the built-in loop with its providers and the probe, and the user's own client."""
