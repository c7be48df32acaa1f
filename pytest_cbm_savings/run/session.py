"""Runs one agent session, and tells an outcome of the condition from a failure of the infrastructure."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ..agents.protocol import Agent
from ..agents.session import Session, Tally
from ..analysis.breakdown import split_of
from ..conditions.servers.connection import McpServer
from ..errors import BudgetSpent, ClientFailure, InfrastructureError
from ..records import (
    GRAPH_TOOLS,
    Budget,
    Condition,
    Outcome,
    Question,
    SessionRecord,
    ToolResult,
    ToolSpec,
    Usage,
    excess_of,
    known_part,
)
from ..store.transcript import Transcript

RunTool = Callable[[str, dict[str, Any]], Awaitable[ToolResult]]
_AT_THE_END = (
    "outcome",
    "detail",
    "answer",
    "usage",
    "graph_calls",
    "graph_errors",
    "models",
    "split",
    "partial_usage",
)


@dataclass(frozen=True)
class Equipment:
    """All that differs between the two conditions, besides their instructions and tool schemas."""

    condition: Condition
    worktree: Path
    run_tool: RunTool
    mcp_server: McpServer | None = None


@dataclass(frozen=True)
class Brief:
    """What a session is told, and how much it may use."""

    question: Question
    system_prompt: str
    tools: tuple[ToolSpec, ...]
    budget: Budget
    orientation: str | None = None
    project: str | None = None
    judging: bool = False
    graph_tools: tuple[str, ...] = GRAPH_TOOLS


async def conduct(
    agent: Agent,
    brief: Brief,
    equipment: Equipment,
    transcript: Transcript,
    keep: Callable[[SessionRecord], None],
) -> None:
    """`keep` gets the record however the session ends, so that nothing that was paid for is lost."""
    question, budget, tally = brief.question, brief.budget, Tally()
    deadline = asyncio.timeout(budget.session_timeout)
    session = Session(
        condition=equipment.condition,
        question_id=question.id,
        question=question.question,
        target=question.target.copy() if question.target else None,
        orientation=brief.orientation,
        system_prompt=brief.system_prompt,
        model=agent.info.model,
        budget=budget,
        worktree=equipment.worktree,
        tools=brief.tools,
        project=brief.project,
        judging=brief.judging,
        graph_tools=brief.graph_tools,
        mcp_server=equipment.mcp_server,
        _run_tool=equipment.run_tool,
        _transcript=transcript,
        _tally=tally,
        _deadline=deadline,
    )
    outcome: Outcome = "failed"
    answer = detail = ""
    try:
        try:
            async with deadline:
                answer = await agent.run(session)
            _refuse_overspending(tally, budget)
            outcome = "answered" if answer.strip() else "empty_answer"
        except BudgetSpent as spent:
            outcome, detail = spent.outcome, str(spent)
        except TimeoutError:
            if not deadline.expired():
                raise
            outcome, detail = (
                "timed_out",
                f"no answer within session-timeout = {budget.session_timeout:g} s",
            )
        if failure := tally.failure or _contradiction(tally):
            outcome = "failed"
            raise failure
    except InfrastructureError as error:
        detail = str(error)
        raise
    finally:
        tally.ended = True
        usage = {window: _measured(counts) for window, counts in tally.usage.items()}
        total = usage.get("full_session", Usage()).total_tokens
        requests = [step.usage for step in tally.steps]
        began = requests or tally.tool_calls
        record = SessionRecord(
            outcome=outcome,
            answer=answer,
            detail=detail,
            usage=usage,
            graph_calls=_graph_calls(tally, session) if equipment.mcp_server else 0,
            models=tuple(sorted(tally.models)),
            split=split_of(tally.steps, total),
            graph_errors=tally.graph_errors,
            partial_usage=known_part(requests) if began and total is None else None,
        )
        # From this line on, a kill loses nothing of the session.
        stored = msgspec.to_builtins(record)
        transcript.add("end", {name: stored[name] for name in _AT_THE_END}, last=True)
        keep(record)


def _measured(usage: Usage) -> Usage:
    if usage.is_placeholder:
        return Usage(tool_calls=usage.tool_calls or None, wall_time_ms=usage.wall_time_ms)
    return usage


def _refuse_overspending(tally: Tally, budget: Budget) -> None:
    """A custom client is held to the token budget by what it reports."""
    if any((usage.total_tokens or 0) > budget.max_tokens for usage in tally.usage.values()):
        raise BudgetSpent(f"the session passed max-tokens = {budget.max_tokens}")


def _contradiction(tally: Tally) -> ClientFailure | None:
    if not (whole := tally.usage.get("full_session")):
        return None
    if whole.tool_calls is not None and whole.tool_calls < tally.tool_calls:
        return ClientFailure(
            f"full_session has tool_calls={whole.tool_calls}, but {tally.tool_calls} were made"
        )
    excess = excess_of(tally.usage.get("answering", Usage()), whole)
    return ClientFailure(excess) if excess else None


def _graph_calls(tally: Tally, session: Session) -> int | None:
    """A client that names none of its calls is taken at its word that it had only the graph's tools."""
    if tally.tool_calls:
        return tally.graph_calls
    calls = max((u.tool_calls for u in tally.usage.values() if u.tool_calls is not None), default=None)
    return None if calls and session.has_file_tools else calls
