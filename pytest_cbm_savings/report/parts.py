"""What every report is made of: words and tables, in no format."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..analysis.gates import Gate
from ..analysis.intervals import Interval
from ..analysis.verdict import change
from ..spec.gates import GATES

MEASURE_NAMES = {
    "tokens": "tokens",
    "tool_calls": "tool calls",
    "cost": "cost as billed",
    "uncached_cost": "cost without cache",
}
# The capitals with which a notice or a gate's line begins.
GRADERS = {"hook": "your hook", "judge": "the judge", "expect": "what is expected", "person": "a person"}
_LABEL = re.compile(r"[A-Z][A-Z' -]{3,}(?=[:.] )|(?:PASS|FAIL)ED(?= )")


@dataclass(frozen=True)
class Table:
    """The first column is a label and the others are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def without_empty_columns(self) -> "Table":
        """Without the columns in which nothing is known."""
        kept = [
            index
            for index in range(len(self.header))
            if not index or any(row[index] not in ("", "N/A", "N/A / N/A") for row in self.rows)
        ]
        return Table([self.header[i] for i in kept], [[row[i] for i in kept] for row in self.rows])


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
    """To be pasted, so it is neither wrapped nor escaped."""

    text: str
    language: str = "sh"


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
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def change_in(measure: str, reduction: float | None) -> str:
    """The graph against the baseline, as in "158% more"."""
    if reduction is None:
        return "N/A"
    of_cost = measure.endswith("cost")
    # A bound can lie orders of magnitude away.
    if reduction <= -1e5:
        return f"{-reduction:.1e}% {'higher' if of_cost else 'more'}"
    return change(reduction, of_cost=of_cost)


def change_span(measure: str, reductions: Interval | None) -> str:
    """As in "10.0% to 30.0% fewer", or "10.0% fewer to 30.0% more"."""
    if not reductions:
        return "N/A"
    low, high = reductions
    if low <= 0 <= high:
        return f"{change_in(measure, high)} to {change_in(measure, low)}"
    near, far = (change_in(measure, bound) for bound in sorted(reductions, key=abs))
    return f"{near.rpartition(' ')[0]} to {far}"


def label_of(text: str) -> str:
    """Empty, unless it is a notice or a gate's line."""
    return found[0] if (found := _LABEL.match(text)) else ""


def notices(probe: bool, stand_in: bool) -> list[str]:
    found = []
    if stand_in:
        found.append("STAND-IN: the built-in server ran, not CBM, so this is only a demonstration.")
    if probe:
        found.append("PROBE: a fixed strategy answered, not a model. This shows no model's savings.")
    return found


def gate_text(gate: Gate) -> str:
    def shown(value: float | None) -> str:
        # Enough digits that a value never looks equal to a threshold that it missed.
        texts = (figure(value, f".{digits}g") for digits in range(4, 18))
        text = next(
            text for text in texts if value in (None, gate.threshold) or float(text) != gate.threshold
        )
        if not value or spec.subject != "savings":
            return text
        direction = change_in(measure, value).rpartition(" ")[2]
        return (
            f"{abs(float(text)):,.17g}% {direction}" if "e+" in text else f"{text.lstrip('-')}% {direction}"
        )

    spec = GATES[gate.name]
    measure = spec.measure or ""
    basis = f" ({MEASURE_NAMES[measure]})" if measure.endswith("cost") else ""
    clauses = [f"{gate.name} = {gate.threshold:.15g}{basis}: measured {shown(gate.estimate)}"]
    if gate.on_bound:
        clauses[0] += f", held to its unfavourable bound of {shown(gate.value)}"
    clauses += filter(None, [gate.reason])
    if gate.spans_threshold and gate.interval:
        low, high = gate.interval
        # Everywhere else too, fewer comes before more.
        bounds = (high, low) if spec.subject == "savings" and low <= 0 else (low, high)
        clauses.append(f"the 95% interval, {span(bounds, shown)}, spans the threshold")
    return "; ".join(clauses)


def gate_line(gate: Gate) -> str:
    return f"{'PASSED' if gate.passed else 'FAILED'} {gate_text(gate)}"


def gates_section(gates: Iterable[Gate]) -> Section:
    return Section("Gates", list(map(gate_line, gates)) or ["None set."])
