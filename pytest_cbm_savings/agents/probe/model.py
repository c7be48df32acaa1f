"""Runs a strategy in the built-in loop, and counts what a model would have been sent and have written."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import tokenizers

from ...errors import BudgetSpent, InputError
from ...records import AgentInfo, ToolResult, Usage
from ...redaction import encodable
from ..protocol import Reply, ToolCall
from ..session import CUT_NOTICE, AgentSession
from .on_files import FileStrategy
from .on_graph import GraphStrategy
from .strategy import Steps, Strategy, answer


class ProbeModel:
    def __init__(self, tokenizer: str) -> None:
        """`tokenizer` is the path of a tokenizer.json, or a Hugging Face name with an optional @revision."""
        name, _, revision = tokenizer.partition("@")
        try:
            if tokenizer.endswith(".json"):
                path = Path(tokenizer)
                label = f"{path.name} (SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()[:12]})"
                loaded = tokenizers.Tokenizer.from_file(tokenizer)
            else:
                label, loaded = tokenizer, tokenizers.Tokenizer.from_pretrained(name, revision or "main")
            self._tokenizer = loaded.compile()
        except Exception as error:  # the hub's client and the tokenizer raise many kinds
            raise InputError(
                f"The probe's tokenizer {tokenizer} cannot be loaded: {error}\n"
                "Without access to Hugging Face, set `tokenizer` to the path of a tokenizer.json."
            ) from error
        self.info = AgentInfo(name="probe", model=None, client="probe", tokenizer=label)
        self.count_repeated = lru_cache(maxsize=8)(self.count)

    def count(self, text: str) -> int:
        options = {"add_special_tokens": False, "encode_special_tokens": True}
        return len(self._tokenizer.encode(encodable(text), padding=None, truncation=None, **options))

    def converse(self, session: AgentSession) -> "_Conversation":
        return _Conversation(self, session)

    async def check(self) -> str:
        return "Its tokenizer loads."

    async def close(self) -> None:
        pass


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class _Conversation:
    def __init__(self, model: ProbeModel, session: AgentSession) -> None:
        assert session.target
        strategy: Strategy = (
            GraphStrategy(session.project, session.worktree) if session.project else FileStrategy()
        )
        self._tasks: list[Steps[str | None]] = [strategy.orient()] if session.orientation else []
        self._tasks.append(answer(strategy, session.question, session.target))
        self._count = model.count
        schemas = _compact([vars(tool) for tool in session.tools])
        self._context = model.count_repeated(session.system_prompt) + model.count_repeated(schemas)
        self._results: list[ToolResult] | None = None

    def ask(self, text: str) -> None:
        self._context += self._count(text)
        self._steps, self._results = self._tasks.pop(0), None

    def give(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        if any(result.text.endswith(CUT_NOTICE) for result in results):
            raise BudgetSpent("a result was cut at max-tool-output-chars")
        self._context += sum(self._count(result.text) for result in results)
        self._results = list(results)

    async def reply(self) -> Reply:
        try:
            text, turn = "", next(self._steps) if self._results is None else self._steps.send(self._results)
        except StopIteration as finished:
            text, turn = finished.value or "Ready.", []
        written = [text, *(_compact({"name": name, "arguments": arguments}) for name, arguments in turn)]
        sent, output = self._context, sum(map(self._count, written))
        self._context += output
        calls = tuple(ToolCall(str(index), *call) for index, call in enumerate(turn))
        return Reply(text, calls, Usage(sent, output, sent + output))
