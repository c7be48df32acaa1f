"""Codex's trace, the only record of every call that its scripts make."""

import json
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any

from .log import Event
from .turns import Call

SHELL = ("exec_command", "write_stdin")
# A payload is the lengths of its id and of its JSON, and then those two.
_LENGTHS = struct.Struct("<HQ")


@dataclass
class Traced:
    """The trace's events hold only the start of the arguments. The whole, and the result, are payloads."""

    call: Call
    invocation: str
    result: str | None = None


class Trace:
    def __init__(self) -> None:
        self.replies = 0
        self.by_turn: dict[str, dict[str, Traced]] = {}
        self.ended_turns: set[str] = set()

    def take(self, event: Event) -> None:
        payload = event["payload"]
        self.replies += payload["type"] == "inference_completed"
        if not (turn_id := event.get("codex_turn_id")):
            return
        calls = self.by_turn.setdefault(turn_id, {})
        if payload["type"] == "codex_turn_ended":
            self.ended_turns.add(turn_id)
        elif payload["type"] == "tool_call_started" and payload["requester"]["type"] != "model":
            namespace, _, name = payload["summary"]["label"].rpartition(".")
            call = Call(full_name(namespace, name), parsed(payload["summary"]["input_preview"]))
            calls[payload["tool_call_id"]] = Traced(call, _id_of(payload["invocation_payload"]))
        elif payload["type"] == "tool_call_ended" and (traced := calls.get(payload["tool_call_id"])):
            traced.call.status = "ran" if payload["status"] == "completed" else "refused"
            # A call that was interrupted has no result.
            traced.result = payload["result_payload"] and _id_of(payload["result_payload"])

    def fill_in_commands(self, root: Path, reported: Collection[str]) -> None:
        """Give the commands that Codex did not report their whole arguments and their output."""
        # Each process has a folder, runs one turn, and numbers its payloads from 1.
        for folder in sorted(root.iterdir()):
            events = (folder / "trace.jsonl").read_bytes()
            hidden = [
                traced
                for turn_id, calls in self.by_turn.items()
                if turn_id.encode() in events
                for key, traced in calls.items()
                if key not in reported and traced.call.status == "ran" and traced.call.name in SHELL
            ]
            wanted = {key for traced in hidden for key in (traced.invocation, traced.result)}
            payloads = dict(_payloads(folder, wanted)) if wanted else {}
            for traced in hidden:
                traced.call.arguments = parsed(payloads[traced.invocation]["payload"]["arguments"])
                traced.call.output = payloads[str(traced.result)]["value"]["output"]


def _id_of(reference: Event) -> str:
    return str(reference["raw_payload_id"])


def _payloads(folder: Path, wanted: Collection[str | None]) -> Iterator[tuple[str, Any]]:
    import zstandard

    for shard in sorted(folder.glob("payloads/*.zst")):
        with suppress(zstandard.ZstdError, struct.error), zstandard.open(shard) as raw:
            file = BufferedReader(raw)
            while head := file.read(_LENGTHS.size):
                key, body = (file.read(length) for length in _LENGTHS.unpack(head))
                if key.decode() in wanted:
                    yield key.decode(), json.loads(body)


def full_name(namespace: str | None, name: str) -> str:
    return name if namespace in (None, "", "functions") else f"{namespace}__{name}"


def parsed(arguments: Any) -> object:
    """Arguments are JSON text, except a script's."""
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(arguments)
    return arguments
