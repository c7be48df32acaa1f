"""The user's own client, through `pytest_cbm_run_session`."""

from collections.abc import Callable
from functools import partial

from ..concurrency import call_user_code
from ..conditions.instructions import OWN_FILE_TOOLS
from ..errors import BudgetSpent, ClientFailure, Halted, InfrastructureError, describe
from ..records import AgentInfo
from .public_session import Session
from .session import AgentSession

MAX_GRACE = 60


class CustomAgent:
    baseline = OWN_FILE_TOOLS

    def __init__(self, hook: Callable[[Session], object], client: str, model: str | None) -> None:
        self.info = AgentInfo(name="custom", model=model, client=client)
        self._hook = hook

    async def run(self, session: AgentSession) -> str:
        def grace() -> float:
            # Time to record the usage of a session that timed out. Ctrl-C does not wait.
            return min(session.budget.session_timeout, MAX_GRACE) if session.timed_out else 0

        try:
            answer = await call_user_code(partial(self._hook, Session(session)), grace)
        except (BudgetSpent, Halted, InfrastructureError):
            raise
        except Exception as error:
            raise ClientFailure(f"pytest_cbm_run_session raised {describe(error)}") from error
        if not isinstance(answer, str):
            raise ClientFailure(
                f"pytest_cbm_run_session must return the answer's text, not {type(answer).__name__}"
            )
        return answer

    async def close(self) -> None:
        pass
