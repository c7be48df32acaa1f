"""Questions in YAML.

Values are built from the parser's events, not loaded. Loading would read `no` as false and `0123` as 83,
accept duplicate keys, and lose the line numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from ..errors import InputError
from .questions import MAX_DEPTH, Location, place_key
from .schema import Place
from .text import tidy_key

MAX_ALIASED_VALUES = 1_000_000
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class _Node:
    value: "str | list[_Node] | dict[str, _Node] | None"
    line: int
    size: int = 1


class _Builder:
    def __init__(self, text: str, shown: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._shown = shown
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0

    def documents(self) -> Iterator[_Node]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._node(event, 0)

    def _refuse(self, line: int, cause: str) -> InputError:
        return InputError(f"{self._shown}:{line}: {cause}")

    def _node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise self._refuse(line, f"nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(event.value if event.style or event.value not in _NULLS else None, line)
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(child, depth + 1))
            value = children if isinstance(event, yaml.SequenceStartEvent) else self._mapping(children)
            node = _Node(value, line, 1 + sum(child.size for child in children))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, name: str, line: int) -> _Node:
        if name not in self._anchors:
            raise self._refuse(line, f"*{name} names no anchor. Quote text that begins with *.")
        self._aliased += self._anchors[name].size
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._refuse(line, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        return self._anchors[name]

    def _mapping(self, children: list[_Node]) -> dict[str, _Node]:
        merged: dict[str, _Node] = {}
        own: dict[str, _Node] = {}
        for key, item in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise self._refuse(key.line, "a key must be text")
            if key.value == "<<" and isinstance(item.value, dict):
                merged |= item.value
            elif key.value in own:
                raise self._refuse(key.line, f"the key {key.value!r} is given twice. Is a '- ' missing?")
            else:
                own[key.value] = _Node(item.value, key.line, item.size)
        return merged | own


def read_yaml(text: str, shown: str) -> Iterator[tuple[object, Location]]:
    try:
        documents = list(_Builder(text, shown).documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{shown}:{line}: not valid YAML: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{shown}:{line}: not valid YAML: {error.reason}") from error
    for document in documents:
        if isinstance(document.value, dict) and [tidy_key(key) for key in document.value] == ["questions"]:
            (document,) = document.value.values()
        if isinstance(document.value, str):
            raise InputError(
                f"{shown}:{document.line}: expected a list of questions, each starting with '- '"
            )
        for node in document.value if isinstance(document.value, list) else [document]:
            if node.value is not None:
                location = Location(shown, node.line)
                yield _plain(node, (), location), location


def _plain(node: _Node, place: Place, location: Location) -> object:
    if len(place) > MAX_DEPTH:
        raise InputError(f"{location.file}:{node.line}: nested deeper than the limit of {MAX_DEPTH}")
    if node.line != location.line:
        location.lines[place_key(place)] = node.line
    if isinstance(node.value, dict):
        return {key: _plain(item, (*place, key), location) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_plain(item, (*place, index), location) for index, item in enumerate(node.value)]
    return node.value
