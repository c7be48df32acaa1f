"""How things go wrong: bad input, a broken pair, a run that must stop, and a session that ran out."""

import re
import traceback
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

MAX_PROBLEMS_SHOWN = 30


class InputError(Exception):
    """Something the user must mend. It is raised before any spending and names the cause and place."""

    @classmethod
    def listing(cls, problems: Sequence[str]) -> Self:
        shown = list(problems[:MAX_PROBLEMS_SHOWN])
        if len(problems) > len(shown):
            shown.append(f"and {len(problems) - len(shown)} more")
        return cls("\n".join(shown))


class InfrastructureError(Exception):
    """Trouble that no condition is to blame for. Its pair is kept, but excluded from every result."""

    kind: ClassVar[str] = "harness failure"


class ApiFailure(InfrastructureError):
    kind = "API failure"


class Denied(ApiFailure):
    """The provider would refuse every other session too, so the run stops, "because" `stop_reason`."""

    def __init__(
        self, problem: str, stop_reason: str = "the provider refused the key, the account or the model"
    ) -> None:
        super().__init__(problem)
        self.stop_reason = stop_reason


class ClientFailure(InfrastructureError):
    kind = "client failure"


class DeadServer(InfrastructureError):
    kind = "dead server"


class GitFailure(InfrastructureError):
    kind = "git failure"


class PreflightFailure(InfrastructureError):
    kind = "failed preflight"


class IsolationBreach(InfrastructureError):
    """The session saw or changed something that it must not. A custom client may raise this."""

    kind = "breach of isolation"


class Halted(Exception):
    """The run starts no more sessions. What is unfinished can be resumed."""


class BudgetSpent(Exception):
    """The session ran out. It scores 0 and its tokens count. A custom client may raise this."""

    outcome: ClassVar[Literal["budget_spent", "context_overflow"]] = "budget_spent"


class ContextOverflow(BudgetSpent):
    outcome = "context_overflow"
    # Providers have no common code for a context overflow, so it is known by their wordings.
    WORDINGS = re.compile(
        r"context[_ ](?:length|window|size|limit)|(?:prompt|input) (?:is )?too long|request_too_large"
        r"|(?:maximum|range of)(?: allowed)? (?:model|prompt|input) length|input token count"
        r"|model token limit|reduce the length of the messages|`inputs` (?:tokens|must have)"
        r"|(?:request|payload|entity|body|conversation) (?:size )?(?:is |was )?too (?:large|long|big)"
        r"|(?:payload|body|request size) (?:size |length )?(?:limit )?exceed(?:s|ed)"
        r"|(?:messages|input)\S{0,40} (?:array|string) too long",
        re.IGNORECASE,
    )


def describe(error: BaseException) -> str:
    """An unexpected error with the place that raised it, but without the values of any variables."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few items, for a message."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
