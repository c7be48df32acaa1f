"""What OpenAI's two APIs share: the client, the key and the form of a call's arguments."""

import json
import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import openai

from ...errors import InputError
from ...records import AgentInfo
from ...settings import Settings
from .api import Endpoint


class OpenAIModel:
    def __init__(self, name: str, options: dict[str, Any], settings: Settings) -> None:
        key = os.environ.get("OPENAI_API_KEY")
        if not key and not os.environ.get("OPENAI_BASE_URL"):
            raise InputError(f"{settings.agent} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
        timeout = settings.budget.request_timeout
        client = openai.AsyncOpenAI(api_key=key or "unused", max_retries=0, timeout=timeout)
        self.server = Endpoint(openai, client, "OPENAI")
        self.options = options
        self.info = AgentInfo(
            name=name,
            model=options["model"],
            client=f"built-in loop on openai {openai.__version__}",
            endpoint=self.server.address,
            request_options=options,
            credential="the key in OPENAI_API_KEY" if key else None,
        )

    async def check(self) -> str:
        return await self.server.check("/models", self.info.model)

    async def close(self) -> None:
        await self.server.client.close()


def at_own_endpoint() -> bool:
    """Whether requests go to OpenAI itself, in any of its regions."""
    url = os.environ.get("OPENAI_BASE_URL")
    return not url or f".{urlsplit(url).hostname}".endswith(".api.openai.com")


def decoded_arguments(arguments: object) -> object:
    """Broken JSON is the model's own mistake, and stays text: the session refuses the call and counts it."""
    if arguments and isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments)
    return arguments or {}
