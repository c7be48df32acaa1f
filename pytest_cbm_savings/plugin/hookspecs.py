"""The hooks that a `conftest.py` can implement. As in pytest, an implementation may omit arguments."""

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pathlib import Path

    from ..agents.public_session import Session
    from ..records import Grade, Pair, Question, UsageRow
    from ..source import Source


@pytest.hookspec(firstresult=True)
def pytest_cbm_run_session(session: "Session") -> object:
    """Run one agent session with your own client, and return the answer's text.

    Report each window with `session.record_usage`. The hook may be async. It is called for several
    sessions at once, off pytest's main thread, when the agent is `custom` or is not set.
    """


@pytest.hookspec(firstresult=True)
def pytest_cbm_grade(question: "Question", answer: str, source: "Source", default: "Grade") -> object:
    """Grade one answer: return a `Grade`, a verdict, a score, or `None` to keep `default`, from `expect`.

    The hook is not told the condition or the usage. It may be async, and runs off pytest's main thread.
    A session without an answer is a FAIL and does not come here.
    """


def pytest_cbm_record_usage(row: "UsageRow", pair: "Pair") -> None:
    """Called on the controller, once for each usage row, from any agent.

    `pair.counted` says whether the row is in `usage.csv` or in `usage_excluded.csv`.
    """


def pytest_cbm_run_finished(directory: "Path", summary: dict[str, Any]) -> None:
    """Called on the controller once the run directory is complete. `summary` is `summary.json`."""
