"""Advice that can be acted on, to make the graph cheaper."""

import json
from collections.abc import Iterator

from ..agents.clients import CLIENTS
from ..analysis.breakdown import Breakdown
from ..analysis.result import ConditionResult
from ..analysis.scope import Scope
from ..analysis.tuning import CHARACTERS_PER_TOKEN, Tuning
from .parts import Command, Part, Table, figure, percent


def advice(result: ConditionResult) -> Iterator[Part]:
    if not (found := result.tuning):
        return
    yield from _unused_tools(found, result.breakdown, result.scope)
    if result.breakdown:
        yield from _break_even(result.breakdown)
    if found.costliest:
        yield (
            "The graph's costliest calls, with their results counted in every request that carried them. "
            "`cbm-savings show RUN QUESTION` prints them."
        )
        rows = [
            [r.run_id, r.tool, "" if r.calls is None else figure(r.calls), figure(r.tokens)]
            for r in found.costliest
        ]
        yield Table(["pair", "tool", "calls", "tokens"], rows)


def _unused_tools(found: Tuning, breakdown: Breakdown | None, scope: Scope) -> Iterator[Part]:
    if not found.unused_tools:
        return
    yield f"No session called {', '.join(found.unused_tools)}."
    if scope.probe:
        yield "The probe's choice of tools is fixed, so a model may need these."
    # The installer decides an installed client's tools.
    elif found.used_tools and scope.profile != "installed":
        key, table = _setting(scope)
        yield f"{_saving(found, breakdown, scope)}To measure without them, put this in {table}:"
        yield Command(f"{key} = {json.dumps(found.used_tools)}", language="toml")


def _setting(scope: Scope) -> tuple[str, str]:
    if scope.server:
        return "tools", f"[tool.cbm-savings.servers.{scope.server}]"
    if scope.conditions != ["graph"]:
        return "graph-tools", f"[tool.cbm-savings.conditions.{scope.condition}]"
    return "graph-tools", "[tool.cbm-savings]"


def _saving(found: Tuning, breakdown: Breakdown | None, scope: Scope) -> str:
    if not (found.unused_tokens and breakdown):
        return ""
    graph = breakdown.graph
    spared = found.unused_tokens * graph.requests
    # Then the schemas cannot have gone with every request, or the rule of thumb does not fit this model.
    if spared >= graph.fixed:
        return ""
    # A coding agent may load a schema only when the model asks for it.
    schemas = "Unless the client defers them, their schemas" if scope.agent in CLIENTS else "Their schemas"
    return (
        f"{schemas} add about {found.unused_tokens:,} tokens to every request, at {CHARACTERS_PER_TOKEN} "
        f"characters a token. Leaving them out would spare about {spared:,} tokens, or "
        f"{percent(100 * spared / graph.total)} of the graph's. "
    )


def _break_even(found: Breakdown) -> Iterator[str]:
    baseline, graph = found.baseline, found.graph
    if not baseline.total or graph.fixed / graph.requests <= baseline.fixed / baseline.requests:
        return
    fixed, request = graph.fixed / found.pairs, baseline.total / baseline.requests
    yield (
        f"The graph's prompts and tool schemas cost {fixed:,.0f} tokens a session, and a baseline request "
        f"costs {request:,.0f} on average. So the graph can pay only on questions that take the baseline "
        f"more than about {fixed / request:,.1f} requests. These took {baseline.requests / found.pairs:,.1f}."
    )
