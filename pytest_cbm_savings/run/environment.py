"""What working on the frozen commit needs in one process: for pytest, a worker, or a command.

Each part is made when it is first asked for, so that `doctor` can try them one by one.
"""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..agents.clients.installed.repository import files_that_run
from ..agents.selection import ClientHook, instruction_files, select_agent
from ..errors import InputError
from ..posix import locked, termination_as_interrupt
from ..records import ColdIndex, Manifest, Question, Replacement
from ..redaction import Redactor
from ..settings import Settings
from ..worktrees.environment import no_git_redirections
from ..worktrees.frozen import BASELINE_ROLE, PRIVATE_REPOSITORY, FrozenWorktrees, Role
from ..worktrees.origin import Origin, open_origin
from ..worktrees.private import PrivateRepository
from ..worktrees.withholding import withheld_files
from .open_files import reserve_open_files
from .public_text import redactor_for
from .scratch import scratch_directory, shared_scratch

if TYPE_CHECKING:
    from ..agents.protocol import Agent
    from ..conditions.index import Index
    from .judge import Judge


@contextmanager
def open_environment(settings: Settings, shared: Path | None = None) -> Iterator["RunEnvironment"]:
    """Processes that are given the same `shared` directory share its worktrees and indexes."""
    reserve_open_files(settings.jobs)
    with ExitStack() as cleanup:
        cleanup.enter_context(termination_as_interrupt())
        cleanup.enter_context(no_git_redirections())
        yield RunEnvironment(settings, shared, cleanup)


class RunEnvironment:
    """Agents and servers must be closed with `close_agents_and_servers`, on the event loop that used them."""

    def __init__(self, settings: Settings, shared: Path | None, cleanup: ExitStack) -> None:
        self.settings = settings
        self.redactor = Redactor()
        self._recorded: Manifest | None = None
        self._cleanup = cleanup
        self._on_the_loop = AsyncExitStack()
        if shared:
            self.scratch = cleanup.enter_context(shared_scratch(shared))
        else:
            self.scratch = cleanup.enter_context(scratch_directory([self.origin.root, self.origin.git_dir]))

    def follow(self, recorded: Manifest) -> None:
        """Take the commit, its name and the withheld files from a run that has begun."""
        self._recorded = recorded

    def withhold_too(self, patterns: Sequence[str]) -> None:
        """It has an effect only before `frozen` is first used."""
        self.settings = replace(self.settings, withhold=(*self.settings.withhold, *patterns))

    @cached_property
    def origin(self) -> Origin:
        return open_origin(
            Path(self.settings.repo), self._recorded.sha if self._recorded else self.settings.sha
        )

    @cached_property
    def repository(self) -> PrivateRepository:
        path = self.scratch / PRIVATE_REPOSITORY
        (lock := self.scratch / "repository.lock").mkdir(exist_ok=True)
        with locked(lock):
            if not path.exists():
                # It appears whole, even if this process dies.
                shutil.rmtree(begun := self.scratch / "begun.git", ignore_errors=True)
                PrivateRepository.create(self.origin, begun).path.rename(path)
        repository = PrivateRepository(path, self._recorded.sha if self._recorded else self.origin.info.sha)
        self._cleanup.callback(repository.close)
        return repository

    @cached_property
    def frozen(self) -> FrozenWorktrees:
        settings, recorded = self.settings, self._recorded
        withheld: Sequence[str]
        if recorded:
            name, withheld = recorded.repository.name, recorded.withheld
        else:
            name = self.origin.info.name
            installed = settings.profile == "installed"
            of_client = files_that_run(self.repository) if installed else instruction_files(settings)
            withheld = withheld_files(self.repository, settings.withhold, of_client)
        return FrozenWorktrees(self.scratch, self.repository, name, withheld, settings.jobs)

    def spare_words_of(self, questions: Iterable[Question]) -> None:
        """From now on, `redactor` leaves the words that the commit and these questions hold."""
        self.redactor = redactor_for(self.settings, self.frozen, questions)

    @cached_property
    def indexes(self) -> "dict[str, Index]":
        """By condition."""
        from ..conditions.index import indexes_for

        indexes = indexes_for(self.settings, self.frozen, self._recorded)
        for index in dict.fromkeys(indexes.values()):
            self._on_the_loop.push_async_callback(index.close)
        return indexes

    def report_to(
        self, cold_index: Callable[[ColdIndex], None], replacement: Callable[[Replacement], None]
    ) -> None:
        self.frozen.on_replacement = replacement
        for index in self.indexes.values():
            index.on_cold_index = cold_index

    def agent(self, hook: ClientHook) -> "Agent":
        agent = select_agent(self.settings, hook, self.frozen)
        self._on_the_loop.push_async_callback(agent.close)
        return agent

    async def judge(self, hook: ClientHook) -> "Judge | None":
        from .judge import Judge

        judge = await Judge.create(self.settings, hook, self.frozen, self.redactor)
        if judge:
            self._on_the_loop.push_async_callback(judge.agent.close)
        return judge

    async def check_out(self, roles: Iterable[Role] = ()) -> None:
        """Makes the baseline's worktree and those of `roles`, and refuses a commit that is not clean."""
        for role in (BASELINE_ROLE, *roles):
            slot = await self.frozen.current(role)
            if role == BASELINE_ROLE:
                await asyncio.to_thread(slot.worktree.refuse_lfs)
            if fault := await self.frozen.fault(slot):
                raise InputError(
                    f"A new checkout of {self.repository.sha[:7]} is not clean ({fault}). Its files may "
                    "differ only in letter case. Withhold one of them."
                )

    async def close_agents_and_servers(self) -> None:
        await self._on_the_loop.aclose()

    def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """On an event loop of its own."""

        async def then_close() -> None:
            try:
                await work()
            finally:
                await self.close_agents_and_servers()

        asyncio.run(then_close())
