"""The section of pairs: their order, how many of them fit, and the groups that they fold into."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from ...records import Plan, Run, Trial
from ...store.directory import RunDirectory
from . import limits
from .mentions import Mentions
from .pairs import Detail, detail_of


class Group(NamedTuple):
    """`troubles` count what a reader would otherwise have to open it to find."""

    title: str
    troubles: list[str]
    markup: Markup


class PairList(NamedTuple):
    notes: list[str]
    groups: list[Group]
    mentions: Mentions


class _Entry(NamedTuple):
    trial: Trial
    anchor: str
    troubles: list[str]
    markup: Markup


def pair_list(
    run: Run[Plan], order: Sequence[str], homes: Mapping[str, RunDirectory], render: Callable[[Detail], str]
) -> PairList:
    """`order` has the ids of all the questions."""
    entries = list(_entries(run, order, homes, render))
    anchors: dict[str, str] = {}
    for entry in entries:
        anchors.setdefault(entry.trial.question_id, entry.anchor)
        anchors.setdefault(f"{entry.trial.question_id} r{entry.trial.replicate}", entry.anchor)
    anchors |= {entry.trial.run_id: entry.anchor for entry in entries}
    notes = [
        "Worst question first. Each line has a pair's grades, and its tokens in full_session.",
        "It opens to the answers, the reasons for their grades, and the tool calls.",
        "In a name, `-r1` is the first replicate, and `-a2` a second attempt after one that did not count.",
        *limits.only_first(len(entries), len(run.trials), "pairs"),
    ]
    starts = range(0, len(entries), limits.PAIRS_IN_GROUP)
    groups = [_group(start, entries[start : start + limits.PAIRS_IN_GROUP]) for start in starts]
    return PairList(notes, groups, Mentions(anchors))


def _entries(
    run: Run[Plan], order: Sequence[str], homes: Mapping[str, RunDirectory], render: Callable[[Detail], str]
) -> Iterator[_Entry]:
    questions = {question.id: question for question in run.plan.questions}
    places = {name: place for place, name in enumerate(order)}
    trials = sorted(
        run.trials,
        key=lambda trial: (
            places.get(trial.question_id, len(places)),
            not trial.counted,
            trial.replicate,
            -trial.attempt,
        ),
    )
    room = limits.MOST_DETAIL_BYTES
    for trial in trials[: limits.MOST_ROWS]:
        detail = detail_of(run, trial, questions.get(trial.question_id), homes[trial.run_id])
        text = render(detail)
        if (room := room - len(text)) < 0:
            return
        yield _Entry(trial, detail.anchor, _troubles(detail), Markup(text))


def _troubles(detail: Detail) -> list[str]:
    flags = [flag for flag in detail.flags if flag != "REUSED"]
    grades = [
        f"{answer.condition} {answer.verdict}"
        for answer in detail.answers
        if answer.counted and answer.verdict != "PASS"
    ]
    return [*grades, *flags]


def _group(start: int, entries: Sequence[_Entry]) -> Group:
    counts = Counter(trouble for entry in entries for trouble in entry.troubles)
    return Group(
        f"Pairs {start + 1:,} to {start + len(entries):,}",
        [f"{count} {trouble}" for trouble, count in sorted(counts.items())],
        Markup().join(entry.markup for entry in entries),
    )
