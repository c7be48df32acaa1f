"""Measure what codebase-memory-mcp saves on one repository, beside answer quality."""

from typing import TYPE_CHECKING

from .names import VERSION

if TYPE_CHECKING:
    from .agents.public_session import Session
    from .errors import BudgetSpent, IsolationBreach
    from .records import Grade, Pair, Question, UsageRow

__version__ = VERSION
__all__ = ["BudgetSpent", "Grade", "IsolationBreach", "Pair", "Question", "Session", "UsageRow"]

_HOMES = {"Session": "agents.public_session", "BudgetSpent": "errors", "IsolationBreach": "errors"}


def __getattr__(name: str) -> object:
    # pytest imports this package in every run, so the public names load on first use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f".{_HOMES.get(name, 'records')}", __name__), name)
