"""The transcripts that Claude Code keeps under ~/.claude/projects.

Each content block is a record that repeats its reply's usage. A fork copies its parent's records, and a
subagent has a file of its own. So all records are gathered first, and each reply is then counted once.
"""

from dataclasses import dataclass, field, replace

from ....errors import ClientFailure
from ....records import Usage
from ...usage import anthropic_usage
from .failures import api_error
from .log import Event, text_of
from .turns import Call, Request, Turn

_DELEGATING = ("Agent", "Task")
# The client's own notes, which it stores as the user's messages.
_NOT_TYPED = ("<task-notification", "<local-command", "<bash-", "[Request interrupted")


@dataclass
class _Prompt:
    # A slash command may never reach the model.
    needs_reply: bool


@dataclass
class _Reply:
    session: str
    model: str
    usage: Usage
    by_subagent: bool
    inherited: bool = True
    # Until a reply is over, its count of output tokens is a placeholder.
    over: bool = False
    # Each block is a record of its own, so a file may end before the calls that a reply makes.
    asks_for_tools: bool = False
    calls: dict[str, Call] = field(default_factory=dict)


@dataclass
class _Error:
    text: str


@dataclass
class _Compaction:
    pass


_Entry = _Prompt | _Reply | _Error | _Compaction


class Transcript:
    def __init__(self) -> None:
        self.gaps: list[str] = []
        # Each session's own running total by model, while no later reply has outdated it.
        self._totals: dict[str, Event] = {}
        self._entries: list[tuple[str, _Entry]] = []
        self._time = ""
        self._replies: dict[tuple[str, int | None], _Reply] = {}
        self._first_seen_in: dict[str, str] = {}
        # Sessions that share a record share one set here.
        self._families: dict[str, set[str]] = {}
        self._subagents: set[str] = set()
        self._subagent_of_call: dict[str, str | None] = {}

    def take(self, record: Event) -> None:
        session, kind = record["sessionId"], record.get("type")
        self._time = record.get("timestamp") or self._time
        if kind == "cost-state":
            self._totals[session] = record["modelUsage"]
        if kind not in ("user", "assistant", "system"):
            return
        self._families.setdefault(session, {session})
        repeated = record.get("uuid") in self._first_seen_in
        if uuid := record.get("uuid"):
            self._relate(session, self._first_seen_in.setdefault(uuid, session))
        if record.get("isSidechain"):
            self._subagents.add(record.get("agentId", ""))
        if kind == "assistant" and not record["message"]["model"].startswith("<"):
            self._reply(record)
        elif not repeated and (entry := self._other(record)):
            self._entries.append((self._time, entry))

    def _relate(self, one: str, other: str) -> None:
        if other not in self._families[one]:
            family = self._families[one] | self._families[other]
            self._families.update(dict.fromkeys(family, family))

    def _reply(self, record: Event) -> None:
        message, session = record["message"], record["sessionId"]
        usage = anthropic_usage(message.get("usage"))
        # Some gateways give every reply the same id, but no two requests of a conversation are equally long.
        key = (message["id"], usage.input_tokens)
        if key not in self._replies:
            self._replies[key] = _Reply(session, message["model"], usage, bool(record.get("isSidechain")))
            self._entries.append((self._time, self._replies[key]))
            if not record.get("isSidechain"):
                self._totals.pop(session, None)
        reply = self._replies[key]
        self._relate(session, reply.session)
        if (usage.output_tokens or 0) > (reply.usage.output_tokens or 0):
            reply.usage = usage
        reply.by_subagent &= bool(record.get("isSidechain"))
        reply.inherited &= "forkedFrom" in record or record.get("requestSessionId", session) != session
        reply.over |= message.get("stop_reason", "") is not None
        reply.asks_for_tools |= message.get("stop_reason") == "tool_use"
        for block in message["content"]:
            if block["type"].endswith("tool_use"):
                reply.calls[block["id"]] = Call(block["name"], block.get("input"))

    def _other(self, record: Event) -> _Entry | None:
        if record["type"] == "system":
            return _Compaction() if record.get("subtype") == "compact_boundary" else None
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            details = record.get("toolUseResult")
            if isinstance(details, dict) and "agentId" in details:
                self._subagent_of_call[results[0]["tool_use_id"]] = details["agentId"]
            elif results[0].get("is_error"):
                self._subagent_of_call[results[0]["tool_use_id"]] = None
            return None
        text = text_of(content)
        if any(record.get(mark) for mark in ("isSidechain", "isMeta", "isCompactSummary")):
            return None
        if record["type"] == "assistant":
            return _Error(text) if record.get("isApiErrorMessage") else None
        return None if text.startswith(_NOT_TYPED) else _Prompt(not text.startswith("<command-"))

    def running_total(self) -> Event | None:
        """It has compaction and side models too. A fork's takes in its parent's, and is no use."""
        if len(self._families) != 1 or any(reply.inherited for reply in self._replies.values()):
            return None
        return self._totals.get(next(iter(self._families)))

    def turns(self) -> list[Turn]:
        if any(len(family) < len(self._families) for family in self._families.values()):
            raise ClientFailure("these are transcripts of different sessions")
        spans: list[list[_Entry]] = [[]]
        for _, entry in sorted(self._entries, key=lambda timed: timed[0]):
            if isinstance(entry, _Prompt) and any(isinstance(each, _Reply | _Error) for each in spans[-1]):
                spans.append([])
            spans[-1].append(entry)
        turns = [self._turn(span) for span in spans if _is_own_turn(span)]
        for turn in turns[:-1]:
            turn.ended = True
        if turns and not _is_own_turn(spans[-1]) and _Compaction() in spans[-1]:
            self._leave_out_compaction(turns[-1])
        return turns

    def _turn(self, span: list[_Entry]) -> Turn:
        turn, subagent_missing = Turn(), False
        for entry in span:
            if isinstance(entry, _Error):
                turn.ended, turn.error = True, api_error(entry.text)
            elif isinstance(entry, _Reply) and not entry.inherited:
                turn.calls += entry.calls.values()
                turn.requests.append(Request(entry.model, self._final_usage(entry)))
                subagent_missing |= any(self._lacks_subagent(key, call) for key, call in entry.calls.items())
                if not entry.by_subagent:
                    turn.ended, turn.error = not (entry.calls or entry.asks_for_tools), None
        if turn.requests or turn.ended:
            turn.total_the_requests()
        if _Compaction() in span:
            self._leave_out_compaction(turn)
        if subagent_missing:
            turn.totals, turn.every_call = None, False
            self.gaps.append("A subagent's transcript is missing. Add SESSION/subagents/agent-*.jsonl.")
        return turn

    def _leave_out_compaction(self, turn: Turn) -> None:
        turn.totals = None
        self.gaps.append("Claude Code's transcript does not show what a compaction used.")

    def _final_usage(self, reply: _Reply) -> Usage:
        if reply.over:
            return reply.usage
        self.gaps.append("The transcript has a reply without its final count of output tokens.")
        return replace(reply.usage, output_tokens=None, total_tokens=None)

    def _lacks_subagent(self, key: str, call: Call) -> bool:
        if call.name not in _DELEGATING:
            return False
        if key not in self._subagent_of_call:
            return not self._subagents
        subagent = self._subagent_of_call[key]
        return subagent is not None and subagent not in self._subagents


def _is_own_turn(span: list[_Entry]) -> bool:
    if replies := [entry for entry in span if isinstance(entry, _Reply)]:
        return not all(reply.inherited for reply in replies)
    return any(isinstance(entry, _Error) or entry == _Prompt(needs_reply=True) for entry in span)
