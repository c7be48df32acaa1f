"""Which question of a later run is which of an earlier one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..errors import some
from ..records import Pair, Plan, Question
from .controls import ChangedControl

_TargetKey = frozenset[tuple[str, object]]


@dataclass(frozen=True)
class Matching:
    """`ids` has the earlier run's id for each that changed, and `later` is the later plan under those ids."""

    ids: dict[str, str]
    later: Plan
    # Why an id that both runs have is not one question.
    different: dict[str, str]
    # Of the questions that have one target and two texts.
    rewordings: list[ChangedControl]

    def renamed(self, pairs: Iterable[Pair]) -> list[Pair]:
        return [replace(pair, question_id=self.ids.get(pair.question_id, pair.question_id)) for pair in pairs]


def match_questions(earlier: Plan, later: Plan) -> Matching:
    """Questions whose answers were derived match by their target, and all others by id and text."""
    targets_before, targets_after = _targets(earlier), _targets(later)
    ids = _new_ids(targets_before, targets_after, {question.id for question in later.questions})
    if ids:
        later = replace(
            later,
            questions=tuple(replace(q, id=ids.get(q.id, q.id)) for q in later.questions),
            derived=tuple(ids.get(name, name) for name in later.derived),
        )
        targets_after = _targets(later)
    before, after = ({question.id: question for question in plan.questions} for plan in (earlier, later))
    different, reworded = {}, []
    for name in sorted(before.keys() & after.keys()):
        both_derived = name in targets_before and name in targets_after
        if both_derived and targets_before[name] != targets_after[name]:
            different[name] = "its target differs"
        elif _texts_differ(before[name], after[name]):
            if both_derived:
                reworded.append(name)
            else:
                different[name] = "its text differs"
    first, second = ({name: side[name].question for name in reworded} for side in (before, after))
    rewordings = [ChangedControl(f"wording of {some(reworded)}", first, second)] if reworded else []
    return Matching(ids, later, different, rewordings)


def _targets(plan: Plan) -> dict[str, _TargetKey]:
    derived = set(plan.derived)
    return {q.id: frozenset(q.target.items()) for q in plan.questions if q.target and q.id in derived}


def _new_ids(
    before: dict[str, _TargetKey], after: dict[str, _TargetKey], later_ids: set[str]
) -> dict[str, str]:
    unmatched: dict[_TargetKey, list[str]] = {}
    for name, target in before.items():
        if after.get(name) != target:
            unmatched.setdefault(target, []).append(name)
    ids = {}
    for name, target in after.items():
        if before.get(name) != target and unmatched.get(target):
            ids[name] = unmatched[target].pop(0)
    # Another question may have taken over an id that is now given back.
    displaced = (later_ids & set(ids.values())) - ids.keys()
    return ids | {name: f"{name} (in B)" for name in displaced}


def _texts_differ(one: Question, other: Question) -> bool:
    """A usage CSV has no texts."""
    return bool(one.question and other.question) and one.question.split() != other.question.split()
