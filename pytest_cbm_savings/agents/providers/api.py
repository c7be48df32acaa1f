"""What the model APIs share: one request, the reading of its reply, and a free check of the server."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from ...errors import ApiFailure, InputError
from ...records import Usage
from ...redaction import public_url
from ..failures import TOOLS_REMEDY, PassingFailure, failure_of
from ..protocol import Reply

_CHECK_TIMEOUT = 20


@dataclass(frozen=True)
class Endpoint:
    """`variables` begins the names of those that hold the key and the address."""

    sdk: ModuleType
    client: Any
    variables: str

    @property
    def address(self) -> str:
        return public_url(str(self.client.base_url))

    async def post(self, path: str, request: Mapping[str, object]) -> object:
        """The SDK's `post` skips its typed methods' walk over every earlier message of every request."""
        try:
            return await self.client.post(path, cast_to=object, content=json.dumps(request).encode())
        except self.sdk.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            raise failure_of(error.status_code, str(error), retry_after) from error
        except self.sdk.APIConnectionError as error:
            raise PassingFailure(f"{error} {error.__cause__ or ''}".strip()) from error
        except (ValueError, RecursionError) as error:
            raise ApiFailure(f"the reply is not JSON: {error}") from error

    async def check(self, path: str, model: str | None) -> str:
        """Listing the models is free."""
        try:
            listing = await self.client.get(path, cast_to=object, options={"timeout": _CHECK_TIMEOUT})
        except self.sdk.APIConnectionError as error:
            raise InputError(
                f"{self.address} cannot be reached: {error} Check {self.variables}_BASE_URL."
            ) from error
        except (self.sdk.APIStatusError, ValueError) as error:
            # A key that may ask but not list is refused with 403, or with a word about its scopes.
            if getattr(error, "status_code", None) == 401 and "scope" not in str(error):
                raise InputError(
                    f"{self.address} refuses the key. Set {self.variables}_API_KEY to one that works."
                ) from error
            return f"{self.address} answers, but does not list its models, so the key is untested."
        if _listed_without_tools(listing, model):
            raise InputError(f"{self.address} lists {model} as taking no tools. {TOOLS_REMEDY}.")
        return f"{self.address} accepts the key."


def _listed_without_tools(listing: object, model: str | None) -> bool:
    """OpenRouter and Mistral say what each model takes. Most servers do not."""
    entries = listing.get("data") if isinstance(listing, dict) else None
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"id": name, "supported_parameters": [_, *_] as supported} if name == model:
                return "tools" not in supported
            case {"id": name, "capabilities": {"function_calling": False}} if name == model:
                return True
    return False


def read_reply(
    body: object, read_usage: Callable[[object], Usage], read_content: Callable[[dict[str, Any]], Reply]
) -> Reply:
    """The usage is read first, so that it is kept whatever is wrong with the rest."""
    if not isinstance(body, dict):
        raise _unreadable(body)
    usage = read_usage(body.get("usage"))
    # Gateways pass an upstream error on inside a successful reply.
    if error := body.get("error"):
        reply = Reply(failure=failure_in_body(error))
        if reply.failure and usage == Usage():
            raise reply.failure
    else:
        try:
            reply = read_content(body)
        except (AttributeError, LookupError, TypeError, ValueError):
            reply = Reply(failure=_unreadable(body))
    model = body.get("model")
    return replace(reply, usage=usage, model=model if isinstance(model, str) else None)


def failure_in_body(error: object) -> Exception:
    code = str(error.get("code") or error.get("type")) if isinstance(error, dict) else ""
    named = {"server_error": 500, "overloaded_error": 529, "rate_limit_exceeded": 429}
    return failure_of(int(code) if len(code) == 3 and code.isdecimal() else named.get(code, 400), str(error))


def _unreadable(body: object) -> ApiFailure:
    return ApiFailure(f"the reply has an unknown shape: {body}")
