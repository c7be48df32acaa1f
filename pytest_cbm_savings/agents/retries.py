"""Gets one reply, and keeps the provider's trouble off the session's clock.

Retrying here and not in the SDKs puts each failure in the transcript.
"""

import asyncio
import random
import time
from collections.abc import Callable

from ..errors import ApiFailure, BudgetSpent
from .failures import PassingFailure
from .protocol import Conversation, Reply
from .session import AgentSession

_LONGEST_WAIT = 120


async def reply_with_retries(
    conversation: Conversation, session: AgentSession, record: Callable[[Reply], Reply]
) -> Reply:
    """`record` gets every reply, since one that ends in a failure is paid for too."""
    failures = 0
    while True:
        started = time.perf_counter()
        try:
            reply = record(await _reply_in_time(conversation, session))
            if reply.failure:
                raise reply.failure
            return reply
        except (ApiFailure, BudgetSpent) as failure:
            session.log("request_failed", error=str(failure))
            if not isinstance(failure, PassingFailure):
                raise
            failures += 1
            if failures > session.budget.retries:
                raise ApiFailure(str(failure) + (f" ({failures} tries)" if failures > 1 else "")) from failure
            backoff = min(2 ** (failures - 1), _LONGEST_WAIT) * random.uniform(0.5, 1)
            wait = backoff if failure.retry_after is None else min(failure.retry_after, _LONGEST_WAIT)
        session.extend_deadline(time.perf_counter() - started + wait)
        await asyncio.sleep(wait)


async def _reply_in_time(conversation: Conversation, session: AgentSession) -> Reply:
    """Only a request's end shows whether the model was working or stalled, so the deadline waits for it.

    The limit is on the whole request, because some gateways keep a stalled one alive with blank lines.
    """
    budget = session.budget
    try:
        with session.deadline_held():
            async with asyncio.timeout(min(budget.request_timeout, budget.session_timeout)):
                return await conversation.reply()
    except TimeoutError:
        if budget.request_timeout < budget.session_timeout:
            raise PassingFailure(f"no reply within request-timeout = {budget.request_timeout:g} s") from None
        raise ApiFailure(
            f"one request stalled for the whole of session-timeout = {budget.session_timeout:g} s"
        ) from None
