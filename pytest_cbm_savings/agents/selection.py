"""Makes the agent that the settings name. Each SDK is slow to import, so it loads only when chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..errors import InputError
from ..extras import require_extra
from ..settings import Settings
from ..spec.gates import GATES
from ..worktrees.frozen import FrozenWorktrees
from .clients import CLIENTS, client_class
from .custom import CustomAgent
from .loop import LoopAgent
from .protocol import Agent, Model
from .public_session import Session

_EXTRA_OF = {
    "probe": "probe",
    "openai": "openai",
    "openai-responses": "openai",
    "anthropic": "anthropic",
    **dict.fromkeys(CLIENTS, "clients"),
}


@dataclass(frozen=True)
class ClientHook:
    """`implementations` names each place that implements `pytest_cbm_run_session`."""

    call: Callable[[Session], object]
    implementations: tuple[str, ...]


NO_CLIENT = ClientHook(lambda _: None, ())


def instruction_files(settings: Settings) -> tuple[str, ...]:
    """Patterns of the repository's files that the agent would send to its model, whatever it is told."""
    name = (settings.agent or "").partition(":")[0]
    if name not in CLIENTS:
        return ()
    require_extra("clients", name)
    return client_class(name).instruction_files


def select_agent(settings: Settings, hook: ClientHook, frozen: FrozenWorktrees) -> Agent:
    if not settings.agent and not hook.implementations:
        raise InputError(
            f"No agent is chosen. Pass --cbm-agent={', '.join(CLIENTS)}, openai:MODEL or anthropic:MODEL, "
            "or --cbm-agent=probe for a free run without a model."
        )
    name, _, model = (settings.agent or "custom").partition(":")
    if extra := _EXTRA_OF.get(name):
        require_extra(extra, name)
    match name:
        case "probe":
            from .probe.model import ProbeModel

            _refuse_cost_gates(settings, "the probe costs nothing")
            return LoopAgent(ProbeModel(settings.tokenizer))
        case "openai" | "openai-responses":
            from .providers.openai_chat import ChatModel
            from .providers.openai_model import at_own_endpoint
            from .providers.openai_responses import ResponsesModel

            if name == "openai-responses" or at_own_endpoint():
                return _priced_loop(ResponsesModel(model, settings), settings)
            return _priced_loop(ChatModel(model, settings), settings)
        case "anthropic":
            from .providers.anthropic_messages import AnthropicModel

            return _priced_loop(AnthropicModel(model, settings), settings)
        case _ if name in CLIENTS:
            from .clients.agent import ClientAgent

            return ClientAgent(client_class(name)(model or None, settings), settings, frozen)
    if len(hook.implementations) != 1:
        found = ", ".join(hook.implementations) or "none"
        raise InputError(f"A custom agent needs exactly one pytest_cbm_run_session hook. Found: {found}.")
    return CustomAgent(hook.call, f"pytest_cbm_run_session in {hook.implementations[0]}", model or None)


def _priced_loop(model: Model, settings: Settings) -> Agent:
    from .prices import LIBRARY, Prices

    name = model.info.model or ""
    prices = Prices(settings.prices, name, model.info.endpoint)
    if not prices.knows(name):
        _refuse_cost_gates(settings, f"{LIBRARY} has no price for {name}. Give one in the `prices` setting")
    model.info = replace(model.info, price_source=f"the list prices in {LIBRARY}", prices=settings.prices)
    return LoopAgent(model, prices.priced)


def _refuse_cost_gates(settings: Settings, why: str) -> None:
    if settings.max_run_cost and settings.agent != "probe":
        raise InputError(f"{settings.places['max-run-cost']}: max-run-cost cannot be kept: {why}.")
    for name in settings.gates:
        if (GATES[name].measure or "").endswith("cost"):
            raise InputError(f"The gate {name} could never pass: {why}.")
