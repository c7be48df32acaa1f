"""Gemini CLI's stream-json, and its chat file, which alone shows each request."""

import json
from dataclasses import replace

from ....errors import ApiFailure, BudgetSpent
from ....records import Usage, added_up
from .failures import api_error
from .log import Event, Log, number, text_of
from .turns import NOTHING, Call, Turn, tokens

_REFUSALS = ("tool_not_registered", "policy_violation")
# The client exits with the HTTP status, of which one byte arrives.
_HTTP_STATUS = {status % 256: status for status in (401, 402, 403, 413, 429)}


class Reader(Log):
    title = "Gemini CLI"
    known_version = "0.72.0"
    flags = "--output-format stream-json"

    def __init__(self, version: str | None = None) -> None:
        super().__init__(version)
        self._replies: dict[str, list[Call]] = {}
        self._unmetered: dict[str, Turn] = {}
        self._looped: list[Turn] = []
        self._complaint = "the reply was empty or malformed"

    def take(self, event: Event) -> None:
        match event.get("type"):
            case "init":
                self.belongs_to(event["session_id"])
                self.turns.append(Turn())
            case "message" if event["role"] == "assistant":
                self.turn.answer += event["content"]
            case "tool_use":
                self.turn.answer = ""
                self.open_call(event["tool_id"], Call(event["tool_name"], event["parameters"]))
            case "tool_result" if call := self.open_calls.pop(event["tool_id"], None):
                call.output = event.get("output") or ""
                if event["status"] == "success":
                    call.status = "ran"
                else:
                    call.status = "refused" if event["error"]["type"] in _REFUSALS else "failed"
            case "result":
                self._result(event)
            case "error" if str(event.get("message")).startswith("Loop detected"):
                self._looped.append(self.turn)
            case "error":
                self._complaint = str(event.get("message"))
            # Only the chat file shows a loop that the model got out of.
            case "user" if text_of(event.get("content")).startswith("System: Potential loop detected"):
                self._looped.append(self.turn)
            # The chat file repeats a reply whenever one of its calls moves on.
            case "gemini":
                if event["id"] not in self._replies:
                    self._reply(event)
                # The stream shows a result as a person sees it, and this as the model does.
                self._replies.get(event["id"], [])[:] = [
                    Call(call["name"], None, "ran", json.dumps(call.get("result"), ensure_ascii=False))
                    for call in event.get("toolCalls") or ()
                ]

    def exited(self, status: int | None) -> None:
        if status in _HTTP_STATUS and self.turns and isinstance(self.turn.error, ApiFailure):
            self.turn.error = api_error(str(self.turn.error), _HTTP_STATUS[status])

    def finish(self) -> None:
        for turn in self._unmetered.values():
            self.add_request(turn, None, Usage())
        for turn in self._looped:
            turn.totals, turn.every_call = None, False
        for turn in self.turns:
            _name_the_model(turn)

    def gaps(self) -> list[str]:
        advice = "Gemini CLI leaves out a reply in which it detects a loop. Set model.disableLoopDetection."
        return [advice] if self._looped else []

    def worth_keeping(self, event: Event) -> bool:
        return event.get("type") not in (None, "gemini", "user")

    def _reply(self, event: Event) -> None:
        if event.get("tokens"):
            self._replies[event["id"]] = self.asked_for = []
            turn = self._unmetered.pop(event["id"], self.turn)
            self.add_request(turn, event.get("model"), _usage(event["tokens"], "input", "output", "total"))
        # An empty reply has no model. Nor has a message that the client made up, but that has content.
        elif event.get("model") or event.get("content") == []:
            self._unmetered.setdefault(event["id"], self.turn)

    def _result(self, event: Event) -> None:
        turn, stats = self.turn, event["stats"]
        by_model = stats.get("models") or {None: stats}
        asked = {model: counts for model, counts in by_model.items() if counts["total_tokens"] != 0}
        keys = ("input_tokens", "output_tokens", "total_tokens")
        turn.totals = {model: _usage(counts, *keys) for model, counts in asked.items()}
        if sum(usage.total_tokens or 0 for usage in turn.totals.values()) != number(stats, "total_tokens"):
            raise ValueError("the models' tokens do not add up to the total")
        # A subagent's calls are in the statistics only.
        unseen = number(stats, "tool_calls") - len(turn.calls)
        turn.calls += [Call("a call that the stream does not show", None, "ran")] * min(unseen, 10**6)
        turn.ended = True
        if event["status"] == "success":
            turn.totals = turn.totals or None
        elif (error := event.get("error") or {}).get("type") == "FatalTurnLimitedError":
            turn.error = BudgetSpent(f"{self.title} reached its limit on turns")
        else:
            turn.error = api_error(str(error.get("message", self._complaint)))


def _name_the_model(turn: Turn) -> None:
    """The chat file has the model asked for. The totals have those that answered, and side models."""
    if not (turn.totals and turn.requests):
        return
    metered = [request.usage for request in turn.requests if request.usage.total_tokens]
    used = added_up([NOTHING, *metered]).total_tokens or 0
    enough = {model for model, usage in turn.totals.items() if (usage.total_tokens or 0) >= used}
    exact = {model for model in enough if turn.totals[model].total_tokens == used}
    asked = tuple(request.model for request in turn.requests if request.model)
    models = exact or enough.intersection(asked) or enough or set(turn.totals)
    turn.answered_by = set(filter(None, models))
    turn.rerouted = bool(asked) and not any(model.startswith(asked) for model in turn.answered_by)
    only = next(iter(models)) if len(models) == 1 else None
    turn.requests = [replace(request, model=only) for request in turn.requests]


def _usage(counts: Event, sent_key: str, shown_key: str, total_key: str) -> Usage:
    """Thoughts are only in the total."""
    sent, shown, total = (number(counts, key) for key in (sent_key, shown_key, total_key))
    if total < sent + shown:
        raise ValueError("the total is less than its parts")
    return tokens(sent, total - sent, number(counts, "cached"), 0, total - sent - shown)
