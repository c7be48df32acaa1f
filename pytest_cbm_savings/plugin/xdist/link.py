"""Calls from an xdist worker to the controller, over a channel of their own.

Each message is one ASCII string of JSON, since the channel cannot carry every type. The methods' annotations
say how to read arguments and results.
"""

import json
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_type_hints

import msgspec

from ...errors import Halted, InfrastructureError, describe
from ...redaction import Redactor


@cache
def _types(method: Callable[..., Any]) -> tuple[list[Any], Any]:
    hints = get_type_hints(method)
    returned = hints.pop("return")
    return list(hints.values()), returned


def _message(*parts: object) -> str:
    return json.dumps(msgspec.to_builtins(parts))


def serve(channel: Any, objects: Callable[[str], object]) -> None:
    """`objects` gives the one object of the class with that name."""

    def answer(message: str) -> None:
        try:
            kind, method, arguments = json.loads(message)
            call = getattr(objects(kind), method)
            reply = _message("returned", call(*map(msgspec.convert, arguments, _types(call)[0])))
        except Halted as halted:
            reply = _message("halted", str(halted))
        except Exception as error:
            reply = _message("failed", describe(error))
        if not channel.isclosed():
            channel.send(reply)

    channel.setcallback(answer)


class Link:
    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._turn = threading.Lock()
        # The controller does not know the keys of another machine.
        self.redactor = Redactor([])

    def to(self, kind: type) -> Any:
        """What stands for the controller's object of this class."""
        return _Remote(partial(self._call, kind))

    def _call(self, kind: type, method: str, *arguments: object) -> Any:
        with self._turn:
            try:
                self._channel.send(_message(kind.__name__, method, self.redactor.record(arguments)))
                outcome, value = json.loads(self._channel.receive())
            except (EOFError, OSError) as error:
                raise Halted("xdist's controller has gone") from error
        if outcome != "returned":
            raise (Halted if outcome == "halted" else InfrastructureError)(value)
        return msgspec.convert(value, _types(getattr(kind, method))[1])


class _Remote:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)
