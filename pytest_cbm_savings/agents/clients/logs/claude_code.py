"""Claude Code's stream-json, or else its own transcripts.

Each content block is an event of its own that repeats a placeholder for the usage, and `result.usage` leaves
out subagents and compaction. So totals come from the result's usage by model, and calls from the blocks.
"""

from dataclasses import replace
from pathlib import Path

from ....errors import ApiFailure, BudgetSpent, ClientFailure
from ....records import Usage, Window, added_up
from ...usage import anthropic_usage
from .claude_transcript import Transcript
from .failures import api_error
from .log import Event, Log, number, text_of
from .turns import Call, Parts, Turn, tokens, unpriced, windows


class Reader(Log):
    title = "Claude Code"
    known_version = "2.1.358"
    flags = "--output-format stream-json --verbose"

    def __init__(self, version: str | None = None) -> None:
        super().__init__(version)
        self.start: Event | None = None
        self._results_in_process = 0
        self._only_cumulative = False
        self._broke_off = False
        self._streaming: dict[str | None, Event] = {}
        # The turns of this process that await their results, which come in order.
        self._waiting: list[Turn] = []
        self._transcript = Transcript()
        self._session_total: Usage | None = None
        self._gaps: list[str] = []

    def take(self, event: Event) -> None:
        if "sessionId" in event:
            self.version = self.version or event.get("version")
            self._transcript.take(event)
            if event.get("type") == "cost-state" and (by_model := self._transcript.running_total()):
                self._session_total = added_up([_usage(counts) for counts in by_model.values()])
            return
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.belongs_to(event["session_id"])
                self.version = self.version or event.get("claude_code_version")
                self.start = event
                self.turns.append(Turn())
                self._waiting.append(self.turn)
            case "system", "api_retry":
                self.trouble = f"{event.get('error')} (status {event.get('error_status')})"
                self._broke_off |= event.get("error_status") is None
            case "stream_event", _:
                self._stream(event["event"], event.get("parent_tool_use_id"))
            case "assistant", _:
                self._assistant(event)
            case "user", _:
                self._results(event)
            case "result", _:
                self._result(event)

    def worth_keeping(self, event: Event) -> bool:
        return event["type"] != "stream_event" and event.get("subtype") != "thinking_tokens"

    def time_of(self, event: Event) -> str:
        # Transcripts overlap in time, and their records are sorted later.
        return super().time_of(event) if "session_id" in event and "sessionId" not in event else ""

    def files_beside(self, path: Path) -> list[Path]:
        return sorted((path.parent / path.stem / "subagents").glob("**/agent-*.jsonl"))

    def end_of_output(self) -> None:
        self._results_in_process = 0
        self._waiting = []

    def finish(self) -> None:
        if not (recorded := self._transcript.turns()):
            return
        if self.turns:
            raise ClientFailure("give either what Claude Code printed or its transcripts, not both")
        self.turns = recorded
        shown = sum(request.usage.total_tokens or 0 for turn in recorded for request in turn.requests)
        total = self._session_total if self._transcript.running_total() else None
        self._session_total = total if total and (total.total_tokens or 0) >= shown else None

    def _stream(self, event: Event, agent: str | None) -> None:
        self.trouble = None
        if event["type"] == "message_start":
            self._streaming[agent] = event["message"]
        elif event["type"] == "message_delta" and (message := self._streaming.pop(agent, None)):
            final = {key: count for key, count in (event.get("usage") or {}).items() if count}
            self.add_request(
                self.turn, message["model"], anthropic_usage((message.get("usage") or {}) | final)
            )

    def _assistant(self, event: Event) -> None:
        message = event["message"]
        # The client words its own errors as replies of the model "<synthetic>".
        if not event.get("parent_tool_use_id") and not message["model"].startswith("<"):
            self.turn.answered_by.add(message["model"])
            self.trouble = None
        for block in message["content"]:
            if block["type"].endswith("tool_use"):
                self.open_call(block["id"], Call(block["name"], block["input"]))

    def _results(self, event: Event) -> None:
        content = event["message"]["content"]
        notes = event.get("tool_result_meta") or []
        refused = {note.get("id") for note in notes if note.keys() & {"call_ended", "non_execution_kind"}}
        for block in content if isinstance(content, list) else []:
            if block["type"] == "tool_result" and (call := self.open_calls.pop(block["tool_use_id"], None)):
                call.output = result_text(block.get("content"))
                if not block.get("is_error"):
                    call.status = "ran"
                else:
                    call.status = "refused" if block["tool_use_id"] in refused else "failed"

    def _result(self, event: Event) -> None:
        if not self._waiting:
            # --output-format json prints the result alone.
            self.belongs_to(event["session_id"])
            self.turns.append(Turn(every_call=False))
            self._waiting.append(self.turn)
            self._gaps.append(f"Tool calls show only with {self.flags}.")
        before = self.turns[-len(self._waiting) - 1] if len(self.turns) > len(self._waiting) else None
        turn = self._waiting.pop(0)
        self._take_totals(turn, before, event)
        turn.ended, turn.error = True, self._error_of(event)
        if not event["is_error"]:
            turn.answer = event["result"]
        # When a background task ends, the client starts a turn by itself.
        if before and (event.get("origin") or {}).get("kind") == "task-notification":
            del self.turns[-len(self._waiting) - 1]
            before.absorb(turn)
        elif not (event["is_error"] or turn.totals or self._only_cumulative):
            turn.totals = None

    def _take_totals(self, turn: Turn, before: Turn | None, event: Event) -> None:
        by_model = event.get("model_usage_since_last_result")
        if by_model is None:
            by_model = event["modelUsage"]
            if before and self._results_in_process:
                # These totals take in the earlier prompts, and a window is never found by subtraction.
                self._only_cumulative = True
                before.totals = {}
        self._results_in_process += 1
        turn.totals = {}
        for name, counts in by_model.items():
            # "[1m]" marks the long context of the same model.
            model, usage = name.partition("[")[0], _usage(counts)
            turn.totals[model] = added_up([usage, turn.totals[model]]) if model in turn.totals else usage
        if self._broke_off:
            _correct_estimate(turn.totals, anthropic_usage(event["usage"]))
            if any(usage.total_tokens is None for usage in turn.totals.values()):
                self._gaps.append("A reply broke off, and Claude Code only estimates its output.")
        self._broke_off = False

    def _error_of(self, result: Event) -> BudgetSpent | ApiFailure | ClientFailure | None:
        # After a refusal the client tells the model to hold back, so what follows is no fair answer.
        if result.get("stop_reason") == "refusal" or result.get("safety_stops"):
            return ApiFailure(f"the model refused: {result.get('result') or 'no reason was given'}")
        if not result["is_error"]:
            return None
        if result["subtype"].startswith("error_max"):
            return BudgetSpent(f"{self.title} reached its limit ({result['subtype']})")
        if result["subtype"] == "success":
            return api_error(result["result"], result.get("api_error_status"), result.get("api_error"))
        return ClientFailure(f"{self.client} stopped: {result.get('errors') or result['subtype']}")

    def windows(self, parts: Parts = unpriced) -> dict[Window, Usage]:
        found = windows(self.turns, parts)
        if self._only_cumulative and "answering" in found:
            found["answering"] = Usage(tool_calls=found["answering"].tool_calls)
        if self._session_total and all(turn.metered for turn in self.turns):
            found["full_session"] = replace(self._session_total, tool_calls=found["full_session"].tool_calls)
        return found

    def gaps(self) -> list[str]:
        gaps = self._gaps + self._transcript.gaps
        if self._only_cumulative and len(self.turns) > 1:
            gaps.append("This Claude Code prints only a running total, not the last prompt's tokens.")
        return gaps


def result_text(content: object) -> str:
    """A tool search gives no text, but the names of the tools that it loaded."""
    blocks = content if isinstance(content, list) else []
    return " ".join(block["tool_name"] for block in blocks if "tool_name" in block) or text_of(content)


def _usage(counts: Event) -> Usage:
    read, stored = number(counts, "cacheReadInputTokens"), number(counts, "cacheCreationInputTokens")
    sent = number(counts, "inputTokens") + read + stored
    usage = tokens(sent, number(counts, "outputTokens"), read, stored, counts.get("thinkingTokens"))
    # For a model that it does not know, the client makes a price up.
    known = sent and counts.get("costBasis", "unknown") != "unknown"
    return replace(usage, cost_usd=float(counts["costUSD"])) if known else usage


def _correct_estimate(totals: dict[str | None, Usage], main: Usage) -> None:
    """The usage by model estimates the output of a reply that broke off. `main` has the server's count."""
    for model, usage in totals.items():
        whole = len(totals) == 1 and usage.input_tokens == main.input_tokens
        output, total = (main.output_tokens, main.total_tokens) if whole else (None, None)
        totals[model] = replace(usage, output_tokens=output, total_tokens=total)
