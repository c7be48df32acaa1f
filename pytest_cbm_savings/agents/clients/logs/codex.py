"""Codex's three logs.

Its standard output has the thread's running total and leaves out some calls. The session file has each
request and each call that the model made itself. The trace adds the calls that the model's scripts made.
"""

import re
from dataclasses import replace
from pathlib import Path

from ....errors import ClientFailure
from ....records import Usage, Window
from .codex_scripts import inner_calls
from .codex_trace import Trace, full_name, parsed
from .log import Event, Log, api_error, number, text_of
from .turns import Call, Parts, Turn, tokens, unpriced, windows

_SUBAGENTS = ("spawn_agent", "collab_tool_call")
_REROUTED = re.compile(r"model rerouted: (\S+) -> (\S+)")


class Reader(Log):
    title = "Codex"
    known_version = "0.177.4"
    flags = "exec --json"

    def __init__(self, version: str | None = None) -> None:
        super().__init__(version)
        self._printed: list[Turn] = []
        self._running_total: Usage | None = None
        self._turns: dict[str, Turn] = {}
        self._scripts: dict[str, list[Call]] = {}
        self._items: dict[str, Call] = {}
        self._trace = Trace()
        self._turn_id = ""
        self._delegated = False
        self._model_spoke = False

    def take(self, event: Event) -> None:
        if "rollout_id" in event:
            self._trace.take(event)
        elif "payload" in event:
            self._session_file(event["type"], event["payload"])
        else:
            self._output(event)

    def worth_keeping(self, event: Event) -> bool:
        if "rollout_id" in event:
            return False
        kind = event["payload"].get("type", "") if "payload" in event else event["type"]
        return "payload" not in event or event["type"] == "token_usage_record" or "_call" in kind

    def time_of(self, event: Event) -> str:
        # The output has no times, and the other logs span all of it.
        return ""

    def _output(self, event: Event) -> None:
        match event["type"]:
            case "thread.started":
                self.belongs_to(event["thread_id"])
            case "turn.started":
                self._printed.append(Turn(every_call=False))
                self._model_spoke = False
            case "error":
                self.trouble = event["message"]
            case "item.started" | "item.completed":
                self._printed_item(event["item"])
            case "turn.completed":
                total, earlier = _usage(event["usage"]), self._running_total or Usage()
                if (total.total_tokens or 0) < (earlier.total_tokens or 0):
                    raise ClientFailure("its running total is below an earlier one. Give the files in order")
                self._running_total, self._printed[-1].ended = total, True
            case "turn.failed":
                self._running_total, self._printed[-1].ended = None, True
                self._printed[-1].error = api_error(event["error"]["message"])

    def _printed_item(self, item: Event) -> None:
        self._delegated |= item["type"] in _SUBAGENTS
        self._model_spoke |= item["type"] != "error"
        if item["type"] == "error" and (found := _REROUTED.match(item["message"])):
            turn, (asked, other) = self._printed[-1], found.groups()
            turn.rerouted = True
            turn.answered_by |= {asked, other} if self._model_spoke else {other}

    def _session_file(self, record: str, payload: Event) -> None:
        if thread := payload.get("id" if record == "session_meta" else "thread_id"):
            self.belongs_to(thread)
        match record, payload.get("type"):
            case "session_meta", _:
                self.version = self.version or payload.get("cli_version")
            case "event_msg", "task_started":
                self._turn_id = payload["turn_id"]
                self.turns.append(self._turns.setdefault(self._turn_id, Turn()))
            case "token_usage_record", _:
                self.add_request(self.turn, payload.get("model"), _usage(payload["usage"]))
                self.turn.answered_by.update(filter(None, [payload.get("model")]))
            case "event_msg", "item_completed":
                self._item(payload["item"])
            case "event_msg", "task_complete" | "turn_aborted":
                self.turn.ended, self.turn.answer = True, payload.get("last_agent_message") or ""
                if error := payload.get("error"):
                    self.turn.error = api_error(error["message"])
                elif payload["type"] == "turn_aborted":
                    self.turn.error = ClientFailure(f"{self.client} was interrupted")
            case "response_item", str(kind) if kind.endswith("_call"):
                self._call(kind, payload)
            case "response_item", str(kind) if kind.endswith("_output"):
                if call := self.open_calls.pop(payload["call_id"], None):
                    self._close(call, text_of(payload.get("output")))

    def _call(self, kind: str, payload: Event) -> None:
        name = full_name(payload.get("namespace"), payload.get("name") or kind.removesuffix("_call"))
        call = Call(name, parsed(payload.get("arguments", payload.get("input", payload.get("action")))))
        self.open_call(payload.get("call_id", ""), call)
        self._delegated |= name.endswith(_SUBAGENTS)
        if name == "exec":
            self._scripts.setdefault(self._turn_id, []).append(call)
        elif "call_id" not in payload:  # the provider ran it
            call.status = "ran"

    def _close(self, call: Call, output: str) -> None:
        if call.status == "open":
            call.status, call.output = "refused" if output.startswith("unsupported") else "ran", output

    def _item(self, item: Event) -> None:
        if item["type"] == "CommandExecution":
            arguments = {"cmd": item["command"][-1], "workdir": item["cwd"]}
            call = Call("exec_command", arguments, "ran", item.get("aggregated_output") or "")
        elif item["type"] == "McpToolCall":
            result, server = item.get("result"), item["server"]
            name = full_name(None if server == "codex" else f"mcp__{server}", item["tool"])
            call = Call(name, item.get("arguments"), "refused", str(item.get("error")))
            if result:
                call.status = "ran" if item["status"] == "completed" else "failed"
                call.output = text_of(result.get("content"))
        else:
            return
        if made_by_model := self.open_calls.get(item["id"]):
            made_by_model.status, made_by_model.output = call.status, call.output
        elif item["id"].startswith("exec-"):
            self._items[item["id"]] = call
            # A slow command can end in a later turn than its script.
            for script in self._scripts.get(self._turn_id, [])[-1:]:
                script.inner.append(call)

    def fill_in_commands(self, trace_root: Path) -> None:
        try:
            self._trace.fill_in_commands(trace_root, self._items)
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise ClientFailure(f"the trace of {self.client} has an unknown shape: {error!r}") from error

    def finish(self) -> None:
        if len(self._turns) < len(self.turns):
            raise ClientFailure("the session file is given twice")
        for printed, turn in zip(self._printed, self.turns, strict=False):
            # The session file keeps the name of the model that was asked for.
            if printed.rerouted:
                turn.rerouted, turn.answered_by = True, printed.answered_by
                turn.requests = [replace(each, model=min(turn.answered_by)) for each in turn.requests]
        for key, turn in self._turns.items():
            if (traced := self._trace.by_turn.get(key)) is not None:
                turn.calls += [self._items.get(item_id, each.call) for item_id, each in traced.items()]
            elif (inner := inner_calls(self._scripts.get(key, []))) is not None:
                turn.calls += inner
            else:
                turn.every_call = False
            turn.every_call &= not self._delegated
            # A reply without usage leaves no record.
            counted = turn.requests and len(self.requests) >= self._trace.replies
            if (turn.ended or self.stopped) and counted and not self._delegated:
                turn.total_the_requests()
        if not self.turns:
            self.turns = self._printed
        elif self._running_total and self.token_count:
            self._compare_totals(self._running_total)

    def _compare_totals(self, printed: Usage) -> None:
        if self.token_count < (printed.total_tokens or 0):
            raise ClientFailure(
                f"the session file of {self.client} is cut short: it has {self.token_count} tokens, "
                f"but {printed.total_tokens} were printed"
            )

    def windows(self, parts: Parts = unpriced) -> dict[Window, Usage]:
        found = windows(self.turns, parts)
        printed_to_the_end = self._printed and self._printed[-1].ended and not self._delegated
        if not self.requests and self._running_total and printed_to_the_end:
            counts = vars(self._running_total) | {"tool_calls": found["full_session"].tool_calls}
            found["full_session"] = Usage(**counts)
        return found

    def gaps(self) -> list[str]:
        if self._delegated:
            return ["Codex keeps what its subagents use in other sessions."]
        if not self._turns:
            return [
                "Codex prints only some calls and a running total. Add its session file, rollout-*.jsonl."
            ]
        advice = (
            "Only a trace shows every call of these scripts. Set CODEX_ROLLOUT_TRACE_ROOT; add trace.jsonl."
        )
        return [advice] * any(not turn.every_call for turn in self.turns)


def _usage(counts: Event) -> Usage:
    parts = ("cached_input_tokens", "cache_write_input_tokens", "reasoning_output_tokens")
    sent, written = number(counts, "input_tokens"), number(counts, "output_tokens")
    return tokens(sent, written, *(number(counts, key, absent=0) for key in parts))
