"""A stock Claude Code's output, with what only its transcripts show: subagents' requests, and hook text."""

from dataclasses import dataclass, field

from ...usage import anthropic_usage
from ..logs.claude_code import Reader, result_text
from ..logs.log import Event, text_of
from ..logs.turns import Call, Request


@dataclass
class _Thread:
    """One transcript. `reply` is the id of its latest reply, and `calls` are that reply's."""

    reply: tuple[str, int | None] | None = None
    counted: bool = False
    calls: list[Call] = field(default_factory=list)
    open_calls: dict[str, Call] = field(default_factory=dict)
    # What hooks added before each reply, and since the last.
    hook_texts: list[list[str]] = field(default_factory=lambda: [[]])


class StockReader(Reader):
    def __init__(self, version: str | None = None) -> None:
        super().__init__(version)
        self.subagents: set[str] = set()
        self.failed_hooks: list[str] = []
        # The tools that the client offered at any time, also those of a server that connected late.
        self.offered: set[str] = set()
        self._threads: dict[str, _Thread] = {}
        self._skills: dict[str, Call] = {}

    def take(self, event: Event) -> None:
        if self.source:
            self._record(event)
            return
        match event["type"], event.get("subtype"):
            case "system", "hook_response" if event.get("outcome", "success") != "success":
                self.failed_hooks.append(f"{event['hook_name']} ended as {event['outcome']}")
            case "system", "task_started" if event.get("task_type") == "local_agent":
                self.subagents.add(event["task_id"])
            case "system", "init":
                self.offered.update(event.get("tools", ()))
        # The output lacks the usage of a subagent in the background, so all of it comes from its transcript.
        if not event.get("parent_tool_use_id"):
            super().take(event)

    def worth_keeping(self, event: Event) -> bool:
        if "sessionId" not in event and "session_id" in event:
            return super().worth_keeping(event)
        return (event.get("attachment") or {}).get("type") == "hook_additional_context"

    def open_call(self, key: str, call: Call) -> None:
        super().open_call(key, call)
        if call.name == "Skill":
            self._skills[key] = call

    def _record(self, record: Event) -> None:
        subagent = record.get("agentId") or ""
        thread = self._threads.setdefault(subagent, _Thread())
        match record.get("type"):
            case "attachment":
                attachment = record["attachment"]
                if attachment["type"] == "hook_additional_context":
                    thread.hook_texts[-1] += attachment["content"]
                elif attachment["type"] == "deferred_tools_delta":
                    self.offered.update(attachment.get("addedNames", ()))
            case "assistant" if not record["message"]["model"].startswith("<"):
                self._reply(record["message"], thread, subagent)
            case "user":
                self._user(record, thread)

    def _reply(self, message: Event, thread: _Thread, subagent: str) -> None:
        usage = anthropic_usage(message.get("usage"))
        # Each block of a reply is a record. Some gateways give every reply the same id.
        if (reply := (message["id"], usage.input_tokens)) != thread.reply:
            thread.reply, thread.counted, thread.calls = reply, False, []
            thread.hook_texts.append([])
        if not subagent:
            return
        for block in message["content"]:
            if block["type"].endswith("tool_use"):
                call = thread.open_calls[block["id"]] = Call(block["name"], block["input"])
                thread.calls.append(call)
                self.turn.calls.append(call)
                if call.name == "Skill":
                    self._skills[block["id"]] = call
        # Until a reply is over, its count of output tokens is a placeholder.
        if message.get("stop_reason") and not thread.counted:
            thread.counted = True
            request = Request(message["model"], usage, thread.calls, thread.hook_texts[-2], subagent)
            self.count_request(self.turn, request)

    def _user(self, record: Event, thread: _Thread) -> None:
        content = record["message"]["content"]
        # A skill's text follows its result, as a message of its own.
        if skill := self._skills.pop(record.get("sourceToolUseID", ""), None):
            skill.output = text_of(content)
        for block in content if isinstance(content, list) else []:
            if block["type"] == "tool_result" and (call := thread.open_calls.pop(block["tool_use_id"], None)):
                call.output = result_text(block.get("content"))
                call.status = "failed" if block.get("is_error") else "ran"

    def finish(self) -> None:
        super().finish()
        own = (request for request in self.requests if not request.thread)
        for request, texts in zip(own, self._threads.get("", _Thread()).hook_texts, strict=False):
            request.hook_texts[:] = texts
