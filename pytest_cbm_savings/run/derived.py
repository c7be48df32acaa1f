"""The questions as they stand at the measured commit: which can be asked, and their derived answers."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from ..source import Source
from ..spec.grammars import grammar
from ..spec.questions import Declared
from ..truth.derivation import Lapsed, derive, needs_deriving
from ..truth.languages import language_of
from .collected import Collected


def derive_answers(declared: Sequence[Declared], source: Source) -> tuple[list[Declared], dict[str, str]]:
    """The questions that can be asked, and by id why the others have lapsed."""
    # Grading parses the files that an answer names, and by then a missing grammar would have cost a session.
    for language in filter(None, {language_of(f"file{suffix}") for suffix in source.suffixes}):
        grammar(*language.grammar)
    kept, lapsed = [], {}
    for entry, result in zip(declared, derive([entry.question for entry in declared], source), strict=True):
        if not isinstance(result, Lapsed):
            kept.append(replace(entry, question=result))
        elif entry.question.answer and not entry.question.generated:
            # Its own reference answer is ground truth for a judge or a hook.
            kept.append(entry)
        else:
            lapsed[entry.question.id] = result.reason
    return kept, lapsed


def for_commit(collected: Collected, sha: str) -> Collected:
    """Without the questions that are to be asked at another commit."""
    others = {
        question.id: f"it is to be asked at {question.sha[:7]}"
        for question in collected.questions
        if question.sha and question.sha != sha
    }
    if len(others) == len(collected.declared):
        raise InputError(
            f"There are no questions to measure at {sha[:7]}: each has another `sha`. "
            f"Pass --cbm-sha={collected.questions[0].sha}."
        )
    return replace(
        collected,
        declared=tuple(entry for entry in collected.declared if entry.question.id not in others),
        trials=tuple(key for key in collected.trials if key[0] not in others),
        not_applicable=collected.not_applicable | others,
    )


def with_derived_answers(collected: Collected, source: Source) -> Collected:
    declared, lapsed = derive_answers(collected.declared, source)
    if not declared:
        reasons = [f"  {name}: {reason}" for name, reason in lapsed.items()]
        raise InputError.listing(["Every question has lapsed. Run `cbm-savings init --refresh`.", *reasons])
    open_ended = {question.id for question in collected.questions if needs_deriving(question)}
    return replace(
        collected,
        declared=tuple(declared),
        trials=tuple(key for key in collected.trials if key[0] not in lapsed),
        derived=tuple(e.question.id for e in declared if e.question.id in open_ended and e.question.expect),
        lapsed=lapsed,
    )
