"""Everything that one process needs to run pairs, and the parts from which it is put together."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..agents.protocol import Agent
from ..agents.selection import ClientHook, select_agent
from ..agents.session import Session
from ..conditions.servers.cbm.preflight import Findings
from ..concurrency import file_lock
from ..machine import this_machine
from ..records import Manifest, Sitting, now
from ..redaction import Redactor
from ..spec.settings import Settings
from ..worktrees.frozen import PRIVATE_REPOSITORY, FrozenWorktrees
from ..worktrees.origin import open_origin
from ..worktrees.private import PrivateRepository
from .writer import Clerk
from .destination import refuse_changes
from ..conditions.index import GraphSupply
from .judge import Judge
from .manifest import make_manifest, with_graph_of
from .collected import Plan
from ..conditions.servers.cbm.graph_server import provider_for
from .public_text import redactor_for

if TYPE_CHECKING:
    from ..performance.measurement import Measurement

Client = Callable[[Session], object]


@dataclass(frozen=True)
class Bench:
    manifest: Manifest
    clerk: Clerk
    frozen: FrozenWorktrees
    graphs: GraphSupply
    agent: Agent
    judge: Judge | None
    redactor: Redactor
    measurement: "Measurement | None" = None

    @classmethod
    async def join(
        cls,
        settings: Settings,
        plan: Plan,
        manifest: Manifest,
        scratch: Path,
        clerk: Clerk,
        client: Client,
        cleanup: AsyncExitStack,
    ) -> Self:
        """An xdist worker's. All that share `scratch` share its worktrees and its index."""
        repository = await _repository(settings, manifest, scratch, clerk)
        cleanup.callback(repository.close)
        frozen = FrozenWorktrees(
            scratch, repository, manifest.repository.name, manifest.withheld, settings.writable
        )
        frozen.on_replacement = clerk.write_replacement
        provider = provider_for(settings, frozen, manifest.cbm.symbols)
        graphs = GraphSupply(provider, frozen, clerk.write_cold_index)
        cleanup.push_async_callback(graphs.close)
        redactor = redactor_for(settings, frozen, plan.questions)
        agent, judge = await agents_for(settings, plan, client, frozen, redactor, cleanup)
        own = make_manifest(settings, plan, manifest.repository, manifest.withheld, agent, judge)
        own = replace(with_graph_of(manifest, own), cbm=provider.info(Findings(), manifest.cbm.version))
        refuse_changes(manifest, own, redactor, "An xdist worker cannot take part")
        return cls(manifest, clerk, frozen, graphs, agent, judge, redactor)


async def _repository(
    settings: Settings, manifest: Manifest, scratch: Path, clerk: Clerk
) -> PrivateRepository:
    """On another machine, the first worker makes it from its own clone."""
    path, sha = scratch / PRIVATE_REPOSITORY, manifest.repository.sha
    async with file_lock(scratch / "repository.lock"):
        if not path.exists():
            origin = await asyncio.to_thread(open_origin, Path(settings.repo), sha)
            # It appears whole, even if this worker dies.
            shutil.rmtree(begun := scratch / "begun.git", ignore_errors=True)
            PrivateRepository.create(origin, begun).path.rename(path)
            if (machine := this_machine()) != manifest.machine:
                clerk.write_sitting(Sitting(now(), machine, resumed=False))
    return PrivateRepository(path, sha)


async def agents_for(
    settings: Settings,
    plan: Plan,
    client: Client,
    frozen: FrozenWorktrees,
    redactor: Redactor,
    cleanup: AsyncExitStack,
) -> tuple[Agent, Judge | None]:
    hook = ClientHook(client, plan.hooks["pytest_cbm_run_session"])
    agent = select_agent(settings, hook, frozen)
    cleanup.push_async_callback(agent.close)
    return agent, await Judge.hire(settings, hook, frozen, redactor, cleanup)
