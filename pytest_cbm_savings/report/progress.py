"""The line that shows how far a run is."""

from datetime import timedelta

from .parts import dollars, figure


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
