"""What to do after a run that did not end well, so that nothing is paid for twice."""

import shlex
from collections.abc import Iterator, Sequence

from ..analysis.summary import Summary
from ..records import Stop
from .parts import Command, Part


def _first(stop: Stop | None) -> str:
    if not (stop and stop.setting):
        return "Once the cause is mended"
    change = f"With {stop.setting} {'raised' if stop.remedy == 'raise' else 'left out'}"
    if stop.setting == "stop-early":
        return f"If the grades are wrong, `cbm-savings grade` can mend them. {change}"
    return change


def what_next(summary: Summary, stop: Stop | None, resume: Sequence[str], directory: str) -> Iterator[Part]:
    """`resume` is the command that goes on with the run."""
    run, results = shlex.quote(directory), summary.conditions.values()
    unjudged = summary.judge and any(r.quality.graph.ungraded or r.quality.baseline.ungraded for r in results)
    if (stop and not summary.settled) or unjudged or any(result.unmeasured for result in results):
        yield f"{_first(stop)}, this runs only what is missing:"
        yield Command(shlex.join(resume))
    elif summary.performance and summary.performance.failure:
        return
    elif not summary.incomplete and not all(gate.passed for gate in summary.gates):
        yield "Every pair was measured, so another run would pay for all again. These need no agent:"
        yield Command(f"cbm-savings report {run} --gate=NAME=VALUE")
        yield Command(f"cbm-savings grade {run} --questions=CORRECTED_FILE")
