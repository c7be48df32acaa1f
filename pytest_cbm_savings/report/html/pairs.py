"""One trial's answers, grading evidence and tool calls, side by side."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...analysis import rubric
from ...records import BASELINE, JudgePass, Pair, Plan, Question, Run, SessionRecord, Side, Split, Trial
from ...store.directory import RunDirectory
from ..parts import GRADERS, dollars, figure, plural, score
from .call_list import CallList, call_list
from .limits import LONGEST_LINE, MOST_QUOTATIONS, only_first, shortened, start_and_end


class Quoted(NamedTuple):
    place: str
    text: str
    found: bool


class Opinion(NamedTuple):
    """What one pass of the judge made of one answer."""

    text: str
    quotations: list[Quoted]


class Answer(NamedTuple):
    """It is `counted` if it is in a pair that is."""

    condition: str
    side: Side
    counted: bool
    verdict: str
    tokens: str
    usage: str
    text: str
    grading: str
    opinions: list[Opinion]
    calls: CallList


class Detail(NamedTuple):
    """`flags` show while it is folded. `expected` has texts by their titles."""

    run_id: str
    flags: list[str]
    question: str
    lines: list[str]
    expected: dict[str, str]
    answers: list[Answer]

    @property
    def anchor(self) -> str:
        return f"pair-{self.run_id}"


def detail_of(run: Run[Plan], trial: Trial, question: Question | None, directory: RunDirectory) -> Detail:
    names = run.plan.names
    pairs = [trial.pair(name) for name in names if name in trial.order]
    notices = list(dict.fromkeys(notice for pair in pairs for notice in _notices(pair, len(names) > 1)))
    lines = [f"{flag}: {why}" for flag, why in notices]
    if trial.attempt > 1:
        lines.insert(0, f"This is attempt {trial.attempt}, since the one before it did not count in full.")
    agent = run.manifest.agent.name if run.manifest else None
    return Detail(
        run_id=trial.run_id,
        flags=list(dict.fromkeys(flag for flag, _ in notices)),
        question=shortened(question.question) if question else "",
        lines=list(map(shortened, lines)),
        expected=_expected(question) if question else {},
        answers=[
            _answer(trial, name, pairs, directory, agent)
            for name in (BASELINE, *names)
            if name in trial.sessions
        ],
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


def _expected(question: Question) -> dict[str, str]:
    terms = (
        f"{key}: {(', '.join(value) or 'none') if isinstance(value, list) else value}"
        for key, value in (question.expect or {}).items()
    )
    texts = {
        "Expected": shortened("\n".join(terms)),
        "Reference answer": start_and_end(question.answer or ""),
    }
    return {title: text for title, text in texts.items() if text}


def _answer(
    trial: Trial, name: str, pairs: Sequence[Pair], directory: RunDirectory, agent: str | None
) -> Answer:
    session = trial.sessions[name]
    side: Side = "baseline" if name == BASELINE else "graph"
    own_pairs = [pair for pair in pairs if name in (BASELINE, pair.condition)]
    usage = session.full_session
    cost = "" if usage.cost_usd is None else f", {dollars(usage.cost_usd)} as billed"
    lines = [f"Tokens {figure(usage.total_tokens)}, tool calls {figure(usage.tool_calls)}{cost}."]
    if session.split:
        lines.append(_parts(session.split))
    if session.reused and session.first_in:
        lines.append(f"Reused from {session.first_in.created[:10]}.")
    if session.outcome != "answered":
        lines.append(shortened(f"Outcome: {session.outcome.replace('_', ' ')}. {session.detail}"))
    return Answer(
        condition=name,
        side=side,
        counted=name in trial.counted,
        verdict=session.grade.verdict,
        tokens=figure(usage.total_tokens),
        usage="\n".join(lines),
        text=start_and_end(session.answer),
        grading=_grading(session),
        opinions=[opinion for pair in own_pairs for opinion in _opinions(pair, side, len(own_pairs) > 1)],
        calls=call_list(directory.transcript_path(trial.run_id, name), agent, usage.tool_calls),
    )


def _parts(split: Split) -> str:
    other = f", other {split.other:,}" if split.other else ""
    return (
        f"Over {plural(len(split.context), 'request')}: prompts and tool schemas {split.fixed:,}, "
        f"tool results {sum(split.results.values()):,}, model output {split.output:,}{other}."
    )


def _grading(session: SessionRecord) -> str:
    by = f", by {GRADERS[session.graded_by]}" if session.graded_by else ""
    return f"Score {score(session.score)}{by}.\n{shortened(session.grade.reason)}"


def _opinions(pair: Pair, side: Side, named: bool) -> Iterator[Opinion]:
    """The baseline is judged beside each of the other conditions, which are then `named`."""
    beside = f" beside {pair.condition}" if named else ""
    for number, judged in enumerate(pair.judgement.passes if pair.judgement else (), 1):
        if side in (judged.shown or pair.sessions):
            yield _opinion(f"Judge's pass {number}{beside}", judged, side)


def _opinion(title: str, judged: JudgePass, side: Side) -> Opinion:
    if judged.void or not (marks := judged.marks.get(side)):
        return Opinion(shortened(f"{title} has no say: {judged.void}"), [])
    is_capped = rubric.capped(marks) and marks.correctness > rubric.CAP
    capped = f" (capped at {rubric.CAP})" if is_capped else ""
    summary = (
        f"{title}: {score(rubric.score(marks))}, from correctness {score(marks.correctness)}{capped}, "
        f"completeness {score(marks.completeness)} and specificity {score(marks.specificity)}."
    )
    if len(judged.shown) == 2:
        place = "first, as A" if judged.shown[0] == side else "second, as B"
        summary += f" It saw this answer {place}."
    if rubric.preference(judged) == side:
        summary += " It preferred this answer."
    lines = [
        summary,
        marks.reason,
        *(f"Fact {check.finding}: {check.fact}" for check in marks.facts),
        f"Unconfirmed: {'; '.join(marks.unconfirmed)}" if marks.unconfirmed else "",
        *only_first(MOST_QUOTATIONS, len(marks.evidence), "quotations"),
    ]
    # Those that were not found come first, so that the limit hides none of them behind real ones.
    evidence = sorted(marks.evidence, key=lambda quotation: quotation.found)[:MOST_QUOTATIONS]
    quotations = [
        Quoted(shortened(f"{q.file}:{q.line}", LONGEST_LINE), shortened(q.quote, LONGEST_LINE), q.found)
        for q in evidence
    ]
    return Opinion("\n".join(shortened(line) for line in lines if line), quotations)
