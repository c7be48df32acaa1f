"""A client of one's own. It borrows the session's tools, and measures both windows itself."""

import json

from openai import AsyncOpenAI

from pytest_cbm_savings import BudgetSpent


async def pytest_cbm_run_session(session):
    messages = [{"role": "system", "content": session.system_prompt}]
    replies = []
    marker = None
    try:
        async with AsyncOpenAI() as client:
            if session.orientation:
                await converse(client, session, session.orientation, messages, replies)
                marker = len(replies)
            return await converse(client, session, session.question, messages, replies)
    finally:
        # Also after a time-out or a spent budget: those sessions score 0, and their tokens count.
        record(session, "full_session", replies)
        if marker is not None:
            record(session, "answering", replies[marker:])


async def converse(client, session, prompt, messages, replies):
    tools = [{"type": "function", "function": vars(tool)} for tool in session.tools]
    messages.append({"role": "user", "content": prompt})
    while len(replies) < session.budget.max_turns:
        reply = await client.chat.completions.create(model=session.model, messages=messages, tools=tools)
        replies.append(reply)
        session.record_model(reply.model)
        if usage := reply.usage:
            session.record_request(input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens)
        message = reply.choices[0].message
        messages.append(message.to_dict(exclude_none=True))
        if not message.tool_calls:
            return message.content or ""
        for call in message.tool_calls:
            result = await session.call_tool(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})
    raise BudgetSpent("out of turns")


def record(session, window, replies):
    # What the provider did not report is N/A, never 0.
    counted = bool(replies) and all(reply.usage for reply in replies)
    session.record_usage(
        window,
        input_tokens=sum(reply.usage.prompt_tokens for reply in replies) if counted else None,
        output_tokens=sum(reply.usage.completion_tokens for reply in replies) if counted else None,
        tool_calls=sum(len(reply.choices[0].message.tool_calls or ()) for reply in replies),
    )
