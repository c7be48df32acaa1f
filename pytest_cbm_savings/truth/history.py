"""Makes tasks from commits: given a change's description, which files must change?"""

import posixpath
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..records import Question
from ..records.questions import Expect
from ..source import Source
from ..worktrees.log import CommitLog
from .history_commits import Candidate, by_base, can_be_item, candidates, is_source
from .history_evidence import Evidence
from .history_messages import stems_of

COMMITS_READ = 500
# Otherwise a table that everybody adds to would be the answer to many tasks.
MOST_WITH_ONE_ANSWER = 2
_MOST_ALLOWED = 200
_CHANGELOG = re.compile(r"(?:changelog|changes|history|news|release.?notes)(?:\.\w+)?", re.IGNORECASE)
_TEST_AFFIX = re.compile(r"^test_?|_?(?:tests?|spec)$")
_TEXT = """\
A change to this repository is described as follows.

{description}

Which existing source files must be edited to make it? Do not make the change. \
Leave out tests, documentation, examples and configuration."""


@dataclass(frozen=True)
class Tasks:
    """`left_out` counts the commits that gave no task, by reason."""

    questions: list[Question]
    left_out: Counter[str]


def draw_tasks(
    log: CommitLog,
    can_measure: Callable[[str], bool],
    source_at: Callable[[str], Source],
    count: int,
    seed: int,
) -> Tasks:
    """All are asked at one commit: the measurable one that the most patches apply to."""
    left_out: Counter[str] = Counter()
    commits = log.commits(COMMITS_READ)
    found = candidates(log, commits, left_out)
    fitting = by_base(log, commits, found)
    ranked = sorted(fitting, key=lambda sha: -min(count * 2, len(_varied(fitting[sha]))))
    base = next((sha for sha in ranked if fitting[sha] and can_measure(sha)), None)
    if base is None:
        left_out["applies to no earlier commit that has what the `withhold` setting names"] = len(found)
        return Tasks([], +left_out)
    left_out["already in the chosen commit, or does not apply to it"] = len(found) - len(fitting[base])

    source = source_at(base)
    evidence = Evidence(fitting[base], source, log.messages(base))
    subjects = Counter(each.description.partition("\n")[0].lower() for each in found)
    usable = []
    for each in fitting[base]:
        if not source.files.issuperset(each.patches):
            left_out["changes a withheld file"] += 1
        elif evidence.is_repeated(each) or subjects[each.description.partition("\n")[0].lower()] > 1:
            left_out["described in a file or in another commit"] += 1
        elif log.has_any_word(each.commit.parents[0], evidence.absent_names(each)):
            left_out["builds on code that the chosen commit lacks"] += 1
        else:
            usable.append(each)
    random.Random(seed).shuffle(usable)
    varied = _varied(usable)
    left_out[f"the same answer as {MOST_WITH_ONE_ANSWER} other tasks"] = len(usable) - len(varied)
    left_out["more than were asked for"] = len(varied[count:])
    chosen = sorted(varied[:count], key=found.index)
    return Tasks([_question(each, base, source, evidence) for each in chosen], +left_out)


def _varied(found: Sequence[Candidate]) -> list[Candidate]:
    answers: Counter[frozenset[str]] = Counter()
    kept = []
    for each in found:
        answers[answer := frozenset(each.patches)] += 1
        if answers[answer] <= MOST_WITH_ONE_ANSWER:
            kept.append(each)
    return kept


def _question(candidate: Candidate, base: str, source: Source, evidence: Evidence) -> Question:
    expect: Expect = {"items": sorted(candidate.patches)}
    if allowed := _allowed(candidate, source):
        expect["allowed"] = allowed
    return Question(
        _TEXT.format(description=candidate.description),
        id=f"change-{candidate.commit.sha[:10]}",
        dimension="cross-cutting",
        difficulty="look-up" if evidence.is_look_up(candidate) else None,
        expect=expect,
        sha=base,
        from_commit=candidate.commit.sha,
    )


def _allowed(candidate: Candidate, source: Source) -> list[str]:
    """What else the commit changed, and the tests, documents and changelog that it might have."""
    changed = sorted(source.files.intersection(change.path for change in candidate.commit.changes))
    aside = sorted(path for path in source.files if not is_source(path))
    related = [path for path in aside if _CHANGELOG.fullmatch(path)]
    for path in candidate.patches:
        alike = [other for other in aside if _subject_of(other) == _subject_of(path)]
        beside = [other for other in alike if posixpath.dirname(other) == posixpath.dirname(path)]
        related += beside or alike
    others = (path for path in dict.fromkeys(changed + related) if path not in candidate.patches)
    return list(filter(can_be_item, others))[:_MOST_ALLOWED]


def _subject_of(path: str) -> str:
    """It is the same for `cart.py`, `test_cart.py`, `cart.md` and `cart/index.test.ts`."""
    return _TEST_AFFIX.sub("", stems_of(path)[-1].lower())
