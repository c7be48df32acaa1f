"""Claude Code's stream-json.

Each content block is an event of its own that repeats a placeholder for the usage, and `result.usage` leaves
out subagents and compaction. So totals come from the result's usage by model, and calls from the blocks.
"""

from dataclasses import replace

from ....errors import BudgetSpent, ClientFailure
from ....records import Usage, Window, added_up
from ...usage import anthropic_usage
from .log import Event, Log, api_error, number, text_of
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

    def take(self, event: Event) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.belongs_to(event["session_id"])
                self.version = self.version or event.get("claude_code_version")
                self.start = event
                self.turns.append(Turn())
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

    def end_of_output(self) -> None:
        self._results_in_process = 0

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
                call.output = text_of(block.get("content"))
                if not block.get("is_error"):
                    call.status = "ran"
                else:
                    call.status = "refused" if block["tool_use_id"] in refused else "failed"

    def _result(self, event: Event) -> None:
        if not self.turns or self.turn.ended:
            # --output-format json prints the result alone.
            self.belongs_to(event["session_id"])
            self.turns.append(Turn(every_call=False))
        turn = self.turn
        by_model = event.get("model_usage_since_last_result")
        if by_model is None:
            by_model = event["modelUsage"]
            if self._results_in_process:
                # These totals take in the earlier prompts, and a window is never found by subtraction.
                self._only_cumulative = True
                self.turns[-2].totals = {}
        self._results_in_process += 1
        turn.totals = {}
        for name, counts in by_model.items():
            # "[1m]" marks the long context of the same model.
            model, usage = name.partition("[")[0], _usage(counts)
            turn.totals[model] = added_up([usage, turn.totals[model]]) if model in turn.totals else usage
        if self._broke_off:
            _correct_estimate(turn.totals, anthropic_usage(event["usage"]))
        turn.ended, self._broke_off = True, False
        if not event["is_error"]:
            turn.answer = event["result"]
            turn.totals = turn.totals or None
        elif event["subtype"].startswith("error_max"):
            turn.error = BudgetSpent(f"{self.title} reached its limit ({event['subtype']})")
        elif event["subtype"] == "success":
            turn.error = api_error(event["result"])
        else:
            turn.error = ClientFailure(f"{self.client} stopped: {event.get('errors') or event['subtype']}")

    def windows(self, parts: Parts = unpriced) -> dict[Window, Usage]:
        found = windows(self.turns, parts)
        if self._only_cumulative:
            found["answering"] = Usage(tool_calls=found["answering"].tool_calls)
        return found

    def gaps(self) -> list[str]:
        return [f"Tool calls show only with {self.flags}."] * any(not turn.every_call for turn in self.turns)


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
