"""The first request of a session: what each condition costs before the model has done anything."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ..agents.clients import CLIENTS, client_class
from ..agents.clients.first_request_server import keeping_requests
from ..conditions.workspace import Workspaces
from ..errors import ClientFailure
from ..records import Condition, Manifest, Question, SessionRecord
from ..store.transcript import Transcript
from .environment import RunEnvironment
from .session import SessionSpec, run_session, shared_prompt

# The same for every repository, and so short that what remains is the fixed part.
_QUESTION = Question("What does this repository do?", id="first-request")
_SECONDS = 120


@dataclass(frozen=True)
class FirstRequest:
    """`texts` are its prompts and its tools' definitions. `model` is the one that it asks for."""

    texts: tuple[str, ...]
    model: str | None

    @property
    def characters(self) -> int:
        return sum(map(len, self.texts))


async def first_request(
    environment: RunEnvironment, manifest: Manifest, condition: Condition
) -> FirstRequest:
    """It costs nothing."""
    if manifest.agent.name == "custom":
        raise ClientFailure("Only your own client knows what it sends.")
    prompt = shared_prompt(manifest.settings, manifest.answer_request)
    if manifest.agent.name in CLIENTS:
        budget = replace(manifest.settings.budget, retries=0, session_timeout=_SECONDS)
        spec = SessionSpec(condition, _QUESTION, prompt, budget, graph_tools=manifest.graph_tools)
        return await _captured(environment, manifest, spec)
    tools = (json.dumps(vars(tool), separators=(",", ":"), ensure_ascii=False) for tool in condition.tools)
    texts = (f"{prompt}\n\n{condition.instructions}", _QUESTION.question, *tools)
    return FirstRequest(texts, manifest.agent.model)


async def _captured(environment: RunEnvironment, manifest: Manifest, spec: SessionSpec) -> FirstRequest:
    """In a whole session, so that its checks show whether the client had all that the condition gives it."""
    # These need the `clients` extra.
    from ..agents.clients.agent import ClientAgent
    from ..agents.clients.first_request import send_to_loopback, shown_to_the_model

    settings = replace(environment.settings, budget=spec.budget)
    workspaces = Workspaces(environment.frozen, environment.indexes if spec.condition.server else {})
    ended: list[SessionRecord] = []
    with keeping_requests() as server, tempfile.TemporaryDirectory(dir=environment.scratch) as home:
        client = client_class(manifest.agent.name)(None, settings)
        send_to_loopback(client, manifest.agent, server.url, Path(home))
        agent = ClientAgent(client, settings, environment.frozen)
        await run_session(
            agent, spec, workspaces, Transcript(lambda _: None, environment.redactor), ended.append
        )
    requests = [FirstRequest(tuple(shown_to_the_model(body)), body["model"]) for body in server.bodies]
    asking = [request for request in requests if any(_QUESTION.question in text for text in request.texts)]
    if not asking:
        raise ClientFailure(f"{agent.info.client} sent no request with the question. {ended[0].detail}")
    # A smaller one is a side request, such as for the session's title.
    return max(asking, key=lambda request: request.characters)
