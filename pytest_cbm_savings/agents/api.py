"""What the two API providers share: one request with its retries."""

import asyncio
import json
import random
import re
import time
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ..errors import ApiFailure, ContextOverflow, Denied, InputError
from ..redaction import public_url
from .session import Session
from .usage import count

_LONGEST_WAIT = 120
_CHECK_TIMEOUT = 20
# A 403 can also be moderation, which is about one request.
_DENIAL = re.compile(
    r"^40[124] |^403 (?!.*(?:flagged|moderat))|insufficient_quota|credit balance|api.key", re.I
)


async def post(sdk: ModuleType, client: Any, path: str, body: Mapping[str, object], session: Session) -> Any:
    """The decoded reply.

    Retrying here and not in the SDK puts each failure in the transcript and keeps it off the session's clock.
    The SDK's `post` also skips the typed methods' walk over every earlier message of every request.
    """
    content = json.dumps(body).encode()
    failures = 0
    while True:
        started = time.perf_counter()
        status: int | None
        try:
            reply = await client.post(path, cast_to=object, content=content)
            # Gateways pass an upstream error on inside a successful reply.
            if not (isinstance(reply, dict) and reply.get("error")):
                return reply
            status, problem, asked = count(reply, "error", "code") or 400, str(reply["error"]), ""
        except sdk.APIStatusError as error:
            status, problem, asked = (
                error.status_code,
                str(error),
                error.response.headers.get("retry-after", ""),
            )
        except sdk.APIConnectionError as error:
            status, problem, asked = None, f"{error} {error.__cause__ or ''}".strip(), ""
        except ValueError as error:
            raise ApiFailure(f"the reply is not JSON: {error}") from error
        if status in (400, 413, 422, 500) and ContextOverflow.WORDINGS.search(problem):
            raise ContextOverflow(problem)
        passing = status is None or status in (408, 409, 429) or status >= 500
        passing = passing and "insufficient_quota" not in problem
        failures += 1
        session.log("request_failed", error=problem)
        if not passing and _DENIAL.search(f"{status} {problem}"):
            raise Denied(problem)
        if not passing or failures > session.budget.retries:
            raise ApiFailure(problem + (f" ({failures} tries)" if failures > 1 else ""))
        backoff = 2 ** (failures - 1) * random.uniform(0.5, 1)
        wait = min(float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else backoff, _LONGEST_WAIT)
        session.extend_deadline(time.perf_counter() - started + wait)
        await asyncio.sleep(wait)


def unreadable(reply: object) -> ApiFailure:
    return ApiFailure(f"the reply has an unknown shape: {reply}")


async def check_key(sdk: ModuleType, client: Any, path: str, variables: str) -> str:
    """Listing the models is free. `variables` begins the names of those that hold the key and the address."""
    address = public_url(str(client.base_url))
    try:
        await client.get(path, cast_to=object, options={"timeout": _CHECK_TIMEOUT})
    except sdk.APIConnectionError as error:
        raise InputError(f"{address} cannot be reached: {error} Check {variables}_BASE_URL.") from error
    except (sdk.APIStatusError, ValueError) as error:
        # A key that may ask but not list is refused with 403, or with a word about its scopes.
        if getattr(error, "status_code", None) == 401 and "scope" not in str(error):
            raise InputError(
                f"{address} refuses the key. Set {variables}_API_KEY to one that works."
            ) from error
        return f"{address} answers, but does not list its models, so the key is untested."
    return f"{address} accepts the key."
