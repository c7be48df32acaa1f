"""Measure what codebase-memory-mcp saves on one repository, beside answer quality."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agents.session import Session
    from .errors import BudgetSpent, IsolationBreach
    from .records import Grade, Pair, Question, UsageRow

__version__ = "0.2.0"
__all__ = ["BudgetSpent", "Grade", "IsolationBreach", "Pair", "Question", "Session", "UsageRow"]

QUESTION_SUFFIXES = (".cbm.yaml", ".cbm.yml", ".cbm.jsonl", ".cbm.csv")
SETTINGS_TABLE = "cbm-savings"

_HOMES = {"Session": "agents.session", "BudgetSpent": "errors", "IsolationBreach": "errors"}


def is_finder_file(name: str) -> bool:
    """Whether it is one of the files that macOS leaves beside others, on other disks and in archives."""
    return name.startswith("._") or name == ".DS_Store"


def is_question_file(name: str) -> bool:
    return name.lower().endswith(QUESTION_SUFFIXES) and not is_finder_file(name)


def __getattr__(name: str) -> object:
    # pytest imports this package in every run, so the public names load on first use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f".{_HOMES.get(name, 'records')}", __name__), name)
