"""What `cbm-savings compare` shows."""

from collections.abc import Callable, Iterator
from functools import partial

from ..analysis.changes import Change, Changes, IndexChange
from ..analysis.controls import ChangedControl
from ..analysis.intervals import MIN_QUESTIONS
from ..analysis.verdict import size
from .parts import (
    MEASURE_NAMES,
    Listing,
    Section,
    Table,
    View,
    amount,
    figure,
    gates_section,
    notices,
    plural,
    score,
    section,
    signed,
    span,
    times,
)

_LONGEST_VALUE = 80
_HEADER = ("questions", "A", "B", "change", "95% interval")
Form = Callable[[float | None], str]


def changes_view(changes: Changes, a: str, b: str) -> View:
    lead = [_sentence(changes), f"A is {a}, and B is {b}.", *notices(changes.probe, changes.stand_in)]
    if changes.incomplete:
        lead.append(f"INCOMPLETE: {changes.incomplete}. No gate can pass.")
    if changes.left_out:
        total = changes.questions + len(changes.left_out)
        lead.append(f"SUBSET: only {changes.questions:,} of {total:,} questions pair.")
    if any(idle := changes.without_graph_calls):
        lead.append(f"NO GRAPH CALL: {plural(idle[0], 'pair')} in A, and {idle[1]:,} in B.")
    if changes.shared_baselines:
        lead.append(
            f"SHARED BASELINE: in {plural(changes.shared_baselines, 'question')} both runs have the "
            "same baseline sessions. They count as one sample, and in no change of the baseline."
        )
    quality = [_row(name, change, score, signed) for name, change in changes.quality.items()]
    left_out = [f"{question}: {why}." for question, why in changes.left_out.items()]
    controls = [control_in_words(control, "{} in A, {} in B") for control in changes.controls]
    method = "Totals of full_session, with each question at the mean of its replicates."
    sections = [
        Section("Controls that differ", controls or ["None."]),
        Section("Quality", [Table(["mean score", *_HEADER], quality)]),
        Section("Use", [method, Table(["total", *_HEADER], list(_use(changes)))]),
        *section("Index time", _index(changes.index)),
        Section("Questions left out", [Listing(left_out or ["None."])]),
        gates_section(changes.gates),
    ]
    return View("CBM savings, compared", lead, sections)


def _relative(value: float | None) -> str:
    return figure(value, "+z,.1f", "%")


def _row(label: str, change: Change, value: Form, step: Form) -> list[str]:
    figures = (value(change.a), value(change.b), step(change.change), span(change.interval, step))
    return [label, figure(change.questions), *figures]


def _use(changes: Changes) -> Iterator[list[str]]:
    for name, measure in changes.measures.items():
        if measure.graph.questions or not name.endswith("cost"):
            form: Form = partial(figure, form=",.1f") if name == "tool_calls" else partial(amount, name)
            yield _row(f"{MEASURE_NAMES[name]}: graph", measure.graph, form, _relative)
            yield _row("- baseline", measure.baseline, form, _relative)
            yield _row("- baseline / graph", measure.ratio, times, _relative)


def _index(index: IndexChange) -> Iterator[Table | str]:
    rows = [
        [label, figure(change.a, ",.2f"), figure(change.b, ",.2f"), _relative(change.change)]
        for label, change in (("cold", index.cold), ("refresh", index.refresh))
        if change.a is not None or change.b is not None
    ]
    if rows:
        yield Table(["median seconds", "A", "B", "change"], rows)
        yield "These move with the machine and its load, and no gate rests on them."


def control_in_words(control: ChangedControl, form: str) -> str:
    """`form` has a place for each of the two values."""
    a, b = ("none" if value is None else str(value) for value in (control.a, control.b))
    too_long = max(len(a), len(b)) > _LONGEST_VALUE
    return f"{control.name}: " + ("see --format=json" if too_long else form.format(a, b))


def _sentence(changes: Changes) -> str:
    tokens, quality = changes.measures["tokens"].graph, changes.quality["graph"]
    if tokens.change is None:
        return "No result: no question has token counts for both conditions in both runs."
    moved = (
        f"{size(tokens.change)} {'more' if tokens.change > 0 else 'fewer'}" if tokens.change else "as many"
    )
    used = f"the graph condition used {moved} tokens in B over {plural(tokens.questions, 'question')}"
    if tokens.interval:
        used += f" (95% interval of the change: {span(tokens.interval, _relative)})"
    elif tokens.questions < MIN_QUESTIONS:
        used += f", but an interval needs {MIN_QUESTIONS}"
    lead = {1: "B uses more", -1: "B uses less", 0: "The data cannot tell whether token use changed"}
    held = {1: "its quality rose", -1: "its quality fell", 0: "no change in its quality is established"}
    scores = f"{score(quality.a)} to {score(quality.b)}"
    return f"{lead[_direction(tokens)]}: {used}; {held[_direction(quality)]} ({scores})."


def _direction(change: Change) -> int:
    return (change.interval[0] > 0) - (change.interval[1] < 0) if change.interval else 0
