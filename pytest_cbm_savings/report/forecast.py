"""What `cbm-savings plan` shows."""

from collections.abc import Iterator

from ..analysis.expected_stop import MAX_DRAWN_QUESTIONS
from ..analysis.looks import MIN_QUESTIONS_PER_LOOK
from ..analysis.pilot import Forecast, Spend
from .parts import (
    MEASURE_NAMES,
    Part,
    Section,
    Table,
    View,
    dollars,
    figure,
    notices,
    percent,
    plural,
    score,
    section,
    span,
)
from .savings import dominance


def forecast_view(found: Forecast) -> View:
    first, pilot = found.designs[0], found.pilot
    lead = [
        f"To know the reduction in {MEASURE_NAMES[found.measure]} within {found.precision:g} points "
        f"either way, ask about {plural(first.questions, 'question')} once each.",
        f"The pilot has {plural(pilot.questions, 'question')} in {plural(pilot.pairs, 'pair')}, and a "
        f"reduction of {percent(pilot.reduction_pct)} "
        f"(95% interval {span(pilot.reduction_interval, percent)}).",
        *filter(None, [dominance(pilot, found.measure)]),
        *notices(found.probe, found.stand_in),
    ]
    if found.incomplete:
        lead.append(f"INCOMPLETE: {found.incomplete}.")
    sections = [
        Section("Designs", list(_designs(found))),
        Section("Saved by --cbm-until-settled", list(_until_settled(found))),
        *section("Quality", _quality(found)),
    ]
    return View("CBM savings, planned", lead, sections)


def _spent(spend: Spend) -> list[str]:
    return [figure(spend.tokens), dollars(spend.cost_usd), figure(spend.hours, ",.1f")]


def _designs(found: Forecast) -> Iterator[Part]:
    rows = []
    for design in found.designs:
        size = (figure(design.questions), span(design.questions_range, figure), figure(design.pairs))
        rows.append([str(design.replicates), *size, *_spent(design.agent)])
        if design.judge:
            rows.append(["- the judge", "", "", "", *_spent(design.judge)])
    yield Table(["replicates", "questions", "likely range", "pairs", "tokens", "cost", "hours"], rows)
    yield "The range allows for the pilot's own noise. Hours are of sessions, so --cbm-jobs divides them."
    if found.pilot.pairs == found.pilot.questions:
        yield "To see what replicates would add, run a pilot with --cbm-replicates=2."


def _until_settled(found: Forecast) -> Iterator[Part]:
    if not found.until_settled:
        yield (
            f"There is no estimate. It is made for plans of {2 * MIN_QUESTIONS_PER_LOOK} to "
            f"{MAX_DRAWN_QUESTIONS:,} questions, and a smaller plan always runs whole."
        )
        return
    rows = [
        [
            figure(saving.questions),
            f"{saving.settling_pct:.0f}%",
            figure(round(saving.questions_asked)),
            f"{saving.saved_pct:.0f}%",
            *_spent(saving.agent),
        ]
        for saving in found.until_settled
    ]
    yield Table(["questions", "runs that stop early", "asked", "saved", "tokens", "cost", "hours"], rows)
    yield (
        "These are means over runs drawn from the pilot's pairs, under its gates, so they are as uncertain "
        "as the pilot. A run that stops early knows the direction and the gates, but has a wider interval."
    )


def _quality(found: Forecast) -> Iterator[Part]:
    if found.bar is not None and found.graph_quality is not None:
        needed = found.questions_for_bar
        reach = f"about {plural(needed, 'question')}" if needed else "no number of questions"
        yield (
            f"At the pilot's mean score of {score(found.graph_quality)}, {reach} would lift the lower "
            f"bound to min-graph-quality = {found.bar:g}."
        )
