"""The two kinds of plot, ready to draw. A `style` is a class of the style sheet, and decides the shape."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .axes import Axis

# A curve keeps the lowest and the highest point of each of this many stretches.
_STRETCHES = 200
# Each entry of a legend: a style, and what it stands for.
Legend = Sequence[tuple[str, str]]
SIDES: Legend = (("baseline", "baseline"), ("graph", "graph"))


class Dot(NamedTuple):
    style: str
    x: float
    y: float = 50


class Stroke(NamedTuple):
    """A level line or a bar."""

    style: str
    start: float
    end: float
    y: float = 50


class Curve(NamedTuple):
    style: str
    path: str


class Row(NamedTuple):
    """`text` has the figures that the marks stand for, and `cells` any further columns. N/A has no mark."""

    label: str
    text: str
    dots: Sequence[Dot] = ()
    strokes: Sequence[Stroke] = ()
    cells: Sequence[str] = ()
    remark: str = ""


class RowChart(NamedTuple):
    """Labelled rows along one axis. `zero` is the place of the line for no change.

    `columns` head the rows' figures. In a chart `of_questions`, each label links to its pair.
    """

    title: str
    notes: Sequence[str]
    legend: Legend
    x: Axis
    rows: Sequence[Row]
    zero: float | None = None
    columns: Sequence[str] = ()
    of_questions: bool = False


class PlaneChart(NamedTuple):
    title: str
    notes: Sequence[str]
    legend: Legend
    x: Axis
    y: Axis
    dots: Sequence[Dot]
    curves: Sequence[Curve] = ()


# A sentence takes the place of a plot that has no data.
Chart = RowChart | PlaneChart | str


def dot(style: str, x: Axis, y: Axis, point: tuple[float, float]) -> Dot:
    return Dot(style, x.at(point[0]), round(100 - y.at(point[1]), 2))


def curve(style: str, x: Axis, y: Axis, points: Iterable[tuple[float, float]]) -> Curve:
    places = [dot(style, x, y, point) for point in _thinned(list(points))]
    # The first place comes twice, so that a single point still leaves a mark.
    return Curve(style, "M" + " ".join(f"{place.x:g} {place.y:g}" for place in places[:1] + places))


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if len(points) <= 2 * _STRETCHES:
        return points
    size = -(-len(points) // _STRETCHES)
    stretches = (points[start : start + size] for start in range(0, len(points), size))
    extremes = {pick(stretch, key=lambda point: point[1]) for stretch in stretches for pick in (min, max)}
    return sorted(extremes | {points[0], points[-1]})
