"""Coding agents that run as processes of their own. Each has a launcher and a reader of its logs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .launchers.client import Client
    from .logs.log import Log

CLIENTS = ("claude-code", "codex", "opencode", "gemini")


def client_class(name: str) -> "type[Client]":
    found: type[Client] = import_module(f".launchers.{name.replace('-', '_')}", __name__).Launcher
    return found


def log_class(name: str) -> "type[Log]":
    found: type[Log] = import_module(f".logs.{name.replace('-', '_')}", __name__).Reader
    return found
