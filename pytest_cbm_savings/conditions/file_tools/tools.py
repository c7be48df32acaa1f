"""The three tools' schemas, `list_files`, `read_file`, and the checking of a call's arguments."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec

from ...records import ToolResult, ToolSpec
from ...source import split_lines
from .search import grep, shortened
from .view import MAX_FILE_BYTES, FileView, Refusal

MAX_LINE = 2000
_TYPES = {"string": str, "integer": int, "boolean": bool}


def _spec(name: str, description: str, required: list[str], **arguments: tuple[str, str]) -> ToolSpec:
    properties = {key: {"type": kind, "description": text} for key, (kind, text) in arguments.items()}
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": required})


SPECS = (
    _spec(
        "list_files",
        "List a directory, or find files by glob. Directories end in / and show how many files they hold.",
        [],
        path=("string", "Directory, from the repository's root. Default: the root."),
        glob=("string", "List every file below path that matches, such as *.py or src/**/*.{ts,tsx}."),
        depth=("integer", "Levels to show when there is no glob. Default 1."),
        limit=("integer", "Most entries to show. Default 200."),
        offset=("integer", "Entries to skip."),
    ),
    _spec(
        "grep",
        "Search file contents with a regular expression. Gives path:line:text for each matching line.",
        ["pattern"],
        pattern=("string", "Perl-style regular expression."),
        path=("string", "File or directory to search. Default: the whole repository."),
        glob=("string", "Search only files that match, such as *.py. A leading ! excludes."),
        output=("string", "lines (default), files for only their paths, or counts for matches per file."),
        context=("integer", "Lines to show before and after each match."),
        ignore_case=("boolean", "Ignore letter case."),
        literal=("boolean", "Take the pattern as plain text."),
        multiline=("boolean", "Let a match span lines."),
        limit=("integer", "Most results to show. Default 100."),
        offset=("integer", "Results to skip."),
    ),
    _spec(
        "read_file",
        "Read a file, or a range of it, with line numbers.",
        ["path"],
        path=("string", "File, from the repository's root."),
        offset=("integer", "First line to read. Default 1."),
        limit=("integer", "Most lines to read. Default 2000."),
    ),
)


def list_files(
    view: FileView, path: str = ".", glob: str = "", depth: int = 1, limit: int = 200, offset: int = 0
) -> str:
    entries = view.files_in(path, glob)
    if not glob:
        located = view.locate(path)
        levels = max(depth, 1) + (located.count("/") + 1 if located else 0)
        counts = Counter(
            file if file.count("/") < levels else "/".join(file.split("/")[:levels]) + "/" for file in entries
        )
        entries = [f"{name} ({count})" if name.endswith("/") else name for name, count in counts.items()]
    shown = entries[offset : offset + limit]
    if (rest := len(entries) - offset - limit) > 0:
        shown.append(f"[{rest} more. Continue with offset={offset + limit}.]")
    return "\n".join(shown) or "No files match."


def read_file(view: FileView, path: str, offset: int = 1, limit: int = 2000) -> str:
    located = view.locate(path)
    if not view.is_file(located):
        view.files_in(path)
        raise Refusal(f"{path} is a directory. Use list_files.")
    if (text := view.text(located)) is None:
        raise Refusal(f"{path} is binary, or larger than {MAX_FILE_BYTES // 2**20} MiB.")
    lines, first = split_lines(text), max(offset, 1)
    wanted = enumerate(lines[first - 1 : first - 1 + limit], first)
    shown = [f"{number}\t{shortened(line, MAX_LINE)}" for number, line in wanted]
    if not shown or first - 1 + limit < len(lines):
        shown.append(f"[The file has {len(lines)} lines.]")
    return "\n".join(shown)


_FUNCTIONS: dict[str, Callable[..., str]] = {"list_files": list_files, "grep": grep, "read_file": read_file}
_SCHEMAS = {spec.name: spec.parameters for spec in SPECS}


async def run_file_tool(view: FileView, name: str, arguments: dict[str, Any]) -> ToolResult:
    try:
        return ToolResult(await asyncio.to_thread(_FUNCTIONS[name], view, **_checked(name, arguments)))
    except Refusal as refusal:
        return ToolResult(str(refusal), is_error=True)
    except (OSError, UnicodeError) as error:
        return ToolResult(f"The path cannot be read: {getattr(error, 'strerror', error)}", is_error=True)


def _checked(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Models send null for what they leave out, and numbers as text. Neither should cost them a turn."""
    properties = _SCHEMAS[name]["properties"]
    checked: dict[str, Any] = {}
    for key, value in arguments.items():
        if key not in properties:
            raise Refusal(f"{name} has no argument {key}. It takes: {', '.join(properties)}.")
        if value is None or (key == "limit" and value == 0):
            continue
        try:
            checked[key] = msgspec.convert(value, _TYPES[properties[key]["type"]], strict=False)
        except msgspec.ValidationError as error:
            raise Refusal(f"{key}: {error}.") from error
        if type(checked[key]) is int and not 0 <= checked[key] < 2**53:
            raise Refusal(f"{key} is out of range.")
    if missing := [key for key in _SCHEMAS[name]["required"] if key not in checked]:
        raise Refusal(f"{name} needs {missing[0]}.")
    return checked
