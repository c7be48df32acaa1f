"""Prepares the run before the first test, and concludes it after the last."""

import json
import os
import time
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import pytest

from ..analysis.summary import Summary, summarise
from ..errors import InputError, describe
from ..records import Ending, Manifest, Run, Stop, Trial, TrialKey
from ..redaction import Redactor
from ..report import markdown, terminal
from ..report.advice import what_next
from ..report.brief import brief
from ..report.outputs import write_outputs
from ..report.parts import section
from ..report.progress import opening_lines, progress_line
from ..report.view import view_of
from ..run.active import ActiveRun, RunSessionHook
from ..run.collected import Collected
from ..run.scheduler import Scheduler
from ..run.totals import Progress
from ..settings import Settings
from ..store.files import to_json
from ..store.gradings import Gradings
from ..store.usage import usage_rows
from .configuration import usage_errors
from .gate_reports import report_gates
from .invocation import resuming, run_command_of
from .planner import Planner

# Seconds before the first line of progress, and between later ones.
_FIRST_PROGRESS, _BETWEEN_PROGRESS = 2, 15
Prepare = Callable[[Collected, RunSessionHook], Coroutine[Any, Any, ActiveRun]]


def client_hook(config: pytest.Config) -> RunSessionHook:
    return lambda session: config.hook.pytest_cbm_run_session(session=session)


def is_verbose(config: pytest.Config) -> bool:
    # `cbm-savings run` passes a -q of its own, which the user's -v only cancels.
    return config.get_verbosity() > (-1 if run_command_of(config) else 0)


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
        self._active: ActiveRun | None = None
        self._summary: Summary | None = None
        self._stop: Stop | None = None
        self._skipped: set[TrialKey] = set()
        self._announced: set[str] = set()
        self._failures: dict[str, str] = {}

    @property
    def active(self) -> ActiveRun:
        assert self._active
        return self._active

    def _say(self, text: str) -> None:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            # After pytest's dots, which end no line.
            reporter.ensure_newline()
            if self._config.get_terminal_writer().width_of_current_line:
                reporter.write("\n")
            reporter.write(terminal.printable(text) + "\n", flush=True)

    def prepare(self, collected: Collected) -> None:
        if collected.problems:
            raise InputError.listing(collected.problems)
        active = self.scheduler.open(self._prepare(collected, client_hook(self._config)))
        for line in opening_lines(active.manifest):
            self._say(active.environment.redactor.text(line))
        # Before any agent session, so that neither slows the other.
        if active.measurement:
            self.scheduler.run(active.measurement.run(active.writer.directory.path, self._say))
        self._active = active
        self._started = time.monotonic()
        self._shown_at = self._started + _FIRST_PROGRESS - _BETWEEN_PROGRESS

    def show_progress(self) -> None:
        if not self._active or (now := time.monotonic()) < self._shown_at + _BETWEEN_PROGRESS:
            return
        progress = self._active.policy.totals.progress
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
                self.prepare(self._planner.collected)
        at_once = False
        try:
            return (yield)
        except BaseException as error:
            asked_to_stop = session.shouldfail or session.shouldstop or type(error).__name__ == "Interrupted"
            at_once = not asked_to_stop
            interrupted = isinstance(error, KeyboardInterrupt) and at_once
            self._stop = Stop("it was interrupted" if interrupted else "pytest stopped early")
            raise
        finally:
            if self._active:
                self._conclude(session, at_once)

    def _conclude(self, session: pytest.Session, at_once: bool) -> None:
        try:
            self.scheduler.stop(at_once=at_once)
        finally:
            # After a second Ctrl-C, the pairs that were left to finish must end too.
            self.scheduler.stop(at_once=True)
            run = self._summarise()
            self._announce(run.trials)
            assert self._summary
            report_gates(session, self._summary, self.active.policy.stop)

    @property
    def _why_it_stopped(self) -> Stop | None:
        return self._stop or self.active.policy.stop

    def _summarise(self) -> Run[Manifest]:
        writer = self.active.writer
        directory = writer.directory
        planned = {trial.key for trial in self.active.manifest.trials}
        ending = Ending(self._why_it_stopped)
        with self._writing():
            directory.release_reserve()
            ending = replace(ending, skipped=tuple(filter(writer.skip, sorted(self._skipped & planned))))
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
            attempts = self.active.writer.attempts((question_id, replicate))
            # The others wait for the end, since a later attempt may take a session over.
            self._announce(trial for trial in attempts if not trial.exclusions)

    def _announce(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            if trial.run_id not in self._announced:
                self._announced.add(trial.run_id)
                for row, pair in usage_rows(trial, self.active.manifest):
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
        if self._stop and self._config.pluginmanager.has_plugin("dsession"):
            self._announce(self._summarise().trials)
        if page := os.environ.get("GITHUB_STEP_SUMMARY"):
            with self._writing(), open(page, "a", encoding="utf-8", errors="replace") as file:
                file.write("\n" + markdown.render(view_of(self._summary)))
        if self._config.hook.pytest_cbm_run_finished.get_hookimpls():
            summary = json.loads(to_json(self._summary))
            self._call(
                "pytest_cbm_run_finished", directory=self.active.writer.directory.path, summary=summary
            )
        # pytest.exit(returncode=0) would otherwise hide failed gates.
        if session.exitstatus == pytest.ExitCode.OK and (session.testsfailed or self._failures):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._summary:
            return
        path = self.active.writer.directory.path
        shown = min(str(path), os.path.relpath(path, self._config.invocation_params.dir), key=len)
        terminalreporter.section("CBM savings")
        command = self.active.environment.redactor.record(self.active.manifest.command)
        steps = list(what_next(self._summary, self._why_it_stopped, resuming(command, shown), shown))
        if is_verbose(self._config):
            view = view_of(self._summary)
            ending = [*section("What next", steps), *section("Verdict", [self._summary.verdict.text])]
            lines = terminal.styled(replace(view, sections=[*view.sections, *ending]), shown)
        else:
            lines = brief(self._summary, steps, shown, self._config.get_terminal_writer().fullwidth)
        for line in lines:
            terminalreporter.line(line.text, **({line.style: True} if line.style else {}))
        for failure in self._failures.values():
            terminalreporter.line(f"ERROR: {failure}", red=True)
