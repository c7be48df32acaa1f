"""The section on where the tokens went, with the largest causes in words."""

from collections.abc import Iterator

from ..analysis.breakdown import Breakdown, Spending
from ..analysis.summary import Summary
from .parts import Listing, Part, Table, figure, percent, plural

# A cause smaller than this share of the largest one goes unnamed.
_WORTH_NAMING = 0.2


def breakdown(summary: Summary) -> Iterator[Part]:
    if summary.scope.from_csv or not summary.pairs:
        return
    if not (found := summary.breakdown):
        yield "N/A: no pair has the usage of each request on both sides."
        return
    yield from causes(found, summary.scope.schema_bytes)
    sides = (found.baseline, found.graph)

    def row(label: str, *counts: int) -> list[str]:
        shares = (
            percent(100 * n / side.total if side.total else None)
            for n, side in zip(counts, sides, strict=True)
        )
        return [label, *(cell for cells in zip(map(figure, counts), shares, strict=True) for cell in cells)]

    rows = [row(label, *counts) for label, *counts in parts_of(found)]
    yield Listing(Table(["tokens", "baseline", "share", "graph", "share"], rows))
    partly = f" This covers {found.pairs:,} of {len(summary.pairs):,} pairs." * (
        found.pairs < len(summary.pairs)
    )
    yield f"Each part counts in every request that carried it. Tools of one turn share by length.{partly}"


def parts_of(found: Breakdown) -> Iterator[tuple[str, int, int]]:
    """Each label, with the baseline's tokens and the graph's."""
    baseline, graph = found.baseline, found.graph
    yield "prompts and tool schemas", baseline.fixed, graph.fixed
    yield "model output", baseline.output, graph.output
    if baseline.other or graph.other:
        yield "other", baseline.other, graph.other
    for tool in baseline.results | graph.results:
        yield f"results of {tool}", baseline.results.get(tool, 0), graph.results.get(tool, 0)


def causes(found: Breakdown, schema_bytes: dict[str, int]) -> Iterator[str]:
    """Why the graph's total differs from the baseline's, the largest reason first."""
    baseline, graph = found.baseline, found.graph
    schemas = ""
    if len(schema_bytes) == 2:
        sizes = (f"{schema_bytes[side] / 1000:,.1f} KB" for side in ("graph", "baseline"))
        schemas = " The tool schemas alone are {} against {}.".format(*sizes)
    fixed = (
        f"Prompts and tool schemas go with every request: {graph.fixed / graph.requests:,.0f} tokens in each "
        f"of {plural(graph.requests, 'request')} with the graph, against "
        f"{baseline.fixed / baseline.requests:,.0f} in each of {baseline.requests:,} without.{schemas}"
    )
    if graph.fixed * baseline.requests > baseline.fixed * graph.requests and graph.fixed > baseline.fixed:
        fixed += " Fewer tools (`graph-tools`) would lower that."
    differences = {
        "Fixed overhead": (graph.fixed - baseline.fixed, fixed),
        "Tool results": (
            sum(graph.results.values()) - sum(baseline.results.values()),
            f"The dearest is {_dearest(graph)} with the graph, and {_dearest(baseline)} without.",
        ),
        "Model output": (graph.output - baseline.output, "That is replies, tool arguments and reasoning."),
        "Other use": (graph.other - baseline.other, "That is later prompts and the client's own requests."),
    }
    ranked = sorted(differences.items(), key=lambda entry: -abs(entry[1][0]))
    for place, (name, (change, detail)) in enumerate(ranked):
        if change and abs(change) >= _WORTH_NAMING * abs(ranked[0][1][0]):
            moved = f"{plural(abs(change), 'token')} {'more' if change > 0 else 'less'} with the graph"
            yield f"{name}{', the largest cause' * (not place)}: {moved}. {detail}"


def _dearest(side: Spending) -> str:
    return next((f"{tool} ({plural(tokens, 'token')})" for tool, tokens in side.results.items()), "none")
