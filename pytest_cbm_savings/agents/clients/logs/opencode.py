"""opencode's JSON events. It prints no start, end or model, so each process is one prompt."""

import re
from dataclasses import replace

from ....errors import ApiFailure, BudgetSpent, ContextOverflow
from .failures import api_error
from .log import Event, Log, number
from .turns import Call, Turn, tokens

_REFUSALS = ("Model tried to call unavailable tool", "The user has specified a rule", "The user rejected")
_FAILED_REQUEST = re.compile(r'message="stream error".* error\.error="?(.*?)"?$')


class Reader(Log):
    title = "opencode"
    known_version = "1.19.5"
    flags = "run --format json --title TITLE"

    def __init__(self, version: str | None = None) -> None:
        super().__init__(version)
        self._new_process = True
        self._delegated = False

    def take(self, event: Event) -> None:
        self.belongs_to(event["sessionID"])
        if self._new_process:
            self.turns.append(Turn())
            self._new_process = False
        turn = self.turn
        match event["type"]:
            case "step_start":
                # After an overflow the client compacts the conversation and goes on.
                turn.answer, turn.ended, turn.error = "", False, None
                self.trouble = None
            case "text" if not event["part"].get("synthetic"):
                turn.answer += event["part"]["text"]
            case "tool_use":
                self._call(event["part"])
            case "step_finish":
                self._step(event["part"])
            case "error":
                turn.ended, turn.error = True, _failure(event["error"])

    def take_stderr(self, line: str) -> None:
        # It tries a request again without end, and says so nowhere else.
        if found := _FAILED_REQUEST.search(line):
            self.trouble = found[1]

    def _call(self, part: Event) -> None:
        state = part["state"]
        call = Call(part["tool"], state.get("input"), "ran", str(state.get("output", state.get("error"))))
        # "invalid" stands in for a call that the client could not read.
        if call.name == "invalid" or (state["status"] == "error" and call.output.startswith(_REFUSALS)):
            call.status = "refused"
        elif state["status"] != "completed":
            call.status = "failed"
        self.open_call("", call)
        if call.name == "task" and call.status != "refused":
            self.turn.every_call, self._delegated = False, True

    def _step(self, part: Event) -> None:
        counts, turn = part["tokens"], self.turn
        read, stored = number(counts["cache"], "read"), number(counts["cache"], "write")
        reasoning = number(counts, "reasoning")
        sent, written = number(counts, "input") + read + stored, number(counts, "output") + reasoning
        # The cost is 0 both for a model that the client has no price for and under a subscription.
        usage = replace(tokens(sent, written, read, stored, reasoning), cost_usd=float(part["cost"]) or None)
        self.add_request(turn, None, usage)
        reason = part.get("reason")
        turn.ended = reason != "tool-calls" if reason else not turn.requests[-1].calls
        if reason == "content-filter":
            turn.error = ApiFailure("the provider's content filter stopped the reply")
        elif reason == "length":
            turn.error = BudgetSpent("a reply was cut off at the limit on output tokens")

    def end_of_output(self) -> None:
        self._new_process = True

    def finish(self) -> None:
        for turn in self.turns:
            if turn.every_call and (turn.ended or self.stopped):
                turn.total_the_requests()

    def gaps(self) -> list[str]:
        return ["opencode does not print what its subagents use."] if self._delegated else []


def _failure(error: Event) -> ApiFailure | ContextOverflow:
    data = error.get("data") or {}
    message = f"{error['name']}: {data.get('statusCode', '')} {data.get('message', '')}"
    if error["name"] == "ContextOverflowError":
        return ContextOverflow(message)
    if "resets_at" in (body := str(data.get("responseBody"))):
        message += f" {body}"
    return api_error(message, data.get("statusCode"))
