"""The judge's rubric: from its marks in three passes to a grade and its flags."""

from statistics import median

from ..errors import some
from ..records import Grade, Judgement, JudgePass, Marks, Side

PASSES = 3
CAP = 0.5
MAX_SPREAD = 0.4
# The highest score that is no PASS, at the two places that reports show.
BELOW_PASS = 0.79


def capped(marks: Marks) -> bool:
    """Invented evidence confirms nothing, so the claim that it stood for is unconfirmed too."""
    return bool(marks.unconfirmed) or not all(quotation.found for quotation in marks.evidence)


def score(marks: Marks) -> float:
    correctness = min(marks.correctness, CAP) if capped(marks) else marks.correctness
    # Rounded, so that 0.7, 0.8 and 0.9 reach the 0.8 of a PASS.
    return round(min((correctness + marks.completeness + marks.specificity) / 3, _limit_by_facts(marks)), 6)


def _limit_by_facts(marks: Marks) -> float:
    """The share of the facts that are stated, where a contradicted one cancels one that is."""
    findings = [check.finding for check in marks.facts]
    if (stated := findings.count("stated")) == len(findings):
        return 1
    return min(max(stated - findings.count("contradicted"), 0) / len(findings), BELOW_PASS)


def unsupported(marks: Marks) -> bool:
    """Only a FAIL that cites nothing may do without real evidence: an answer can be too empty to check."""
    needs_evidence = bool(marks.evidence) or Grade.of(score(marks)).verdict != "FAIL"
    return needs_evidence and not any(quotation.found for quotation in marks.evidence)


def grade_from(judgement: Judgement, side: Side) -> Grade:
    if len(valid := judgement.valid) < PASSES:
        cause = judgement.passes[-1].void if judgement.passes else None
        return Grade("ungraded", f"the judge gave no verdict: {cause or 'it did not finish'}")
    marks = sorted((attempt.marks[side] for attempt in valid), key=score)
    middle, scores = marks[len(marks) // 2], list(map(score, marks))
    sentences = [f"judged {', '.join(f'{s:.2f}' for s in scores)}.", middle.reason]
    if capped(middle):
        sentences.append(f"Correctness is capped at {CAP}: a claim is unconfirmed.")
    for finding in ("missing", "contradicted"):
        if facts := [repr(check.fact) for check in middle.facts if check.finding == finding]:
            sentences.append(f"Facts {finding}: {some(facts)}.")
    return Grade.of(median(scores), " ".join(sentences))


def preference(attempt: JudgePass) -> Side | None:
    """The answer that the judge called better, or else the one that it gave a higher verdict."""
    if attempt.better or len({Grade.of(score(marks)).verdict for marks in attempt.marks.values()}) < 2:
        return attempt.better
    return max(attempt.marks, key=lambda side: score(attempt.marks[side]))


def flags(judgement: Judgement) -> list[str]:
    valid, found = judgement.valid, []
    preferences = {(attempt.shown, preferred) for attempt in valid if (preferred := preference(attempt))}
    if any(a[0] != b[0] and a[1] != b[1] for a in preferences for b in preferences):
        found.append("the preference flips when A and B swap")
    for side in sorted(valid[0].marks) if valid else ():
        scores = [score(attempt.marks[side]) for attempt in valid]
        if (spread := round(max(scores) - min(scores), 6)) > MAX_SPREAD:
            found.append(f"the {side} answer's scores spread by {spread:.2f}")
    return found
