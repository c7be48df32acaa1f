"""Makes the agent that the settings name. Each SDK is slow to import, so it loads only when chosen."""

from collections.abc import Callable
from dataclasses import dataclass

from ..errors import InputError
from ..spec.settings import Settings
from .custom import CustomAgent
from .loop import LoopAgent
from .protocol import Agent
from .session import Session


@dataclass(frozen=True)
class ClientHook:
    """`implementations` names each place that implements `pytest_cbm_run_session`."""

    call: Callable[[Session], object]
    implementations: tuple[str, ...]


def select_agent(settings: Settings, hook: ClientHook) -> Agent:
    if not settings.agent and not hook.implementations:
        raise InputError(
            "No agent is chosen. Pass --cbm-agent=openai:MODEL or anthropic:MODEL, or --cbm-agent=probe "
            "for a free run without a model."
        )
    name, _, model = (settings.agent or "custom").partition(":")
    match name:
        case "probe":
            from .probe.model import ProbeModel

            return LoopAgent(ProbeModel(settings.tokenizer))
        case "openai":
            from .openai_chat import OpenAIModel

            return LoopAgent(OpenAIModel(model, settings))
        case "anthropic":
            from .anthropic_messages import AnthropicModel

            return LoopAgent(AnthropicModel(model, settings))
    if len(hook.implementations) != 1:
        found = ", ".join(hook.implementations) or "none"
        raise InputError(f"A custom agent needs exactly one pytest_cbm_run_session hook. Found: {found}.")
    return CustomAgent(hook.call, f"pytest_cbm_run_session in {hook.implementations[0]}", model or None)
