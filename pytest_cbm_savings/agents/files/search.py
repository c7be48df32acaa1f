"""The baseline's `grep`."""

import math
import time
from collections.abc import Iterator
from itertools import islice

import regex

from ...source import split_lines
from .view import Refusal, View

TIME_LIMIT = 30
MAX_LINE = 500
# The engine unrolls counted repeats while compiling, where its time-out does not apply.
_MAX_REPEATS = 100_000


def grep(
    view: View,
    pattern: str,
    path: str = ".",
    glob: str = "",
    output: str = "lines",
    context: int = 0,
    ignore_case: bool = False,
    literal: bool = False,
    multiline: bool = False,
    limit: int = 100,
    offset: int = 0,
) -> str:
    if output not in ("lines", "files", "counts"):
        raise Refusal("output must be lines, files or counts.")
    search = _Search(regex.escape(pattern) if literal else pattern, ignore_case, multiline)
    files = search.over(view, view.files_in(path, glob))
    hits: Iterator[tuple[str, list[str], int]]
    if output == "lines":
        hits = ((file, lines, number) for file, lines, numbers in files for number in numbers)
    else:
        hits = ((file, [], len(numbers)) for file, _, numbers in files)
    try:
        page = list(islice(hits, offset, offset + limit + 1))
    except TimeoutError:
        raise Refusal(
            f"The search took over {TIME_LIMIT} s. Simplify the pattern or narrow the path."
        ) from None
    if output == "lines":
        shown = _with_context(page[:limit], context)
    else:
        shown = [file if output == "files" else f"{file}:{count}" for file, _, count in page[:limit]]
    if len(page) > limit:
        shown.append(f"[More matches. Narrow the search, or continue with offset={offset + limit}.]")
    return "\n".join(shown) or "No matches."


class _Search:
    def __init__(self, pattern: str, ignore_case: bool, multiline: bool) -> None:
        if math.prod(int(n[:9]) or 1 for n in regex.findall(r"(?<!\\)\{(\d+)", pattern)) > _MAX_REPEATS:
            raise Refusal("The pattern's repeat counts are too large.")
        flags = (
            regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0) | (regex.DOTALL if multiline else 0)
        )
        try:
            self._pattern = regex.compile(pattern, flags)
        except (regex.error, RecursionError) as error:
            raise Refusal(f"Invalid regular expression: {error}. Escape it, or set literal.") from error
        self._multiline = multiline
        self._deadline = time.monotonic() + TIME_LIMIT

    def over(self, view: View, paths: list[str]) -> Iterator[tuple[str, list[str], list[int]]]:
        """Each file that matches, with its lines and the numbers of those that match."""
        for path in paths:
            text = None if path in view.links else view.text(path)
            if text and (numbers := self._matching_lines(text)):
                yield path, split_lines(text), numbers

    def _find(self, text: str, start: int, end: int | None = None) -> regex.Match[str] | None:
        return self._pattern.search(text, start, end, timeout=max(self._deadline - time.monotonic(), 0.001))

    def _matching_lines(self, text: str) -> list[int]:
        numbers: list[int] = []
        at, number = 0, 1
        while at < len(text) and (match := self._find(text, at)):
            start = text.rfind("\n", 0, match.start()) + 1
            if start == len(text):
                break
            number += text.count("\n", at, start)
            end = text.find("\n", max(match.start(), match.end() - 1) if self._multiline else start)
            end = len(text) if end < 0 else end
            spanned = text.count("\n", start, end) + 1
            # A match that runs over the line's end counts only if the line also matches by itself.
            if self._multiline or match.end() <= end or self._find(text, start, end):
                numbers += range(number, number + spanned)
            at, number = end + 1, number + spanned
        return numbers


def _with_context(hits: list[tuple[str, list[str], int]], context: int) -> list[str]:
    """Matches as `path:line:text`, and context as `path-line-text`, as grep prints them."""
    matched = {(file, number) for file, _, number in hits}
    shown: list[str] = []
    last_file, last = "", 0
    for file, lines, hit in hits:
        last = last if file == last_file else 0
        first = max(hit - context, last + 1)
        if context and shown and (file != last_file or first > last + 1):
            shown.append("--")
        last_file, last = file, min(hit + context, len(lines))
        for number in range(first, last + 1):
            mark = ":" if (file, number) in matched else "-"
            shown.append(f"{file}{mark}{number}{mark}{shortened(lines[number - 1], MAX_LINE)}")
    return shown


def shortened(line: str, limit: int) -> str:
    return line if len(line) <= limit else f"{line[:limit]} [line cut]"
