"""The graph condition as the settings make it, and how that departs from the method."""

from collections.abc import Iterator, Sequence

from ..agents import instructions
from ..errors import InputError, PreflightFailure, some
from ..records import GRAPH_TOOLS, ConditionInfo, ToolSpec
from ..spec.settings import Settings

_PROBE_NEEDS = ("search_graph", "query_graph", "get_code_snippet")


def refuse_unsuitable(settings: Settings) -> None:
    server, places = settings.server, settings.places
    if settings.agent == "probe":
        if server:
            raise InputError(f"{places['server']}: the probe knows only CBM's tools. Choose a model.")
        needed = [*_PROBE_NEEDS, *["get_architecture"] * bool(settings.orientation)]
        if missing := [name for name in needed if name not in settings.graph_tools]:
            raise InputError(f"{places['graph-tools']}: the probe needs {', '.join(missing)}.")
    if server and not server.index and "max-index-seconds" in settings.gates:
        raise InputError(f"The gate max-index-seconds could never pass: {server.name} has no index command.")
    if server and (settings.latency or settings.soak):
        raise InputError(f"{places['server']}: latency and soak measure only CBM. Leave them out.")


def graph_condition(
    settings: Settings, project: str, offered: Sequence[ToolSpec], baseline: ConditionInfo
) -> ConditionInfo:
    server, by_name = settings.server, {tool.name: tool for tool in offered}
    wanted = server.tools if server else tuple(name for name in GRAPH_TOOLS if name in settings.graph_tools)
    missing = [name for name in wanted if name not in by_name]
    if server and (missing or not wanted):
        # Many servers can also edit files or run commands, so none of their tools is given unasked.
        fault = f"has no tool {some(missing)}" if missing else "needs `tools`, the read-only ones to offer"
        raise InputError(f"{server.place}: the server {server.name} {fault}. It has: {', '.join(by_name)}.")
    if missing:
        raise PreflightFailure(f"CBM does not offer {', '.join(missing)}")
    files = baseline.tools if settings.graph_file_tools else ()
    if twice := [tool.name for tool in files if tool.name in wanted]:
        raise InputError(f"{settings.places['graph-file-tools']}: the server has its own {some(twice)}.")
    usual = instructions.for_server(wanted) if server else instructions.for_graph(project, wanted)
    own = _own_instructions(settings)
    if own and not server and "{project}" not in own:
        # Without the name, every call would fail.
        own = f"{instructions.naming(project)} {own}"
    text = (
        own.replace("{project}", project) if own else usual + instructions.with_files(baseline) * bool(files)
    )
    return ConditionInfo(text, (*(by_name[name] for name in wanted), *files), tuple(t.name for t in files))


def _own_instructions(settings: Settings) -> str | None:
    return settings.server.instructions if settings.server else settings.graph_instructions


def departures(settings: Settings) -> Iterator[str]:
    if server := settings.server:
        yield f"The graph was the MCP server {server.name}, not CBM, with {', '.join(server.tools)}."
        checked = "only its `check` call" if server.check else "no query"
        yield f"The server had no fresh index before each session, and {checked} confirmed its graph."
    elif left_out := [name for name in GRAPH_TOOLS if name not in settings.graph_tools]:
        yield f"The graph condition lacked {', '.join(left_out)}."
    if settings.graph_file_tools:
        yield "The graph condition also had the baseline's file tools."
    if _own_instructions(settings):
        yield "The graph condition had instructions of your own, which the manifest holds."
