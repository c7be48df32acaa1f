"""What every report is made of: words and tables, in no format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..analysis.gates import Gate
from ..analysis.intervals import Interval
from ..spec.gates import GATES

MEASURE_NAMES = {
    "tokens": "tokens",
    "tool_calls": "tool calls",
    "cost": "cost as billed",
    "uncached_cost": "cost without cache",
}


@dataclass(frozen=True)
class Table:
    """The first column is a label and the others are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Listing:
    """Lines or rows that grow with the run, which the terminal shortens."""

    whole: Sequence[str] | Table


@dataclass(frozen=True)
class Checklist:
    """Each line, with whether it is ticked."""

    lines: Sequence[tuple[bool, str]]


@dataclass(frozen=True)
class Command:
    """For a shell, so it is neither wrapped nor escaped."""

    text: str


Flat = str | Table | Checklist | Command
Part = Flat | Listing


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class View:
    """The terminal leaves the `appendix` out."""

    title: str
    lead: Sequence[str]
    sections: Sequence[Section]
    appendix: Sequence[Section] = ()


def section(title: str, parts: Iterable[Part]) -> list[Section]:
    """None, if there is nothing to say."""
    return [Section(title, listed)] if (listed := list(parts)) else []


def flattened(section: Section, most: int | None = None) -> Iterator[Flat]:
    for part in section.parts:
        if not isinstance(part, Listing):
            yield part
            continue
        whole = part.whole
        yield from [Table(whole.header, whole.rows[:most])] if isinstance(whole, Table) else whole[:most]
        if most and (rest := len(whole.rows if isinstance(whole, Table) else whole) - most) > 0:
            yield f"And {rest:,} more, which --format=json has."


def figure(value: float | None, form: str = ",.0f", unit: str = "") -> str:
    if value is None:
        return "N/A"
    # A bound can lie orders of magnitude away.
    return f"{value:{'.1e' if unit in ('%', 'x') and abs(value) >= 1e5 else form}}{unit}"


def percent(value: float | None) -> str:
    return figure(value, ",.1f", "%")


def times(value: float | None) -> str:
    return figure(value, ".2f" if not value or value >= 0.01 else ".1e", "x")


def score(value: float | None) -> str:
    return figure(value, ".2f")


def signed(value: float | None) -> str:
    return figure(value, "+z.2f")


def dollars(value: float | None) -> str:
    return "N/A" if value is None else f"${value:,.{2 if value >= 10 else 4}f}"


def amount(measure: str, value: float | None) -> str:
    return dollars(value) if measure.endswith("cost") else figure(value)


def span(interval: Interval | None, form: Callable[[float], str]) -> str:
    return " to ".join(map(form, interval)) if interval else "N/A"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def notices(probe: bool, stand_in: bool) -> list[str]:
    probe_notice = "PROBE: a fixed strategy answered, not a model. This shows no model's savings."
    stand_in_notice = "STAND-IN: the built-in graph server ran, not CBM. This says nothing about CBM."
    return [probe_notice] * probe + [stand_in_notice] * stand_in


def gate_text(gate: Gate) -> str:
    def shown(value: float | None) -> str:
        # Enough digits that a value never looks equal to a threshold that it missed.
        texts = (figure(value, f".{digits}g") for digits in range(4, 18))
        return next(
            text for text in texts if value in (None, gate.threshold) or float(text) != gate.threshold
        )

    measure = GATES[gate.name].measure or ""
    basis = f" ({MEASURE_NAMES[measure]})" if measure.endswith("cost") else ""
    clauses = [f"{gate.name} = {gate.threshold:.15g}{basis}: measured {shown(gate.estimate)}"]
    if gate.on_bound:
        clauses[0] += f", held to its unfavourable bound of {shown(gate.value)}"
    clauses += filter(None, [gate.reason])
    if gate.spans_threshold:
        clauses.append(f"the 95% interval, {span(gate.interval, shown)}, spans the threshold")
    return "; ".join(clauses)


def gates_section(gates: Iterable[Gate]) -> Section:
    lines = [f"{'PASSED' if gate.passed else 'FAILED'} {gate_text(gate)}" for gate in gates]
    return Section("Gates", lines or ["None set."])
