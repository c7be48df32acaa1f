"""Prepares the run before the first test, and concludes it after the last."""

import json
import os
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from ..agents.session import Session
from ..analysis.summary import Summary, summarise
from ..errors import InputError, describe
from ..experiment.bench import Bench
from ..experiment.plan import PairKey, Plan
from ..experiment.scheduler import Scheduler
from ..records import Ending, Exclusion, Pair, Run
from ..redaction import Redactor
from ..report import terminal
from ..report.outputs import write_outputs
from ..report.view import view_of
from ..spec.settings import Settings
from ..store.files import to_json
from ..store.usage import usage_rows
from ..worktrees.origin import Origin
from .activation import usage_errors
from .gate_reports import report_gates
from .planner import Planner

# Another plugin can skip an item whose pair has already started.
_SKIPPED = Exclusion("skipped", "its test was skipped after the pair had started")


def client_hook(config: pytest.Config) -> Callable[[Session], object]:
    return lambda session: config.hook.pytest_cbm_run_session(session=session)


class Controller:
    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        origin: Origin,
        planner: Planner,
        scratch: Path,
        scheduler: Scheduler,
    ) -> None:
        self.scheduler = scheduler
        self.jobs = settings.jobs
        self._config = config
        self._planner = planner
        self._prepare = partial(Bench.prepare, settings, origin, scratch, self._say)
        self._bench: Bench | None = None
        self._summary: Summary | None = None
        self._cut_short: str | None = None
        self._skipped: set[PairKey] = set()
        self._announced: set[str] = set()
        self._hook_failures: dict[str, str] = {}

    @property
    def bench(self) -> Bench:
        assert self._bench
        return self._bench

    def _say(self, text: str) -> None:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            reporter.write_line(terminal.printable(text))

    def prepare(self, plan: Plan) -> None:
        if plan.problems:
            raise InputError.listing(plan.problems)
        self._bench = self.scheduler.open(partial(self._prepare, plan, client_hook(self._config)))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not self._config.pluginmanager.has_plugin("dsession"):
            with usage_errors():
                self.prepare(self._planner.plan)
        at_once = False
        try:
            return (yield)
        except BaseException as error:
            asked_to_stop = session.shouldfail or session.shouldstop or type(error).__name__ == "Interrupted"
            at_once = not asked_to_stop
            interrupted = isinstance(error, KeyboardInterrupt) and at_once
            self._cut_short = "it was interrupted" if interrupted else "pytest stopped early"
            raise
        finally:
            if self._bench:
                self._conclude(session, at_once)

    def _conclude(self, session: pytest.Session, at_once: bool) -> None:
        try:
            self.scheduler.stop(at_once=at_once)
        finally:
            # After a second Ctrl-C, the pairs that were left to finish must end too.
            self.scheduler.stop(at_once=True)
            run = self._summarise()
            self._announce(run.pairs)
            assert self._summary
            report_gates(session, self._summary)

    def _summarise(self) -> Run:
        directory, manifest = self.bench.directory, self.bench.manifest
        planned = {(pair.question_id, pair.replicate) for pair in manifest.pairs}
        skipped = tuple(sorted(self._skipped & planned))
        for key in skipped:
            for pair in directory.attempts(manifest, *key):
                directory.write_pair(replace(pair, excluded=_SKIPPED))
        directory.write_ending(Ending(self._cut_short, skipped))
        run = directory.read()
        self._summary = summarise(run)
        write_outputs(directory, run, self._summary)
        return run

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (carried := getattr(report, "cbm_pair", None)):
            return
        question_id, replicate, skipped = json.loads(carried)
        if skipped:
            self._skipped.add((question_id, replicate))
        elif self._config.hook.pytest_cbm_record_usage.get_hookimpls():
            attempts = self.bench.directory.attempts(self.bench.manifest, question_id, replicate)
            self._announce(pair for pair in attempts if pair.finished)

    def _announce(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            if pair.run_id not in self._announced:
                self._announced.add(pair.run_id)
                for row in usage_rows(pair, self.bench.manifest.repository.sha):
                    self._call("pytest_cbm_record_usage", row=row, pair=pair)

    def _call(self, hook: str, **arguments: object) -> None:
        """A faulty listener fails the run, but only at its end: it must not cost the pairs in flight."""
        try:
            getattr(self._config.hook, hook)(**arguments)
        except Exception as error:
            self._hook_failures.setdefault(hook, Redactor().text(f"{hook} raised {describe(error)}"))

    # After xdist has waited for its workers.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._summary:
            return
        if self._cut_short and self._config.pluginmanager.has_plugin("dsession"):
            self._announce(self._summarise().pairs)
        summary = json.loads(to_json(self._summary))
        self._call("pytest_cbm_run_finished", directory=self.bench.directory.path, summary=summary)
        # pytest.exit(returncode=0) would otherwise hide failed gates.
        if session.exitstatus == pytest.ExitCode.OK and (session.testsfailed or self._hook_failures):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._summary:
            return
        path = self.bench.directory.path
        shown = min(str(path), os.path.relpath(path, self._config.invocation_params.dir), key=len)
        terminalreporter.section("CBM savings")
        for line in terminal.render(view_of(self._summary), shown):
            terminalreporter.line(line)
        for failure in self._hook_failures.values():
            terminalreporter.line(f"ERROR: {failure}", red=True)
