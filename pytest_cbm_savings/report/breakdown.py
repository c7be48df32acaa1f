"""The section on where the tokens went, with the largest causes in words."""

from collections.abc import Iterator

from ..analysis.breakdown import Breakdown, Spending
from ..analysis.result import ConditionResult
from ..analysis.scope import Scope
from .parts import Listing, Part, Table, figure, percent, plural

# A cause smaller than this share of the largest one goes unnamed.
_WORTH_NAMING = 0.2


def breakdown(result: ConditionResult) -> Iterator[Part]:
    if result.scope.from_csv or not result.pairs:
        return
    if not (found := result.breakdown):
        yield "N/A: no pair has the usage of each request on both sides."
        return
    yield from causes(found, result.scope)
    if result.scope.profile == "installed":
        yield _what_cbm_cost(found)
    sides = (found.baseline, found.graph)

    def row(label: str, *counts: int) -> list[str]:
        shares = (
            percent(100 * n / side.total if side.total else None)
            for n, side in zip(counts, sides, strict=True)
        )
        return [label, *(cell for cells in zip(map(figure, counts), shares, strict=True) for cell in cells)]

    rows = [row(label, *counts) for label, *counts in parts_of(found)]
    yield Listing(Table(["tokens", "baseline", "share", "graph", "share"], rows))
    some_lack_it = found.pairs < len(result.pairs)
    partly = f" This covers {found.pairs:,} of {len(result.pairs):,} pairs." if some_lack_it else ""
    yield f"These are totals, with each part in every request that carried it.{partly}"


def _what_cbm_cost(found: Breakdown) -> str:
    graph = found.graph
    added = round((graph.first_requests - found.baseline.first_requests) / found.pairs)
    return (
        f"CBM's fixed cost: a session's first request had {plural(abs(added), 'token')} "
        f"{'less' if added < 0 else 'more'} with it installed. Over all requests, loading its tools and its "
        f"skill cost about {plural(graph.loading, 'token')}, and its hooks added about {graph.hooks:,}."
    )


def parts_of(found: Breakdown) -> Iterator[tuple[str, int, int]]:
    """Each label, with the baseline's tokens and the graph's."""
    baseline, graph = found.baseline, found.graph
    yield "prompts and tool schemas", baseline.fixed, graph.fixed
    if graph.loading:
        yield "loading CBM's tools", baseline.loading, graph.loading
    if graph.hooks:
        yield "text of CBM's hooks", baseline.hooks, graph.hooks
    yield "model output", baseline.output, graph.output
    if baseline.other or graph.other:
        yield "other", baseline.other, graph.other
    for tool in baseline.results | graph.results:
        yield f"results of {tool}", baseline.results.get(tool, 0), graph.results.get(tool, 0)


def _fixed(found: Breakdown, scope: Scope) -> str:
    baseline, graph = found.baseline, found.graph
    ours, theirs = graph.fixed / graph.requests, baseline.fixed / baseline.requests
    text = (
        f"Prompts and tool schemas go with every request: {ours:,.0f} tokens in each of "
        f"{plural(graph.requests, 'request')} with the graph, against {theirs:,.0f} in each of "
        f"{baseline.requests:,} without."
    )
    if scope.profile == "installed":
        # The client decides which schemas it sends.
        return text
    sizes = [scope.schema_bytes[side] for side in ("graph", "baseline") if side in scope.schema_bytes]
    if len(sizes) == 2:
        text += f" The tool schemas alone are {sizes[0] / 1000:,.1f} KB against {sizes[1] / 1000:,.1f} KB."
    if graph.fixed <= baseline.fixed:
        return text
    if graph.requests * theirs > baseline.requests * ours:
        return f"{text} The difference is mostly in the number of requests."
    if len(sizes) == 2 and sizes[0] <= sizes[1]:
        return f"{text} The difference is in the instructions."
    setting = "tools" if scope.server else "graph-tools"
    return f"{text} Leaving out any tool that goes unused (`{setting}`) would lower that."


def causes(found: Breakdown, scope: Scope) -> Iterator[str]:
    """Why the graph's total differs from the baseline's, the largest reason first."""
    baseline, graph = found.baseline, found.graph
    differences = {
        "Fixed overhead": (graph.fixed - baseline.fixed, _fixed(found, scope)),
        "Tool results": (
            sum(graph.results.values()) - sum(baseline.results.values()),
            f"The dearest is {_dearest(graph)} with the graph, and {_dearest(baseline)} without.",
        ),
        "Loading CBM's tools": (graph.loading - baseline.loading, "That is their schemas, and its skill."),
        "CBM's hooks": (graph.hooks - baseline.hooks, "That is the text that they added."),
        "Model output": (graph.output - baseline.output, "That is replies, tool arguments and reasoning."),
        "Other use": (graph.other - baseline.other, "That is later prompts and the client's own requests."),
    }
    ranked = sorted(differences.items(), key=lambda entry: -abs(entry[1][0]))
    for place, (name, (change, detail)) in enumerate(ranked):
        if change and abs(change) >= _WORTH_NAMING * abs(ranked[0][1][0]):
            moved = f"{plural(abs(change), 'token')} {'more' if change > 0 else 'less'} with the graph"
            yield f"{name}{'' if place else ', the largest cause'}: {moved}. {detail}"


def _dearest(side: Spending) -> str:
    return next((f"{tool} ({plural(tokens, 'token')})" for tool, tokens in side.results.items()), "none")
