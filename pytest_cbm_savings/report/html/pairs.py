"""One pair's answers, grading evidence and tool calls, side by side."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...analysis import rubric
from ...records import BASELINE, JudgePass, Pair, Question, SessionRecord, Side, Trial
from ...store.directory import RunDirectory
from ..parts import dollars, figure, score
from .calls import Call, calls_in
from .limits import LONGEST_LINE, MOST_QUOTATIONS, only_first, shortened

_GRADERS = {"hook": "your hook", "judge": "the judge", "expect": "what is expected", "person": "a person"}


class Quoted(NamedTuple):
    place: str
    text: str
    found: bool


class Opinion(NamedTuple):
    """What one pass of the judge made of one answer."""

    text: str
    quotations: list[Quoted]


class Answer(NamedTuple):
    condition: str
    verdict: str
    tokens: str
    usage: str
    answer: str
    grading: str
    opinions: list[Opinion]
    calls: list[Call]
    remark: str


class Detail(NamedTuple):
    """`flags` show while it is folded."""

    run_id: str
    flags: list[str]
    question: str
    lines: list[str]
    sides: list[Answer]


def detail_of(
    trial: Trial, names: Sequence[str], question: Question | None, directory: RunDirectory
) -> Detail:
    """`names` are the run's conditions, in their order."""
    pairs = [trial.pair(name) for name in names if name in trial.order]
    notices = list(dict.fromkeys(notice for pair in pairs for notice in _notices(pair, len(names) > 1)))
    lines = [f"{flag}: {why}" for flag, why in notices] + list(_expected(question))
    answers = [_answer(pair, "graph", directory) for pair in pairs if "graph" in pair.sessions]
    if pairs and BASELINE in trial.sessions:
        first = next((pair for pair in pairs if pair.counted), pairs[0])
        answers.insert(0, _answer(first, "baseline", directory))
    return Detail(
        trial.run_id,
        list(dict.fromkeys(flag for flag, _ in notices)),
        shortened(question.question) if question else "",
        list(map(shortened, lines)),
        answers,
    )


def _notices(pair: Pair, named: bool) -> Iterator[tuple[str, str]]:
    whose = f"for {pair.condition}, " if named else ""
    if pair.excluded:
        yield "EXCLUDED", f"{whose}{pair.excluded.kind}: {pair.excluded.reason}"
    elif not pair.applies:
        yield "DOES NOT APPLY", f"{whose}the grader says so, and the pair is in no figure."
    if pair.grader_error:
        yield "GRADER ERROR", pair.grader_error
    if pair.judgement and (flags := rubric.flags(pair.judgement)):
        yield "FLAGGED", f"{whose}{'; '.join(flags)}."
    for side, session in pair.sessions.items():
        if session.reused and (origin := session.first_in):
            yield "REUSED", f"the {side} session is from an earlier run, of {origin.created[:10]}."


def _expected(question: Question | None) -> Iterator[str]:
    if question and question.answer:
        yield f"Reference answer: {question.answer}"
    if question and question.expect:
        terms = (
            f"{key} {(', '.join(value) or 'none') if isinstance(value, list) else value}"
            for key, value in question.expect.items()
        )
        yield f"Expected: {'; '.join(terms)}."


def _answer(pair: Pair, side: Side, directory: RunDirectory) -> Answer:
    session, name = pair.sessions[side], pair.condition if side == "graph" else BASELINE
    usage = session.full_session
    cost = f", {dollars(usage.cost_usd)} as billed" * (usage.cost_usd is not None)
    lines = [f"Tokens {figure(usage.total_tokens)}, tool calls {figure(usage.tool_calls)}{cost}."]
    if session.reused and session.first_in:
        lines.append(f"Reused from {session.first_in.created[:10]}.")
    if session.outcome != "answered":
        lines.append(shortened(f"Outcome: {session.outcome.replace('_', ' ')}. {session.detail}"))
    passes = pair.judgement.passes if pair.judgement else ()
    return Answer(
        name,
        session.grade.verdict,
        figure(usage.total_tokens),
        "\n".join(lines),
        shortened(session.answer),
        _grading(session),
        [
            _opinion(number, attempt, side)
            for number, attempt in enumerate(passes, 1)
            if side in (attempt.shown or pair.sessions)
        ],
        *calls_in(directory.transcript_path(pair.run_id, name), usage.tool_calls),
    )


def _grading(session: SessionRecord) -> str:
    by = f", by {_GRADERS[session.graded_by]}" if session.graded_by else ""
    return f"Score {score(session.score)}{by}.\n{shortened(session.grade.reason)}"


def _opinion(number: int, attempt: JudgePass, side: Side) -> Opinion:
    if attempt.void or not (marks := attempt.marks.get(side)):
        return Opinion(shortened(f"Judge's pass {number} has no say: {attempt.void}"), [])
    capped = f" (capped at {rubric.CAP})" * (rubric.capped(marks) and marks.correctness > rubric.CAP)
    lines = [
        f"Judge's pass {number}: {score(rubric.score(marks))}, from correctness {score(marks.correctness)}"
        f"{capped}, completeness {score(marks.completeness)} and specificity {score(marks.specificity)}."
        + " It preferred this answer."
        * (rubric.preference(attempt) == side),
        marks.reason,
        *[f"Unconfirmed: {'; '.join(marks.unconfirmed)}"] * bool(marks.unconfirmed),
        *only_first(MOST_QUOTATIONS, len(marks.evidence), "quotations"),
    ]
    # Those that were not found come first, so that the limit hides none of them behind real ones.
    evidence = sorted(marks.evidence, key=lambda quotation: quotation.found)[:MOST_QUOTATIONS]
    quotations = [
        Quoted(shortened(f"{q.file}:{q.line}", LONGEST_LINE), shortened(q.quote, LONGEST_LINE), q.found)
        for q in evidence
    ]
    return Opinion("\n".join(shortened(line) for line in lines if line), quotations)
