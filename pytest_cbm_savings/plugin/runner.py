"""Gives each item its pairs, and starts later trials early where that cannot change what happens."""

import json
from collections.abc import Generator
from concurrent.futures import Future, wait
from functools import cached_property
from typing import Protocol

import pytest

from ..errors import Halted
from ..records import Exclusion, Pair, Question, Trial
from ..report.parts import notices
from ..run.active import ActiveRun
from ..run.collected import GradeHook
from ..run.looks import LookKeeper
from ..run.scheduler import Scheduler
from .fixtures import Project, Worktrees
from .lookahead import blocks, may_not_run
from .planner import Planner


class Host(Protocol):
    """The controller or a worker: whichever holds this process's run."""

    scheduler: Scheduler
    jobs: int

    @property
    def active(self) -> ActiveRun: ...

    def show_progress(self) -> None: ...


class Runner:
    def __init__(self, config: pytest.Config, planner: Planner, host: Host, *, run_ahead: bool) -> None:
        self._config = config
        self._planner = planner
        self._host = host
        self._run_ahead = run_ahead
        self._started: dict[pytest.Item, Future[Trial]] = {}
        self._asked: set[pytest.Item] = set()

    def worktrees(self) -> Worktrees:
        return Worktrees(self._host.active, self._host.scheduler.loop)

    def project(self) -> Project:
        return Project(self._host.active, self._host.scheduler.loop)

    def question(self, item: pytest.Item) -> Question:
        """As the run asks it, with any answer that was derived."""
        if item not in self._planner.asked:
            pytest.fail("This test has no question. Add the cbm_question marker.", pytrace=False)
        declared = self._planner.asked[item].declared.question
        return self._questions.get(declared.id, declared)

    @cached_property
    def _questions(self) -> dict[str, Question]:
        return {question.id: question for question in self._host.active.manifest.questions}

    @cached_property
    def _looks(self) -> LookKeeper | None:
        if not self._planner.until_settled:
            return None
        return LookKeeper(self._host.active.manifest, self._host.active.writer.directory)

    # Before any fixture is set up for a question that will not be asked.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        asked = self._planner.asked.get(item)
        if asked and self._looks and (questions := self._looks.settled_before(asked.key)):
            pytest.skip(f"not needed, because the result was settled after {questions:,} questions")

    def _why_left_out(self, item: pytest.Item) -> str | None:
        """Which only the commit could show."""
        manifest, name = self._host.active.manifest, self.question(item).id
        if name in manifest.lapsed:
            return f"the question has lapsed: {manifest.lapsed[name]}"
        return (
            f"does not apply, because {manifest.not_applicable[name]}"
            if name in manifest.not_applicable
            else None
        )

    def pairs(self, item: pytest.Item) -> dict[str, Pair]:
        manifest = self._host.active.manifest
        if reason := self._why_left_out(item):
            pytest.skip(reason)
        for notice in notices(manifest.probe, manifest.stand_in):
            item.user_properties.append(("cbm-notice", notice))
        trial = self._trial(item)
        if trial.exclusions:
            pytest.fail("\n".join(_in_words(trial, found) for found in trial.exclusions), pytrace=False)
        if trial.grader_error:
            pytest.fail(trial.grader_error, pytrace=False)
        if not trial.counted:
            pytest.skip("does not apply, because the grader says so")
        return {name: trial.pair(name) for name in manifest.names}

    def _trial(self, item: pytest.Item) -> Trial:
        self._asked.add(item)
        if item not in self._started:
            self._start(item)
        if self._run_ahead:
            self._start_later_ones(item)
        while not wait([self._started[item]], timeout=0.5).done:
            self._host.show_progress()
        try:
            # Only now may a rerun plugin make a new attempt. After a test's time-out it waits for this one.
            return self._started.pop(item).result()
        except Halted as halted:
            pytest.skip(f"the run was stopped, because {halted}")

    def _start(self, item: pytest.Item) -> None:
        self._started[item] = self._host.scheduler.submit(
            self._planner.asked[item].key, self._grade_hook(item)
        )

    def _grade_hook(self, item: pytest.Item) -> GradeHook | None:
        """As with pytest's own hooks, a conftest.py grades only the questions at or below it."""
        hook = item.ihook.pytest_cbm_grade
        if not hook.get_hookimpls():
            return None
        return lambda question, answer, source, default: hook(
            question=question, answer=answer, source=source, default=default
        )

    @cached_property
    def _places(self) -> dict[pytest.Item, tuple[list[pytest.Item], int]]:
        def looks_before(item: pytest.Item) -> int:
            return self._looks.looks_before(self._planner.asked[item].key) if self._looks else 0

        found = blocks(self._planner.items, self._planner.planned, looks_before)
        return {item: (block, position) for block in found for position, item in enumerate(block)}

    def _start_later_ones(self, item: pytest.Item) -> None:
        block, here = self._places.get(item, ([], 0))
        # When a failure would stop the run, only as many are queued as can run, so that none starts after it.
        if self._config.getoption("maxfail") or self._config.getoption("stepwise", False):
            later = block[here + 1 : here + self._host.jobs]
        else:
            later = block[here + 1 :]
            block.clear()  # so that its other items do not go through it again
        for other in later:
            if (
                other not in self._started
                and other not in self._asked
                and not (may_not_run(other) or self._why_left_out(other))
            ):
                self._start(other)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "setup" and item in self._planner.asked:
            # An xfail mark also reports a set-up that broke as skipped, and that was nobody's choice.
            chosen = report.skipped and getattr(report, "wasxfail", "[NOTRUN]").startswith("[NOTRUN]")
            key, skipped = self._planner.asked[item].key, chosen and item not in self._asked
            if skipped and self._looks:
                self._looks.skipped.add(key)
            # One ASCII string, since xdist cannot carry every type, and user_properties go into JUnit.
            report.cbm_pair = json.dumps([*key, skipped])  # type: ignore[attr-defined]
        return report


def _in_words(trial: Trial, exclusion: Exclusion) -> str:
    where = f" in the {exclusion.condition} condition" if exclusion.condition else ""
    return f"{trial.run_id} is excluded. {exclusion.kind}{where}: {exclusion.reason}"
