"""Reports each gate as a test. An exit status alone would leave "4 passed" and a green JUnit file."""

from typing import Literal

import pytest

from ..analysis.summary import Summary
from ..records import Stop
from ..report.parts import gate_text, notices

_GROUP = "cbm-gates"


def report_gates(session: pytest.Session, summary: Summary, stop: Stop | None) -> None:
    results = {gate.name: None if gate.passed else gate_text(gate) for gate in summary.gates}
    if summary.scope.shard:
        results.clear()
    # With no gates, xfail marks and skips could still leave a run green that did not measure.
    unmeasured = sum(result.unmeasured for result in summary.conditions.values())
    if not session.testsfailed and not any(results.values()) and (unmeasured or not summary.pairs):
        cause = f"{unmeasured} did not end well" if unmeasured else "none counts"
        results["measured"] = (
            f"Of {summary.scope.planned_pairs * len(summary.conditions)} planned pairs, {cause}."
        )
    if stop and not any(results.values()):
        results["measured"] = f"The run was stopped, because {stop.reason}."
    if summary.performance and summary.performance.failure:
        results["latency-and-stability"] = summary.performance.failure
    session.testscollected += len(results)
    properties = [("cbm-notice", text) for text in notices(summary.scope.probe, summary.scope.stand_in)]
    properties += [("cbm-subset", summary.scope.subset)] if summary.scope.subset else []
    for name, failure in results.items():
        _report(session.config, name, failure, properties)


def _report(config: pytest.Config, name: str, failure: str | None, properties: list[tuple[str, str]]) -> None:
    nodeid, location = f"{_GROUP}::{name}", (_GROUP, None, name)
    config.hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
    phases: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
    for when in phases:
        failed = failure if when == "call" else None
        outcome: Literal["passed", "failed"] = "failed" if failed else "passed"
        report = pytest.TestReport(nodeid, location, {}, outcome, failed, when, user_properties=properties)
        config.hook.pytest_runtest_logreport(report=report)
    config.hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)
