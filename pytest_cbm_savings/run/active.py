"""A run as one process takes part in it: the controller, or an xdist worker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from ..agents.protocol import Agent
from ..agents.public_session import Session
from ..agents.selection import ClientHook
from ..conditions.set_up import recorded_controls
from ..machine import this_machine
from ..records import Condition, Manifest, RunStart, now
from .collected import Collected
from .derived import for_commit, with_derived_answers
from .destination import refuse_changes
from .environment import RunEnvironment
from .judge import Judge
from .manifest import make_manifest
from .stopping import StopPolicy
from .writer import RunWriter

if TYPE_CHECKING:
    from ..performance.measurement import Measurement

RunSessionHook = Callable[[Session], object]


@dataclass(frozen=True)
class ActiveRun:
    environment: RunEnvironment
    manifest: Manifest
    writer: RunWriter
    policy: StopPolicy
    agent: Agent
    judge: Judge | None
    measurement: "Measurement | None" = None

    @classmethod
    async def join(
        cls,
        environment: RunEnvironment,
        collected: Collected,
        manifest: Manifest,
        writer: RunWriter,
        policy: StopPolicy,
        hook: RunSessionHook,
    ) -> Self:
        """An xdist worker's, once its own controls have proved to be the run's."""
        environment.follow(manifest)
        collected = with_derived_answers(for_commit(collected, manifest.sha), environment.frozen.source)
        environment.spare_words_of(collected.questions)
        agent, judge = await agents_for(environment, collected, hook)
        own = make_manifest(environment, collected, manifest.repository, agent, judge)
        own = replace(own, conditions=tuple(_as_served_here(environment, manifest)))
        refuse_changes(manifest, own, environment.redactor, "An xdist worker cannot take part")
        if (machine := this_machine()) != manifest.machine:
            writer.write_start(RunStart(now(), machine, resumed=False))
        environment.report_to(writer.write_cold_index, writer.write_replacement)
        return cls(environment, manifest, writer, policy, agent, judge)


def _as_served_here(environment: RunEnvironment, manifest: Manifest) -> list[Condition]:
    """The run's conditions, with all that this process can tell of them before it has an index."""
    conditions = []
    for set_up, recorded in zip(environment.settings.conditions, manifest.conditions, strict=False):
        assert recorded.server
        server = environment.indexes[set_up.name].server.info(
            recorded.server.project, recorded.server.version
        )
        conditions.append(
            replace(recorded, name=set_up.name, server=server, controls=recorded_controls(set_up))
        )
    return conditions


async def agents_for(
    environment: RunEnvironment, collected: Collected, hook: RunSessionHook
) -> tuple[Agent, Judge | None]:
    client = ClientHook(hook, collected.hooks["pytest_cbm_run_session"])
    return environment.agent(client), await environment.judge(client)
