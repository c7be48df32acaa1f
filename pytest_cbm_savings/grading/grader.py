"""Grades one answer by its question's `expect`. It is told nothing of the condition or the usage."""

import re

from ..errors import some
from ..records import SCORES, VERDICTS, Grade, Question
from ..source import Source, says
from .citations import Citer
from .padding import padding

# Chinese, Japanese and Korean put no space around a name, so their letters must end it.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


class Grader:
    def __init__(self, source: Source, project: str) -> None:
        self._source = source
        self._citer = Citer(source, project)
        parts = (part for path in source.files for part in re.split(r"(?<=/)", path))
        self._unspaced_names = set(filter(_UNSPACED.search, parts))

    def grade(self, question: Question, answer: str) -> Grade:
        expect = question.expect or {}
        mentions, cites = expect.get("mentions", []), expect.get("cites", [])
        answer = answer.replace("\\_", "_")  # Markdown's escape
        answer = _spaced(answer, [*self._unspaced_names, *mentions, *expect.get("forbids", ())])
        if claims := [claim for claim in expect.get("forbids", ()) if says(answer, claim)]:
            return Grade("FAIL", f"forbidden: {some(claims)}")
        if not mentions and not cites:
            return Grade("ungraded", "the question expects no mentions and no cites")

        citations = self._citer.read(answer, question.question, cites)
        found = [(phrase, says(answer, phrase)) for phrase in mentions]
        found += [(path, path in citations.files) for path in cites]
        faults = []
        if missing := [item for item, present in found if not present]:
            faults.append(f"missing: {some(missing)}")
        if citations.false:
            faults.append(f"cites what does not exist: {some(citations.false)}")
        if excess := padding(answer, question, citations.files, self._source):
            faults.append(excess)
        # Repeating the question shows no knowledge, so what it contains earns nothing by itself.
        earned = [present for item, present in found if not says(question.question, item)]
        if not faults and not earned and not citations.files:
            return Grade(
                "ungraded", "the question itself has all that is expected, and the answer cites no file"
            )
        if not faults:
            return Grade("PASS", f"has all {len(found)} expected")
        earned = earned or [present for _, present in found]
        return Grade("PARTIAL" if 3 * sum(earned) >= len(earned) else "FAIL", "; ".join(faults))


def _spaced(answer: str, phrases: list[str]) -> str:
    """The answer with spaces for those letters, except where they are part of one of the phrases."""
    kept = sorted((p for p in phrases if _UNSPACED.search(p) and p in answer), key=len, reverse=True)
    pattern = "|".join([*map(re.escape, kept), f"({_UNSPACED.pattern})"])
    return re.sub(pattern, lambda match: " " if match[1] else match[0], answer)


def as_grade(result: object) -> Grade:
    """What `pytest_cbm_grade` may return: a `Grade`, a verdict or a score."""
    if isinstance(result, Grade):
        return result
    for verdict in VERDICTS:
        if result == verdict or (verdict in SCORES and result == SCORES[verdict]):
            return Grade(verdict, "from pytest_cbm_grade")
    raise ValueError(f"expected a Grade, a verdict, 1, 0.5, 0 or None, not {result!r}")
