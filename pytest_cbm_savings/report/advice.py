"""What to do after a run that did not end well, so that nothing is paid for twice."""

import re
import shlex
from collections.abc import Iterator, Sequence

from ..analysis.summary import Summary
from .parts import Command, Part


def _first(cause: str) -> str:
    if cap := re.search(r"max-run-\w+", cause):
        return f"With {cap[0]} {'raised' if 'reached' in cause else 'left out'}"
    if "no remaining result" in cause:
        return "If the grades are wrong, `cbm-savings grade` can mend them. With stop-early left out"
    return "Once the cause is mended"


def what_next(summary: Summary, command: Sequence[str], directory: str) -> Iterator[Part]:
    run = shlex.quote(directory)
    unjudged = summary.judge and (summary.quality.graph.ungraded or summary.quality.baseline.ungraded)
    if summary.unmeasured or unjudged or "cut short" in (summary.incomplete or ""):
        yield f"{_first(summary.incomplete or '')}, this runs only what is missing:"
        yield Command(f"{shlex.join(command)} --cbm-resume={run}")
    elif summary.performance and summary.performance.failure:
        return
    elif not summary.incomplete and not all(gate.passed for gate in summary.gates):
        yield "Every pair was measured, so another run would pay for all again. These need no agent:"
        yield Command(f"cbm-savings report {run} --gate=NAME=VALUE")
        yield Command(f"cbm-savings grade {run} --questions=CORRECTED_FILE")
