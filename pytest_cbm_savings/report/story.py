"""One attempt at a question, told for a person: what was asked, what each side did, and how it was graded."""

import textwrap
from collections.abc import Iterator

from ..errors import InputError
from ..records import BASELINE, Manifest, Question, SessionRecord, Trial
from ..store.directory import RunDirectory
from .calls import Call, calls_in
from .parts import GRADERS, change_in, dollars, figure, plural, score
from .terminal import WIDTH, Line, Style, printable

_GRADE_STYLES: dict[str, Style] = {"PASS": "green", "PARTIAL": "yellow", "FAIL": "red"}
# The lines that are kept of a long text: from its start, and from its end.
_OF_ARGUMENTS, _OF_A_RESULT, _OF_PROSE = (3, 0), (6, 0), (20, 20)


class Story:
    """With `whole`, no text is shortened."""

    def __init__(self, manifest: Manifest, directory: RunDirectory, *, whole: bool) -> None:
        self._manifest = manifest
        self._directory = directory
        self._whole = whole

    def question(self, question: Question) -> Iterator[Line]:
        yield Line(printable(f"Question {question.id}"), "bold")
        yield from self._text(question.question, 2, _OF_PROSE)
        if question.expect or question.answer:
            yield Line("Expected", "bold")
        for key, value in (question.expect or {}).items():
            shown = (", ".join(value) or "none") if isinstance(value, list) else value
            yield from self._text(f"{key}: {shown}", 2, _OF_PROSE)
        if question.answer:
            yield from self._text(f"reference answer: {question.answer}", 2, _OF_PROSE)

    def trial(self, trial: Trial, *, replaced: bool) -> Iterator[Line]:
        """It was `replaced` if there is a later attempt."""
        yield Line("")
        yield Line(
            printable(f"Pair {trial.run_id}: replicate {trial.replicate}, attempt {trial.attempt}"), "bold"
        )
        for exclusion in trial.exclusions:
            text = f"EXCLUDED ({exclusion.condition or 'neither'}): {exclusion.kind}: {exclusion.reason}"
            yield from self._text(text, 2, _OF_PROSE, "red")
        if replaced:
            yield Line("  A later attempt follows, with any session that it took over from this one.")
        if trial.grader_error:
            yield from self._text(f"GRADER ERROR: {trial.grader_error}", 2, _OF_PROSE, "red")
        for pair in trial.pairs:
            if pair.counted:
                baseline, graph = (
                    pair.baseline.full_session.total_tokens,
                    pair.graph.full_session.total_tokens,
                )
                if baseline and graph is not None:
                    change = change_in("tokens", 100 * (baseline - graph) / baseline)
                    yield Line(f"  Tokens: baseline {baseline:,}, {pair.condition} {graph:,} ({change}).")
        for name in (BASELINE, *self._manifest.names):
            if name in trial.sessions:
                yield from self._session(trial.run_id, name, trial.sessions[name])

    def _session(self, run_id: str, name: str, session: SessionRecord) -> Iterator[Line]:
        usage = session.full_session
        used = [f"{figure(usage.total_tokens)} tokens"]
        if usage.tool_calls is not None:
            used.append(plural(usage.tool_calls, "tool call"))
        if usage.cost_usd is not None:
            used.append(f"{dollars(usage.cost_usd)} as billed")
        yield Line("")
        yield Line(f"{name}: {', '.join(used)}", "bold")
        if session.reused and session.first_in:
            yield Line(f"  REUSED: this session is from a run of {session.first_in.created[:10]}.", "yellow")
        yield from self._calls(run_id, name, usage.tool_calls)
        if session.outcome != "answered":
            outcome = f"Outcome: {session.outcome.replace('_', ' ')}. {session.detail}"
            yield from self._text(outcome, 2, _OF_PROSE, "red")
        if session.answer:
            yield Line("  Answer", "bold")
            yield from self._text(session.answer, 5, _OF_PROSE)
        grade = session.grade
        points = "" if session.score is None else f", score {score(session.score)}"
        by = f", by {GRADERS[session.graded_by]}" if session.graded_by else ""
        yield Line(f"  Grade: {grade.verdict}{points}{by}", _GRADE_STYLES.get(grade.verdict))
        yield from self._text(grade.reason, 5, _OF_PROSE)

    def _calls(self, run_id: str, name: str, counted: int | None) -> Iterator[Line]:
        try:
            calls = calls_in(self._directory.transcript_path(run_id, name), self._manifest.agent.name)
        except InputError:
            yield Line("  Its transcript is missing or cannot be read, so no call is shown.", "yellow")
            return
        for number, call in enumerate(calls, 1):
            yield Line(
                printable(f"  {number}. {call.name}: {_outcome(call)}"), "red" if call.is_error else None
            )
            yield from self._text(call.arguments, 5, _OF_ARGUMENTS)
            yield from self._text(call.result or "", 5, _OF_A_RESULT, margin="| ")
        if counted is not None and len(calls) < counted:
            yield Line(f"  Its client named {len(calls):,} of these calls.")

    def _text(
        self, text: str, indent: int, kept: tuple[int, int], style: Style = None, margin: str = ""
    ) -> list[Line]:
        start = " " * indent + margin
        lines = [
            line
            for paragraph in text.splitlines()
            for line in textwrap.wrap(printable(paragraph.expandtabs(4)), WIDTH - len(start)) or [""]
        ]
        first, last = kept
        if not self._whole and (left_out := len(lines) - first - last) > 1:
            lines[first : first + left_out] = [f"[{left_out:,} more lines, which --full prints]"]
        return [Line((start + line).rstrip(), style) for line in lines]


def _outcome(call: Call) -> str:
    size = "its result is not in the transcript" if call.size is None else plural(call.size, "character")
    return f"{call.status.upper()}, {size}" if call.is_error else size
