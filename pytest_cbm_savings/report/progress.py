"""What a run says as it begins, and as it goes on."""

from collections.abc import Iterator
from datetime import timedelta

from ..analysis.scope import expecting_left_out
from ..errors import some
from ..records import Manifest
from .parts import dollars, figure


def opening_lines(manifest: Manifest) -> Iterator[str]:
    """What the user should know before anything is spent."""
    if manifest.agent.credential:
        yield f"CBM savings: {manifest.agent.spec} is paid for by {manifest.agent.credential}."
    if manifest.judge and manifest.judge.agent.credential:
        yield f"CBM savings: the judge is paid for by {manifest.judge.agent.credential}."
    if manifest.settings.profile == "installed":
        yield from (f"CBM savings: {caveat}" for caveat in manifest.agent.caveats)
    for condition in manifest.conditions:
        if condition.server and (questions := expecting_left_out(manifest, condition)):
            whose = f"the graph of {condition.name}" if len(manifest.conditions) > 1 else "its graph"
            yield (
                f"CBM savings: CBM left {some(condition.server.coverage.left_out)} out of {whose}, "
                f"and these questions expect a file there: {some(questions)}."
            )


def progress_line(
    done: int, earlier: int, planned: int, tokens: int | None, cost: float | None, seconds: float
) -> str:
    """`seconds` is the time that the `done` pairs took. The `earlier` ones were there before."""
    rest = planned - earlier - done
    left = (
        f"about {timedelta(seconds=round(seconds * rest / done))} left" if done else "time left not known yet"
    )
    spent = f"{figure(tokens)} tokens, cost {dollars(cost)}"
    return f"CBM savings: {earlier + done:,} of {planned:,} pairs, {spent}, {left}"
