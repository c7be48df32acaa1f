"""Prepares the run before the first test, and concludes it after the last."""

import json
import os
import time
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from ..analysis.summary import Summary, summarise
from ..errors import InputError, describe
from ..run.active import Bench, Client
from ..run.totals import Progress
from ..run.collected import Plan
from ..run.scheduler import Scheduler
from ..records import Ending, Pair, PairKey, Run
from ..redaction import Redactor
from ..report import markdown, terminal
from ..report.advice import what_next
from ..report.outputs import write_outputs
from ..report.parts import section
from ..report.progress import opening_lines, progress_line
from ..report.view import view_of
from ..spec.settings import Settings
from ..store.files import to_json
from ..store.gradings import Gradings
from ..store.usage import usage_rows
from .configuration import usage_errors
from .gate_reports import report_gates
from .loading import long_lived
from .planner import Planner

# Seconds before the first line of progress, and between later ones.
_FIRST_PROGRESS, _BETWEEN_PROGRESS = 2, 15
Prepare = Callable[[Plan, Client, AsyncExitStack], Coroutine[Any, Any, Bench]]


def client_hook(config: pytest.Config) -> Client:
    return lambda session: config.hook.pytest_cbm_run_session(session=session)


class Controller:
    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        planner: Planner,
        scheduler: Scheduler,
        prepare: Prepare,
    ) -> None:
        self.scheduler = scheduler
        self.jobs = settings.jobs
        self._config = config
        self._planner = planner
        self._prepare = prepare
        self._started = self._shown_at = 0.0
        self._shown: Progress | None = None
        self._bench: Bench | None = None
        self._summary: Summary | None = None
        self._cut_short: str | None = None
        self._skipped: set[PairKey] = set()
        self._announced: set[str] = set()
        self._failures: dict[str, str] = {}

    @property
    def bench(self) -> Bench:
        assert self._bench
        return self._bench

    def _say(self, text: str) -> None:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            # After pytest's dots, which end no line.
            reporter.ensure_newline()
            reporter.write("\n" * bool(self._config.get_terminal_writer().width_of_current_line))
            reporter.write(terminal.printable(text) + "\n", flush=True)

    def prepare(self, plan: Plan) -> None:
        if plan.problems:
            raise InputError.listing(plan.problems)
        with long_lived():
            bench = self.scheduler.open(partial(self._prepare, plan, client_hook(self._config)))
        for line in opening_lines(bench.manifest):
            self._say(bench.redactor.text(line))
        # Before any agent session, so that neither slows the other.
        if bench.measurement:
            self.scheduler.run(bench.measurement.run(bench.clerk.directory.path, self._say))
        self._bench = bench
        self._started = time.monotonic()
        self._shown_at = self._started + _FIRST_PROGRESS - _BETWEEN_PROGRESS

    def show_progress(self) -> None:
        if not self._bench or (now := time.monotonic()) < self._shown_at + _BETWEEN_PROGRESS:
            return
        progress = self._bench.clerk.meter.progress
        under_way = 0 < progress.done < progress.planned - progress.earlier or (
            not progress.done and progress.tokens
        )
        if under_way and progress != self._shown:
            self._shown, self._shown_at = progress, now
            capture = self._config.pluginmanager.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                self._say(progress_line(**vars(progress), seconds=now - self._started))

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
            report_gates(session, self._summary, self.bench.clerk.stopped)

    def _summarise(self) -> Run:
        clerk, manifest = self.bench.clerk, self.bench.manifest
        directory = clerk.directory
        planned = {pair.key for pair in manifest.pairs}
        ending = Ending(self._cut_short or clerk.stopped)
        with self._writing():
            directory.release_reserve()
            ending = replace(ending, skipped=tuple(filter(clerk.skip, sorted(self._skipped & planned))))
            directory.write_ending(ending)
        run = replace(Gradings(directory).read(), ending=ending)
        self._summary = summarise(run)
        with self._writing():
            write_outputs(directory, run, self._summary)
        return run

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """The summary is shown even if it cannot be stored."""
        try:
            yield
        except OSError as error:
            self._failures.setdefault("writing", f"The results could not all be written: {error}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (carried := getattr(report, "cbm_pair", None)):
            return
        self.show_progress()
        question_id, replicate, skipped = json.loads(carried)
        if skipped:
            self._skipped.add((question_id, replicate))
        elif self._config.hook.pytest_cbm_record_usage.get_hookimpls():
            attempts = self.bench.clerk.directory.attempts(self.bench.manifest, question_id, replicate)
            # The others wait for the end, since a later attempt may take a session over.
            self._announce(pair for pair in attempts if not pair.excluded)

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
            self._failures.setdefault(hook, Redactor().text(f"{hook} raised {describe(error)}"))

    # After xdist has waited for its workers.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._summary:
            return
        if self._cut_short and self._config.pluginmanager.has_plugin("dsession"):
            self._announce(self._summarise().pairs)
        if page := os.environ.get("GITHUB_STEP_SUMMARY"):
            with self._writing(), open(page, "a", encoding="utf-8", errors="replace") as file:
                file.write("\n" + markdown.render(view_of(self._summary)))
        if self._config.hook.pytest_cbm_run_finished.get_hookimpls():
            summary = json.loads(to_json(self._summary))
            self._call("pytest_cbm_run_finished", directory=self.bench.clerk.directory.path, summary=summary)
        # pytest.exit(returncode=0) would otherwise hide failed gates.
        if session.exitstatus == pytest.ExitCode.OK and (session.testsfailed or self._failures):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._summary:
            return
        path = self.bench.clerk.directory.path
        shown = min(str(path), os.path.relpath(path, self._config.invocation_params.dir), key=len)
        terminalreporter.section("CBM savings")
        view = view_of(self._summary)
        command = self.bench.redactor.record(self.bench.manifest.command)
        advice = section("What next", what_next(self._summary, command, shown))
        for line in terminal.render(replace(view, sections=[*view.sections, *advice]), shown):
            terminalreporter.line(line)
        for failure in self._failures.values():
            terminalreporter.line(f"ERROR: {failure}", red=True)
