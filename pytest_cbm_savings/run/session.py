"""Runs one agent session between its two checks, and tells an outcome from a failure."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from ..agents.protocol import Agent
from ..agents.session import AgentSession, Tally
from ..analysis.breakdown import split_of
from ..conditions.servers.external import rooted
from ..conditions.workspace import KeepPreflight, Workspace, Workspaces
from ..errors import BudgetSpent, ClientFailure, InfrastructureError
from ..records import GRAPH_TOOLS, Condition, Outcome, Question, SessionRecord, Usage, excess_of, known_part
from ..settings import Budget, Settings
from ..store.transcript import Transcript

# What is added to a session after its end.
_LATER = ("grade", "graded_by", "first_in", "reused")


@dataclass(frozen=True)
class SessionSpec:
    """What a session is told, and how much it may use. `graph_tools` are those of every condition."""

    condition: Condition
    question: Question
    shared_prompt: str
    budget: Budget
    orientation: str | None = None
    graph_tools: tuple[str, ...] = GRAPH_TOOLS
    judging: bool = False


def shared_prompt(settings: Settings, answer_request: str) -> str:
    """A stock client keeps its own prompt, to which only the request is added."""
    return answer_request if settings.profile == "installed" else f"{settings.system_prompt} {answer_request}"


async def run_session(
    agent: Agent,
    spec: SessionSpec,
    workspaces: Workspaces,
    transcript: Transcript,
    keep: Callable[[SessionRecord], None],
    keep_preflight: KeepPreflight = lambda _: None,
) -> None:
    """`keep` gets the record however the session ends, so that nothing that was paid for is lost."""
    async with workspaces.open(spec.condition, spec.budget.request_timeout, keep_preflight) as workspace:
        await _answer(agent, spec, workspace, transcript, keep)
        # A client with a connection of its own may answer without saying that the daemon died.
        own_connection = agent.info.name == "custom" or workspace.installation
        if own_connection and workspace.connection and workspace.connection.usable:
            await workspace.connection.ping()


async def _answer(
    agent: Agent,
    spec: SessionSpec,
    workspace: Workspace,
    transcript: Transcript,
    keep: Callable[[SessionRecord], None],
) -> None:
    question, budget, tally = spec.question, spec.budget, Tally()
    deadline = asyncio.timeout(budget.session_timeout)
    instructions = rooted(spec.condition.instructions, workspace.worktree)
    session = AgentSession(
        condition=spec.condition,
        question_id=question.id,
        question=question.question,
        target=question.target.copy() if question.target else None,
        orientation=spec.orientation,
        system_prompt=f"{spec.shared_prompt}\n\n{instructions}" if instructions else spec.shared_prompt,
        model=agent.info.model,
        budget=budget,
        worktree=workspace.worktree,
        judging=spec.judging,
        graph_tools=spec.condition.graph_tools or spec.graph_tools,
        mcp_server=workspace.mcp_server,
        installation=workspace.installation,
        _run_tool=workspace.run_tool,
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
            outcome, detail = "timed_out", f"no answer within session-timeout = {budget.session_timeout:g} s"
        if failure := tally.failure or _contradiction(tally):
            outcome = "failed"
            raise failure
    except InfrastructureError as error:
        detail = str(error)
        raise
    finally:
        tally.ended = True
        counted = _counted(tally, spec.condition, outcome)
        record = replace(counted, answer=answer, detail=detail, refresh=workspace.refresh)
        # From this line on, a kill loses nothing of the session.
        stored = msgspec.to_builtins(record)
        transcript.add("end", {name: stored[name] for name in stored if name not in _LATER}, last=True)
        keep(record)


def _counted(tally: Tally, condition: Condition, outcome: Outcome) -> SessionRecord:
    usage = {window: _measured(counts) for window, counts in tally.usage.items()}
    total = usage.get("full_session", Usage()).total_tokens
    requests = [step.usage for step in tally.steps]
    began = requests or tally.tool_calls
    return SessionRecord(
        outcome=outcome,
        usage=usage,
        graph_calls=_graph_calls(tally, condition),
        models=tuple(sorted(tally.models)),
        split=split_of(tally.steps, total),
        graph_errors=tally.graph_errors,
        graph_tools_called=dict(tally.graph_tools_called),
        partial_usage=known_part(requests) if began and total is None else None,
    )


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


def _graph_calls(tally: Tally, condition: Condition) -> int | None:
    """A client that names none of its calls is taken at its word that it had only the graph's tools."""
    if not condition.server:
        return 0
    if tally.tool_calls:
        return tally.graph_calls
    calls = max((u.tool_calls for u in tally.usage.values() if u.tool_calls is not None), default=None)
    return None if calls and condition.file_tools else calls
