"""What the launchers of stock clients share."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from ....errors import ClientFailure, DeadServer, some
from ....settings import Settings
from ....worktrees.frozen import FrozenWorktrees
from ...session import AgentSession
from ..checkout import Checkout
from ..launchers.client import Client
from ..logs.log import Log, excerpt
from ..logs.turns import Call, Request
from .confinement import Confinement
from .repository import naming_cbm

SERVER = "codebase-memory-mcp"
SKILL = "codebase-memory"
_SILENT = "it added no text. It may give up on a busy machine, so resume with fewer jobs"
_NO_INDEX = re.compile(r"\b(?:not|no) indexed", re.IGNORECASE)


class StockClient(Client):
    changes: ClassVar[tuple[str, ...]] = ()
    # Patterns of the repository's files that the client shows its model.
    reads: ClassVar[tuple[str, ...]]

    confinement: Confinement

    def install(self, session: AgentSession, place: Path) -> None:
        if session.installation and session.mcp_server:
            session.installation.copy_into(place, session.mcp_server)

    def loaded_by(self, call: Call, session: AgentSession) -> str | None:
        """The text that the call brought into the context, if it loaded CBM's tools or its skill."""
        read_the_skill = f"skills/{SKILL}/" in str(call.arguments) and call.status == "ran"
        return call.output if session.has_graph and read_the_skill else None

    def started_subagents(self, log: Log) -> set[str]:
        """The threads for which the client runs its hooks."""
        return {request.thread for request in log.requests} - {""}

    def verify(self, log: Log, session: AgentSession) -> None:
        """Raise unless the session had a working shell, and all that the installer set up."""
        calls = [call for turn in log.turns for call in turn.calls]
        for call in calls:
            if call.name in self.tools.shell and self.tools.broken and self.tools.broken.match(call.output):
                raise ClientFailure(f"the sandbox of {log.client} does not work: {excerpt(call.output)}")
        graph = [call for call in calls if call.name.startswith(self.tools.graph_prefix)]
        if session.has_graph and graph and all(call.status == "refused" for call in graph):
            raise DeadServer(f"{log.client} refused every call to the graph: {excerpt(graph[0].output)}")
        for event, request in self._hooked_requests(log, session):
            # A hook that fails exits with 0, so only its text shows that it ran and found the index.
            text = " ".join(request.hook_texts)
            if str(session.project) not in text or _NO_INDEX.search(text):
                said = f"it said: {excerpt(text)}" if text else _SILENT
                raise ClientFailure(f"CBM's {event} hook did not take effect in {log.client}: {said}")

    def _hooked_requests(self, log: Log, session: AgentSession) -> Iterator[tuple[str, Request]]:
        """The first request of each conversation, with the hook that was installed to come before it."""
        due = {"": "SessionStart"} | dict.fromkeys(self.started_subagents(log), "SubagentStart")
        for request in log.requests:
            event = due.pop(request.thread, None)
            if event and session.installation and session.installation.has_hook(event):
                yield event, request


def stock_client(
    client: Client, settings: Settings, frozen: FrozenWorktrees, checkout: Checkout
) -> StockClient:
    """In the place of the method's launcher, which must not be prepared yet."""
    launcher = import_module(f".{client.name.replace('-', '_')}", __package__).StockLauncher
    stock: StockClient = launcher(client.model, settings)
    # A caller may have given it another home, login or endpoint.
    vars(stock).update(vars(client))
    stock.confinement = Confinement.of(settings, frozen, checkout)
    if told := list(naming_cbm(frozen.source, stock.reads)):
        stock.caveats += (
            f"The repository already tells the agent about CBM, in {some(told)}. The baseline reads that "
            "too, and has no CBM. Withhold it to compare with a baseline that was never told.",
        )
    return stock
