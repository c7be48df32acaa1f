"""What an agent is, and what the built-in loop needs from a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ..records import AgentInfo, Condition, ToolResult, Usage
from .session import AgentSession


class Agent(Protocol):
    info: AgentInfo
    baseline: Condition

    async def run(self, session: AgentSession) -> str:
        """Answer the session's question, and record its usage even when cancelled or failing."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is whatever the model sent, which need not be a JSON object."""

    id: str
    name: str
    arguments: object


@dataclass(frozen=True)
class Reply:
    """`text` is what can be an answer. `written` is the model's whole text, with any markup.

    `failure` ends the request, whose usage still counts. `compacted` says that the server shortened the
    conversation openly, as the request asked.
    """

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = field(default_factory=Usage)
    model: str | None = None
    written: str = ""
    failure: Exception | None = None
    compacted: bool = False

    @property
    def shown(self) -> int:
        """The characters of the reply, without its reasoning."""
        return len(self.text) + len(str([vars(call) for call in self.calls]))


class Conversation(Protocol):
    """The messages of one session, in one provider's form."""

    def ask(self, text: str) -> None: ...

    async def reply(self) -> Reply:
        """One try. A failure that has no usage to report is raised."""

    def give(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None: ...


class Model(Protocol):
    info: AgentInfo

    def converse(self, session: AgentSession) -> Conversation: ...

    async def check(self) -> str:
        """What could be confirmed without spending. It raises on a fault."""

    async def close(self) -> None: ...
