"""Everything that one process needs to run pairs.

The controller prepares the run, refusing bad input before anything is spent. xdist's workers then join it.
"""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..agents.protocol import Agent
from ..agents.selection import ClientHook, instruction_files, select_agent
from ..agents.session import Session
from ..analysis.gates import hopeless_gates
from ..cbm.binary import Binary, find_command, identify
from ..cbm.server import tuning
from ..cbm.symbols import symbols_for
from ..errors import InfrastructureError, InputError, PreflightFailure
from ..records import CONDITIONS, GRAPH_TOOLS, CbmInfo, Manifest, Replacement, ToolSpec
from ..redaction import Redactor
from ..spec.ground_truth import ground_truth_problems
from ..spec.settings import Settings, unmeasured_gates
from ..store.directory import RunDirectory
from ..store.files import read_record, write_record
from ..worktrees.frozen import PRIVATE_REPOSITORY, FrozenWorktrees
from ..worktrees.origin import Origin
from ..worktrees.private import PrivateRepository
from ..worktrees.withholding import withheld_files
from .destination import create_directory
from .graph import Graph, GraphSupply
from .judge import Judge
from .manifest import make_manifest
from .plan import Plan


@dataclass(frozen=True)
class _Invitation:
    """What the controller leaves in the scratch directory for its workers."""

    directory: str
    binary: Binary


@dataclass(frozen=True)
class Bench:
    manifest: Manifest
    directory: RunDirectory
    frozen: FrozenWorktrees
    graphs: GraphSupply
    agent: Agent
    judge: Judge | None

    @classmethod
    async def prepare(
        cls,
        settings: Settings,
        origin: Origin,
        scratch: Path,
        say: Callable[[str], None],
        plan: Plan,
        client: Callable[[Session], object],
        cleanup: AsyncExitStack,
    ) -> Self:
        _refuse_hopeless_gates(settings, plan)
        binary = identify(find_command(settings.binary), scratch)
        repository = PrivateRepository.create(origin, scratch / PRIVATE_REPOSITORY)
        cleanup.callback(repository.close)
        withheld = withheld_files(repository, settings.withhold, instruction_files(settings))
        frozen = FrozenWorktrees(scratch, repository, origin.info.name, withheld)
        if problems := ground_truth_problems(plan.declared, frozen):
            raise InputError.listing(problems)
        symbols = symbols_for(settings, frozen.source, binary.stand_in)
        measurement = None
        if settings.latency or settings.soak:
            from ..performance.measurement import Measurement

            measurement = Measurement(settings, binary, frozen, symbols)
        agent, judge = await _agents(settings, plan, client, frozen, cleanup)
        await _freeze(frozen)

        directory = create_directory(settings, origin)
        cleanup.enter_context(directory.in_use())
        frozen.on_replacement = _recorder(directory)
        graphs = GraphSupply(settings, binary, frozen, directory, symbols, candidates=not settings.symbols)
        cleanup.push_async_callback(graphs.close)
        try:
            graph = await graphs.fresh()
            tools = await _graph_tools(graph)
        except InfrastructureError as error:
            raise InputError(
                f"Nothing was measured. {error.kind.capitalize()}: {error}\n"
                f"CBM's raw outputs are in {directory.path / 'indexes'}"
            ) from error
        own_config = tuple(sorted({".cbmignore", ".codebase-memory.json"} & frozen.source.files))
        project = graph.preflight.project
        cbm = CbmInfo(
            binary.version,
            binary.stand_in,
            settings.mode,
            project,
            tuning(settings),
            own_config,
            graphs.symbols,
            graph.preflight.skipped_files,
        )
        manifest = make_manifest(settings, plan, origin.info, withheld, cbm, tools, agent, judge)
        directory.write_manifest(manifest)
        # Before any agent session, so that neither slows the other.
        if measurement:
            await measurement.run(directory.path, say)
        write_record(scratch / "invitation.json", _Invitation(str(directory.path), binary), durable=False)
        return cls(manifest, directory, frozen, graphs, agent, judge)

    @classmethod
    async def join(
        cls,
        settings: Settings,
        plan: Plan,
        scratch: Path,
        client: Callable[[Session], object],
        cleanup: AsyncExitStack,
    ) -> Self:
        invitation = read_record(scratch / "invitation.json", _Invitation)
        directory = RunDirectory(Path(invitation.directory))
        manifest = directory.read_manifest()
        repository = PrivateRepository(scratch / PRIVATE_REPOSITORY, manifest.repository.sha)
        cleanup.callback(repository.close)
        frozen = FrozenWorktrees(scratch, repository, manifest.repository.name, manifest.withheld)
        frozen.on_replacement = _recorder(directory)
        graphs = GraphSupply(
            settings, invitation.binary, frozen, directory, manifest.cbm.symbols, candidates=False
        )
        cleanup.push_async_callback(graphs.close)
        agent, judge = await _agents(settings, plan, client, frozen, cleanup)
        if agent.info.endpoint != manifest.agent.endpoint:
            raise InputError(f"This worker would use {agent.info.endpoint}, not the manifest's endpoint.")
        return cls(manifest, directory, frozen, graphs, agent, judge)


async def _agents(
    settings: Settings,
    plan: Plan,
    client: Callable[[Session], object],
    frozen: FrozenWorktrees,
    cleanup: AsyncExitStack,
) -> tuple[Agent, Judge | None]:
    hook = ClientHook(client, plan.hooks["pytest_cbm_run_session"])
    agent = select_agent(settings, hook, frozen)
    cleanup.push_async_callback(agent.close)
    return agent, await Judge.hire(settings, hook, frozen, cleanup)


def _refuse_hopeless_gates(settings: Settings, plan: Plan) -> None:
    found = hopeless_gates(settings.gates, settings.gate_on == "bound", len(plan.declared), len(plan.pairs))
    # The probe spends nothing, so a few of its pairs may be tried under the table's min-pairs.
    problems = [
        f"The gate {name} = {settings.gates[name]:g} could never pass: {why}."
        for name, why in found
        if (name, settings.agent) != ("min-pairs", "probe")
    ]
    problems += [
        f"The gate {name} could never pass: it needs {needed}, which this run does not measure."
        for name, needed in unmeasured_gates(settings, savings=True).items()
    ]
    if problems:
        raise InputError.listing(problems)


def _recorder(directory: RunDirectory) -> Callable[[Replacement], None]:
    redactor = Redactor()
    return lambda retired: directory.write_replacement(replace(retired, reason=redactor.text(retired.reason)))


async def _freeze(frozen: FrozenWorktrees) -> None:
    for condition in CONDITIONS:
        slot = await frozen.current(condition)
        if condition == CONDITIONS[0]:
            await asyncio.to_thread(slot.worktree.refuse_lfs)
        if fault := await frozen.fault(slot):
            raise InputError(
                f"A new checkout of {frozen.repository.sha[:7]} is not clean ({fault}). Its files may "
                "disagree with .gitattributes, or differ only in letter case. Mend them, or withhold them."
            )


async def _graph_tools(graph: Graph) -> tuple[ToolSpec, ...]:
    if graph.failure:
        raise graph.failure
    async with graph.server.connection() as connection:
        offered = {tool.name: tool for tool in await connection.tools()}
    if missing := [name for name in GRAPH_TOOLS if name not in offered]:
        raise PreflightFailure(f"CBM does not offer {', '.join(missing)}")
    return tuple(offered[name] for name in GRAPH_TOOLS)
