"""Makes each condition from its settings and from what its server offers."""

from collections.abc import Iterator, Sequence

from ..errors import InputError, PreflightFailure, some
from ..records import GRAPH_TOOLS, Condition, ServerInfo, ToolSpec
from ..settings import BUILTIN, CBM, Settings, SetUp, controls_in
from ..spec.servers import ServerTable, external_server
from . import instructions
from .index import Index
from .servers.cbm.installation import INSTALLABLE

_PROBE_NEEDS = ("search_graph", "query_graph", "get_code_snippet")


def refuse_unsuitable(settings: Settings) -> None:
    if settings.profile == "installed" and (problems := list(_not_as_installed(settings))):
        raise InputError.listing(problems)
    for set_up in settings.conditions if settings.agent == "probe" else ():
        if set_up.server != CBM:
            raise InputError(f"{set_up.places['server']}: the probe knows only CBM's tools. Choose a model.")
        needed = [*_PROBE_NEEDS, "get_architecture"] if settings.orientation else _PROBE_NEEDS
        if missing := [name for name in needed if name not in _cbm_tools(set_up)]:
            raise InputError(f"{set_up.places['graph-tools']}: the probe needs {', '.join(missing)}.")
    table = external_server(settings, settings.primary)
    if table and not table.index and "max-index-seconds" in settings.gates:
        raise InputError(f"The gate max-index-seconds could never pass: {table.name} has no index command.")
    if table and (settings.latency or settings.soak):
        place = settings.primary.places["server"]
        raise InputError(f"{place}: latency and soak measure only CBM. Leave them out.")


def _not_as_installed(settings: Settings) -> Iterator[str]:
    agent = (settings.agent or "").partition(":")[0]
    if agent not in INSTALLABLE:
        unconfined = agent in ("gemini", "opencode")
        why = (
            f"The shell of {agent} cannot be confined"
            if unconfined
            else "CBM is installed into a coding agent"
        )
        yield f"The profile `installed` needs --cbm-agent={' or '.join(INSTALLABLE)}. {why}."
    if settings.system_prompt != Settings().system_prompt:
        yield f"{settings.places['system-prompt']}: the profile `installed` keeps the client's own prompt."
    for set_up in settings.conditions:
        if set_up.server != CBM:
            yield f"{set_up.places['server']}: the profile `installed` measures only CBM."
        elif set_up.binary == BUILTIN:
            yield f"{set_up.places['binary']}: the profile `installed` needs a real CBM, with its installer."
        chosen = {
            "graph-tools": set_up.graph_tools != SetUp().graph_tools,
            "graph-instructions": set_up.graph_instructions,
            "graph-file-tools": set_up.graph_file_tools,
        }
        for key in filter(chosen.get, chosen):
            yield (
                f"{set_up.places[key]}: in the profile `installed`, CBM's installer decides the tools and "
                f"the instructions. Leave {key} out."
            )


def recorded_controls(set_up: SetUp) -> dict[str, object]:
    """An external server is set up by its own table, which is recorded with the server."""
    return controls_in(set_up) if set_up.server == CBM else {}


def _cbm_tools(set_up: SetUp) -> tuple[str, ...]:
    """In one order, however they were listed."""
    chosen = set(set_up.graph_tools or GRAPH_TOOLS)
    return (*(name for name in GRAPH_TOOLS if name in chosen), *sorted(chosen - set(GRAPH_TOOLS)))


async def make_condition(settings: Settings, set_up: SetUp, index: Index, baseline: Condition) -> Condition:
    """It waits for the index, since only then can the server state its project and its tools."""
    ready = await index.first()
    table = external_server(settings, set_up)
    async with ready.pool.connection() as connection:
        server = index.server.info(ready.preflight.project, connection.version)
    if server.installed:
        tools, controls = tuple(await ready.pool.tools()), recorded_controls(set_up)
        return Condition(name=set_up.name, server=server, tools=tools, instructions="", controls=controls)
    wanted = table.tools if table else _cbm_tools(set_up)
    offered = {tool.name: tool for tool in await index.server.offered(ready.slot, wanted)}
    _refuse_missing_tools(set_up, table, wanted, list(offered))
    files: Sequence[ToolSpec] = baseline.tools if set_up.graph_file_tools else ()
    if twice := [tool.name for tool in files if tool.name in wanted]:
        raise InputError(f"{set_up.places['graph-file-tools']}: the server has its own {some(twice)}.")
    own = table.instructions if table else set_up.graph_instructions
    return Condition(
        name=set_up.name,
        server=server,
        tools=(*(offered[name] for name in wanted), *files),
        file_tools=tuple(tool.name for tool in files),
        instructions=_own_instructions(own, server) if own else _usual_instructions(server, wanted, files),
        own_instructions=bool(own),
        controls=recorded_controls(set_up),
    )


def _refuse_missing_tools(
    set_up: SetUp, table: ServerTable | None, wanted: Sequence[str], offered: Sequence[str]
) -> None:
    missing = [name for name in wanted if name not in offered]
    if table and (missing or not wanted):
        # Many servers can also edit files or run commands, so none of their tools is given unasked.
        fault = f"has no tool {some(missing)}" if missing else "needs `tools`, the read-only ones to offer"
        raise InputError(f"{table.place}: the server {table.name} {fault}. It has: {', '.join(offered)}.")
    if missing and set_up.graph_tools:
        raise InputError(
            f"{set_up.places['graph-tools']}: this CBM has no read-only tool {some(missing)}. "
            f"It has: {', '.join(offered)}."
        )
    if missing:
        raise PreflightFailure(f"CBM does not offer {', '.join(missing)}")


def _own_instructions(text: str, server: ServerInfo) -> str:
    if server.kind != "external" and "{project}" not in text:
        # Without the name, every call would fail.
        text = f"{instructions.naming(server.project)} {text}"
    return text.replace("{project}", server.project)


def _usual_instructions(server: ServerInfo, tools: Sequence[str], files: Sequence[ToolSpec]) -> str:
    if server.kind == "external":
        text = instructions.for_server(tools)
    else:
        text = instructions.for_graph(server.project, tools)
    return text + instructions.with_files(files) if files else text
