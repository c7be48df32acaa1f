"""Prepares a run on the controller, and refuses bad input before anything is spent."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from ..agents.selection import instruction_files
from ..analysis.gates import QUALITY_GATES, hopeless_gates
from ..errors import InfrastructureError, InputError
from ..records import CONDITIONS, CbmInfo, ColdIndex, Replacement, Sitting, ToolSpec
from ..spec.ground_truth import ground_truth_problems
from ..spec.settings import Settings, unmeasured_gates
from ..worktrees.frozen import PRIVATE_REPOSITORY, FrozenWorktrees
from ..worktrees.origin import Origin
from ..worktrees.private import PrivateRepository
from ..worktrees.withholding import withheld_files
from .active import Bench, Client, agents_for
from .writer import Clerk
from .destination import create_directory, refuse_changes, refuse_waste, reopen
from ..conditions.index import GraphSupply
from .manifest import make_manifest, with_graph_of
from .collected import Invocation, Plan
from ..conditions.servers.cbm.graph_server import Cbm, Provider, provider_for
from .public_text import redactor_for
from .reuse import Donors
from ..conditions.set_up import graph_condition, refuse_unsuitable


async def prepare(
    settings: Settings,
    origin: Origin,
    scratch: Path,
    invocation: Invocation,
    plan: Plan,
    client: Client,
    cleanup: AsyncExitStack,
) -> Bench:
    if problems := list(hopeless(settings, plan)):
        raise InputError.listing(problems)
    refuse_unsuitable(settings)
    directory, earlier = reopen(Path(settings.resume), cleanup) if settings.resume else (None, None)
    frozen = frozen_for(settings, origin, scratch, cleanup)
    if problems := ground_truth_problems(plan.declared, frozen):
        raise InputError.listing(problems)
    provider = provider_for(settings, frozen)
    measurement = None
    # One shard measures for all.
    if (
        (settings.latency or settings.soak)
        and isinstance(provider, Cbm)
        and (settings.shard or "1/")[:2] == "1/"
    ):
        from ..performance.measurement import Measurement

        measurement = Measurement(settings, provider.binary, frozen, provider.symbols)
    redactor = redactor_for(settings, frozen, plan.questions)
    agent, judge = await agents_for(settings, plan, client, frozen, redactor, cleanup)
    manifest = make_manifest(settings, plan, origin.info, frozen.withheld, agent, judge)
    manifest = replace(manifest, command=invocation.command, started_in=invocation.directory)
    cannot_resume = f"{settings.resume} cannot be resumed"
    if directory and earlier:
        refuse_changes(earlier, with_graph_of(earlier, manifest), redactor, cannot_resume)
        refuse_waste(directory, earlier, settings)
    donors = Donors(settings.reuse_baseline, redactor.record(manifest))
    await freeze(frozen)

    if not directory:
        directory = create_directory(settings, origin)
        cleanup.enter_context(directory.in_use())
    directory.redactor = redactor
    cleanup.enter_context(directory.reserving())
    indexes: list[ColdIndex] = []
    graphs = GraphSupply(provider, frozen, indexes.append)
    cleanup.push_async_callback(graphs.close)
    retired: list[Replacement] = []
    frozen.on_replacement = retired.append
    try:
        cbm, offered = await offer_of(provider, graphs)
        graph = graph_condition(settings, cbm.project, offered, agent.baseline)
        manifest = replace(manifest, cbm=cbm, conditions={"graph": graph, **manifest.conditions})
    except InfrastructureError as error:
        for index in indexes:
            directory.write_cold_index(index)
        for replacement in retired:
            directory.write_replacement(replacement)
        raise InputError(
            f"Nothing was measured. {error.kind.capitalize()}: {error}\n"
            f"The raw outputs are in {directory.path / 'indexes'}"
        ) from error
    if earlier:
        refuse_changes(earlier, manifest, redactor, cannot_resume)
        directory.write_sitting(Sitting(manifest.created, manifest.machine, resumed=True))
        manifest = replace(manifest, id=earlier.id, created=earlier.created)
    clerk = Clerk(directory, manifest, settings, donors)
    graphs.keep, frozen.on_replacement = clerk.write_cold_index, clerk.write_replacement
    for index in indexes:
        clerk.write_cold_index(index)
    for replacement in retired:
        clerk.write_replacement(replacement)
    directory.begin(None if earlier else manifest)
    measured = (directory.path / "performance.json").exists()
    return Bench(manifest, clerk, frozen, graphs, agent, judge, redactor, None if measured else measurement)


def hopeless(settings: Settings, plan: Plan) -> Iterator[str]:
    """What no outcome of this plan could satisfy."""
    pairs = [*plan.pairs, *plan.elsewhere * bool(settings.shard)]
    questions = len({question for question, _ in pairs})
    for name, why in hopeless_gates(settings.gates, settings.gate_on == "bound", questions, len(pairs)):
        # The probe spends nothing, so a few of its pairs may be tried under the table's min-pairs.
        if (name, settings.agent) != ("min-pairs", "probe"):
            yield f"The gate {name} = {settings.gates[name]:g} could never pass: {why}."
    for name, needed in unmeasured_gates(settings, savings=True).items():
        yield f"The gate {name} could never pass: it needs {needed}, which this run does not measure."
    if settings.stop_early and settings.gates.keys().isdisjoint(QUALITY_GATES):
        yield f"{settings.places['stop-early']}: stop-early needs the gate {' or '.join(QUALITY_GATES)}."


def frozen_for(settings: Settings, origin: Origin, scratch: Path, cleanup: AsyncExitStack) -> FrozenWorktrees:
    repository = PrivateRepository.create(origin, scratch / PRIVATE_REPOSITORY)
    cleanup.callback(repository.close)
    withheld = withheld_files(repository, settings.withhold, instruction_files(settings))
    return FrozenWorktrees(scratch, repository, origin.info.name, withheld, settings.writable, settings.jobs)


async def freeze(frozen: FrozenWorktrees) -> None:
    for condition in CONDITIONS:
        slot = await frozen.current(condition)
        if condition == CONDITIONS[0]:
            await asyncio.to_thread(slot.worktree.refuse_lfs)
        if fault := await frozen.fault(slot):
            raise InputError(
                f"A new checkout of {frozen.repository.sha[:7]} is not clean ({fault}). Its files may "
                "differ only in letter case. Withhold one of them."
            )


async def offer_of(provider: Provider, graphs: GraphSupply) -> tuple[CbmInfo, list[ToolSpec]]:
    """The controls that only the server, once it has its index, can state."""
    graph = await graphs.fresh()
    if graph.failure:
        raise graph.failure
    async with graph.server.connection() as connection:
        return provider.info(graph.preflight, connection.version), await connection.tools()
