"""Codex's three logs.

Its standard output has the thread's running total and leaves out some calls. The session file has each
request and each call that the model made itself. The trace adds the calls that the model's scripts made.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from ....errors import ApiFailure, ClientFailure
from ....records import Usage, Window
from .codex_forks import Lineage
from .codex_scripts import inner_calls
from .codex_trace import Trace, full_name, parsed
from .failures import api_error
from .log import Event, Log, number, text_of
from .turns import Call, Parts, Turn, tokens, unpriced, windows

_REROUTED = re.compile(r"model rerouted: (\S+) -> (\S+)")
_COUNTS = (
    "input_tokens",
    "output_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "reasoning_output_tokens",
)


class Reader(Log):
    title = "Codex"
    known_version = "0.177.4"
    flags = "exec --json"
    # The calls after which a session's own file no longer holds all that it used.
    delegating: ClassVar[tuple[str, ...]] = ("spawn_agent", "collab_tool_call")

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
        self._lineage = Lineage()
        # The session file's running total, which in a fork takes in the parent's.
        self._thread_counts: Event | None = None
        self._turn_has_records = False
        # The oldest files mark neither the start of a turn nor its end.
        self._marks_turns = False
        self._dropped_reply = False

    def take(self, event: Event) -> None:
        if "rollout_id" in event:
            self._trace.take(event)
        elif "payload" in event:
            self._session_file(event["type"], event["payload"], event.get("timestamp"))
        else:
            self._output(event)

    def take_stderr(self, line: str) -> None:
        # Codex does not know a refusal's form. It drops the message, and ends the turn as a success.
        self._dropped_reply |= "failed to parse ResponseItem" in line

    def exited(self, status: int | None) -> None:
        if self._dropped_reply and self.turns and not (self.turn.answer or self.turn.error):
            self.turn.error = ApiFailure("the reply was a refusal, or in another form that it cannot read")
        self._dropped_reply = False

    def end_of_output(self) -> None:
        self._lineage.end_of_file()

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
                self.session_id = event["thread_id"]
                self._lineage.note_thread(event["thread_id"])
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
        self._delegated |= item["type"] in self.delegating
        self._model_spoke |= item["type"] != "error"
        if item["type"] == "error" and (found := _REROUTED.match(item["message"])):
            turn, (asked, other) = self._printed[-1], found.groups()
            turn.rerouted = True
            turn.answered_by |= {asked, other} if self._model_spoke else {other}

    def _session_file(self, record: str, payload: Event, written_at: str | None) -> None:
        kind = payload.get("type") if record == "event_msg" else None
        self._marks_turns |= kind == "task_started"
        if record == "session_meta":
            self._lineage.note_header(payload)
            self.version = self.version or payload.get("cli_version")
        elif kind == "task_started" or (kind == "user_message" and not self._marks_turns):
            self._start_turn(payload, written_at)
        elif kind == "token_count":
            self._running_count(payload.get("info"))
        elif not self._lineage.in_copy:
            self._within_turn(record, payload)

    def _start_turn(self, payload: Event, written_at: str | None) -> None:
        key = payload.get("turn_id") or f"turn {len(self.turns)}"
        self._lineage.note_turn(payload, written_at, seen_before=key in self._turns)
        if not self._lineage.in_copy:
            self._turn_id, self._turn_has_records = key, False
            self.turns.append(self._turns.setdefault(key, Turn()))

    def _running_count(self, info: Event | None) -> None:
        """All that older versions keep of a request. They repeat it whenever a rate limit moves."""
        if not info:
            return
        earlier, total = self._thread_counts, info["total_token_usage"]
        self._thread_counts = total
        if self._lineage.in_copy or self._turn_has_records or total == earlier:
            return
        counts = info.get("last_token_usage") or total
        if earlier and total["input_tokens"] >= earlier["input_tokens"] and not self._lineage.forked:
            counts = {key: number(total, key, absent=0) - number(earlier, key, absent=0) for key in _COUNTS}
        # After a compaction or an overflow there is an estimate, with no input.
        if counts["input_tokens"]:
            self.add_request(self.turn, None, _usage(counts))

    def _prefer_records(self) -> None:
        """A turn that has a record of each request needs nothing from the running count."""
        while not self._turn_has_records and self.turn.requests:
            self.turn.requests.pop()
            self.token_count -= self.requests.pop().usage.total_tokens or 0
        self._turn_has_records = True

    def _within_turn(self, record: str, payload: Event) -> None:
        match record, payload.get("type"):
            case "event_msg", "agent_message" if not self._marks_turns:
                self.turn.ended = True
            case "event_msg", "error" if self.turns:
                self.turn.error = api_error(payload["message"], code=payload.get("codex_error_info"))
                self.turn.ended |= not self._marks_turns
            case "token_usage_record", _:
                self._prefer_records()
                self.add_request(self.turn, payload.get("model"), _usage(payload["usage"]))
                self.turn.answered_by.update(filter(None, [payload.get("model")]))
            case "event_msg", "item_completed":
                self._item(payload["item"])
            case "event_msg", "task_complete" | "turn_aborted":
                self.turn.ended, self.turn.answer = True, payload.get("last_agent_message") or ""
                if error := payload.get("error"):
                    self.turn.error = api_error(error["message"], code=error.get("codex_error_info"))
                elif payload["type"] == "turn_aborted":
                    self.turn.error = ClientFailure(f"{self.client} was interrupted")
            case "response_item", "message":
                metadata = payload.get("internal_chat_message_metadata_passthrough") or {}
                if "hooks.additional_context" in (metadata.get("content_item_kinds") or ()):
                    self.hook_texts.append(text_of(payload["content"]))
            case "response_item", str(kind) if kind.endswith("_call"):
                self._call(kind, payload)
            case "response_item", str(kind) if kind.endswith("_output"):
                if call := self.open_calls.pop(payload["call_id"], None):
                    self._close(call, text_of(payload.get("output") or _found_tools(payload)))

    def _call(self, kind: str, payload: Event) -> None:
        name = full_name(payload.get("namespace"), payload.get("name") or kind.removesuffix("_call"))
        call = Call(name, parsed(payload.get("arguments", payload.get("input", payload.get("action")))))
        self.open_call(payload.get("call_id", ""), call)
        self.turn.ended &= self._marks_turns
        self._delegated |= name.endswith(self.delegating)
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
        self._lineage.require_one()
        if len(self._turns) < len(self.turns):
            raise ClientFailure("the session file is given twice")
        for printed, turn in zip(self._printed, self.turns, strict=False):
            # The session file keeps the name of the model that was asked for.
            if printed.rerouted:
                turn.rerouted, turn.answered_by = True, printed.answered_by
                turn.requests = [replace(each, model=min(turn.answered_by)) for each in turn.requests]
        for key, turn in self._turns.items():
            trace_is_cut = turn.ended and not self.stopped and key not in self._trace.ended_turns
            if (traced := self._trace.by_turn.get(key)) is not None and not trace_is_cut:
                turn.calls += [self._items.get(item_id, each.call) for item_id, each in traced.items()]
            elif (inner := inner_calls(self._scripts.get(key, []))) is not None:
                turn.calls += inner
            else:
                turn.every_call = False
            turn.every_call &= not (self._delegated or self._lineage.uncertain)
            # A reply without usage leaves no record.
            counted = turn.requests and len(self.requests) >= self._trace.replies
            if (turn.ended or self.stopped) and counted and not (self._delegated or self._lineage.uncertain):
                turn.total_the_requests()
        if not self.turns:
            self.turns = self._printed
        elif self._running_total and self.token_count:
            self._compare_totals(self._running_total)

    def _compare_totals(self, printed: Usage) -> None:
        recorded = self.token_count
        if self._lineage.forked and self._thread_counts:
            recorded = _usage(self._thread_counts).total_tokens or 0
        if recorded < (printed.total_tokens or 0):
            raise ClientFailure(
                f"the session file of {self.client} is cut short: it has {recorded} tokens, "
                f"but {printed.total_tokens} were printed"
            )

    def windows(self, parts: Parts = unpriced) -> dict[Window, Usage]:
        found = windows(self.turns, parts)
        printed_to_the_end = self._printed and self._printed[-1].ended and not self._delegated
        if not self.requests and self._running_total and printed_to_the_end and not self._lineage.forked:
            counts = vars(self._running_total) | {"tool_calls": found["full_session"].tool_calls}
            found["full_session"] = Usage(**counts)
        return found

    def gaps(self) -> list[str]:
        if self._delegated:
            return ["Codex keeps what its subagents use in other sessions."]
        if self._lineage.uncertain:
            return ["Nothing shows where this fork's copy of its parent ends. Give the parent's file first."]
        if not self._turns:
            return [
                "Codex prints only some calls, and a running total that in a fork includes the parent's. "
                "Add its session file, rollout-*.jsonl."
            ]
        advice = (
            "Only a trace shows every call of these scripts. Set CODEX_ROLLOUT_TRACE_ROOT; add trace.jsonl."
        )
        return [] if all(turn.every_call for turn in self.turns) else [advice]


def _found_tools(result: Event) -> str:
    """What a tool search gives back."""
    return json.dumps(result["tools"]) if "tools" in result else ""


def _usage(counts: Event) -> Usage:
    parts = ("cached_input_tokens", "cache_write_input_tokens", "reasoning_output_tokens")
    sent, written = number(counts, "input_tokens"), number(counts, "output_tokens")
    return tokens(sent, written, *(number(counts, key, absent=0) for key in parts))
