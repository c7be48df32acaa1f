"""Scales. A place on an axis is a percentage of its length, so a plot fits any screen."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_MOST_STEPS = 5
# Values that lie further apart than this would crowd one end of a linear axis.
_WIDE = 20
_ROUND = (1, 2, 5)


class Axis(NamedTuple):
    """It runs from its first tick to its last."""

    title: str
    ticks: list[float]
    unit: str = ""
    log: bool = False

    def at(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        share = math.log(value / low) / math.log(high / low) if self.log else (value - low) / (high - low)
        return round(100 * share, 2)

    @property
    def labels(self) -> list[tuple[float, str]]:
        return [(self.at(tick), _short(tick) + self.unit) for tick in self.ticks]


def _short(value: float) -> str:
    size, suffix = next(
        ((size, suffix) for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(value) >= size),
        (1, ""),
    )
    return f"{value / size:g}{suffix}"


def linear(title: str, values: Iterable[float], unit: str = "", *, whole: bool = False) -> Axis:
    """It always includes 0. With `whole`, no tick falls between two integers."""
    listed = [0, *values]
    low, high = min(listed), max(listed)
    if low == high:
        high += 1
    least = max((high - low) / _MOST_STEPS, 1 if whole else 0)
    power = 10 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (*_ROUND, 10) if factor * power >= least)
    return Axis(title, [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)], unit)


def fitting(title: str, values: Iterable[float]) -> Axis:
    """Logarithmic where the values lie far apart, unless one is 0, which has no place on such a scale."""
    listed = list(values)
    low, high = min(listed, default=0), max(listed, default=0)
    if low <= 0 or high < _WIDE * low:
        return linear(title, listed)
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    stride = math.ceil((last - first) / _MOST_STEPS)
    factors = (1, 3) if last - first <= 3 else (1,)
    ticks = [factor * 10.0**power for power in range(first, last + stride, stride) for factor in factors]
    start, end = sum(tick <= low for tick in ticks[1:]), sum(tick < high for tick in ticks)
    return Axis(f"{title}, on a log scale", ticks[start : end + 1], log=True)
