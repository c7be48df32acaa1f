"""Reads CBM's replies: JSON, and the text of both 0.10 and the leaner later versions."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ....errors import InfrastructureError, PreflightFailure

Row = dict[str, Any]

_CELL = re.compile(r'@\d+\+\S*|"(?:[^"\\]|\\.)*"|\S*(?= |$)')
_COUNTS = "total|total_results|total_grep_matches|callers_total|callees_total"
_COUNTS_IN_TEXT = re.compile(rf"(?m)^(?:{_COUNTS}|results|rows|callers|callees): (\d{{1,9}})\b")
_COUNTS_IN_JSON = re.compile(rf'[{{,]\s*"(?:{_COUNTS})":\s*(\d{{1,9}})')
_GROUP = re.compile(r"(.*?)(?: \((.*)\))?:")


class UnknownShape(InfrastructureError):
    kind = "unreadable CBM reply"

    def __init__(self, wanted: str, text: str) -> None:
        super().__init__(f"expected {wanted} from CBM, but got {text[:200]!r}")


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise UnknownShape("a JSON object", text)
    return value


def indexed(text: str) -> dict[str, Any]:
    """The reply of an index run that succeeded."""
    reply = json_object(text)
    if reply.get("status") != "indexed" or not reply.get("project"):
        raise PreflightFailure(f"index_repository gave status {reply.get('status')!r}, not 'indexed'")
    return reply


def is_reply(text: str) -> bool:
    """Whether it has the outward form of any of CBM's replies."""
    return bool(
        (re.match(r'\{\s*"\w+":', text) and text.rstrip().endswith("}")) or re.search(r"(?m)^\w+:\s", text)
    )


def is_empty(text: str) -> bool:
    """Whether every count of results in it is 0. A snippet or an overview has none."""
    counts = re.findall(_COUNTS_IN_JSON if text.startswith("{") else _COUNTS_IN_TEXT, text)
    return bool(counts) and not any(map(int, counts))


def fields(text: str) -> dict[str, Any]:
    """The top-level values of a reply, such as a snippet's `file_path` and `source`."""
    if text.startswith("{"):
        return json_object(text)
    found: dict[str, Any] = {}
    for key, value, block in re.findall(r"^(\w+): ?(.*)\n?((?:  .*\n?)*)", text, re.MULTILINE):
        found[key] = re.sub(r"(?m)^  ", "", block) if value.startswith("|") else _unquote(value)
    return found


def table(text: str, name: str) -> list[Row]:
    """The rows of a table by column name. Grouped rows get their group's `qn` and `file`.

    A reply that does not hold as many rows as it announces is an error, never a short list.
    """
    try:
        return _json_table(json_object(text), name) if text.startswith("{") else _text_table(text, name)
    except (KeyError, TypeError, ValueError) as error:
        raise UnknownShape(f"a table of {name}", text) from error


def next_offset(text: str, offset: int, received: int) -> int | None:
    """Where the next page begins, if this one, asked for at `offset`, is not the last."""
    reply = fields(text)
    if reply.get("has_more") not in (True, "true"):
        return None
    following = str(reply.get("next_offset", offset + received))
    if not following.isdecimal() or int(following) <= offset:
        raise UnknownShape("a page that leads on to the next", text)
    return int(following)


def _json_table(payload: dict[str, Any], name: str) -> list[Row]:
    holder = payload.get(name, payload)
    if isinstance(holder, list) and all(isinstance(row, dict) for row in holder):
        return holder
    holder = holder if isinstance(holder, dict) else payload
    groups = holder.get("groups", [holder])
    # Only query_graph says `columns`.
    columns = holder["columns"] if "columns" in holder else holder["cols"]
    return [
        _complete(dict(zip(columns, row, strict=True)), group.get("qn_prefix"), group.get("file"))
        for group in groups
        for row in group["rows"]
    ]


def _text_table(text: str, name: str) -> list[Row]:
    header = re.search(rf"^{name}: (\d+)  \((cols|rows): ([^;)]*).*\n?", text, re.MULTILINE)
    if not header:
        raise ValueError(name)
    count, grouped, columns = int(header[1]), header[2] == "rows", header[3].split()
    has_refs = re.search(rf"^{name}_refs: ", text, re.MULTILINE)
    prefixes = {row["id"]: row["prefix"] for row in _text_table(text, f"{name}_refs")} if has_refs else {}
    rows: list[Row] = []
    prefix = file = None
    for line in takewhile(lambda _: len(rows) < count, text[header.end() :].split("\n")):
        if line.startswith("  "):
            rows.append(_complete(dict(zip(columns, _cells(line[2:], prefixes), strict=True)), prefix, file))
        elif grouped and (group := _GROUP.fullmatch(line)):
            prefix, file = _unquote(group[1]), group[2] and _unquote(group[2])
        else:
            break
    if len(rows) != count:
        raise ValueError(name)
    return rows


def _cells(line: str, prefixes: dict[str, str]) -> Iterator[str]:
    at = 0
    while at <= len(line) and (match := _CELL.match(line, at)):
        cell, at = match[0], match.end() + 1
        if prefixes and (reference := re.fullmatch(r"@(\d+)\+(.*)", cell)):
            yield prefixes[reference[1]] + reference[2]
        else:
            yield "" if cell == "-" else _unquote(cell)


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return str(json.loads(cell, strict=False))
    return cell


def _complete(row: Row, prefix: str | None, file: str | None) -> Row:
    if prefix is not None:
        row["qn"] = f"{prefix}.{row['name']}" if prefix else row["name"]
    elif "qn" in row:
        row.setdefault("name", row["qn"].rpartition(".")[2])
    if file is not None:
        row["file"] = file
    return row


def definitions(rows: list[Row], name: str) -> list[Row]:
    """The definitions of exactly this name among the rows of `search_graph`, which also hold near misses."""
    others = ("File", "Folder", "Module", "Package", "Project", "Section", "Decorator", "Branch")
    return [
        row
        for row in rows
        if row.get("name") == name
        and row.get("label") not in others
        and re.fullmatch(r"\d+-\d+", str(row.get("lines")))
        and not str(row.get("file", "<")).startswith("<")
    ]
