"""The baseline's `grep`."""

import time
from collections.abc import Iterator
from itertools import islice

import regex

from ...source import split_lines
from .patterns import compiled, sees_past_a_line
from .view import FileView, Refusal

TIME_LIMIT = 30
MAX_LINE = 500


def grep(
    view: FileView,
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
    expression = compiled(pattern, literal=literal, ignore_case=ignore_case, multiline=multiline)
    search = _Search(expression, multiline)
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
    except (MemoryError, RuntimeError, OverflowError, regex.error) as error:
        raise Refusal(f"The pattern could not be run ({type(error).__name__}). Simplify it.") from error
    if output == "lines":
        shown = _with_context(page[:limit], context)
    else:
        shown = [file if output == "files" else f"{file}:{count}" for file, _, count in page[:limit]]
    if len(page) > limit:
        shown.append(f"[More matches. Narrow the search, or continue with offset={offset + limit}.]")
    return "\n".join(shown) or "No matches."


class _Search:
    def __init__(self, pattern: regex.Pattern[str], multiline: bool) -> None:
        self._pattern = pattern
        self._line_by_line = sees_past_a_line(pattern)
        self._multiline = multiline
        self._deadline = time.monotonic() + TIME_LIMIT

    def over(self, view: FileView, paths: list[str]) -> Iterator[tuple[str, list[str], list[int]]]:
        """Each file that matches, with its lines and the numbers of those that match."""
        for path in paths:
            text = None if path in view.links else view.text(path)
            if text and (numbers := self._matching_lines(text)):
                yield path, split_lines(text), numbers

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def _find(self, text: str, start: int = 0) -> regex.Match[str] | None:
        return self._pattern.search(text, start, timeout=self._time_left())

    def _matching_lines(self, text: str) -> list[int]:
        if self._multiline:
            return self._spanned_lines(text)
        if self._line_by_line:
            return [number for number, line in enumerate(split_lines(text), 1) if self._find(line)]
        # Searching the whole text is far quicker.
        numbers: list[int] = []
        at, number = 0, 1
        while at < len(text) and (match := self._find(text, at)):
            start = text.rfind("\n", 0, match.start()) + 1
            if start == len(text):
                break
            number += text.count("\n", at, start)
            end = text.find("\n", start)
            end = len(text) if end < 0 else end
            # A match that runs over the line's end counts only if the line also matches by itself.
            if match.end() <= end or self._find(text[start:end]):
                numbers.append(number)
            at, number = end + 1, number + 1
        return numbers

    def _spanned_lines(self, text: str) -> list[int]:
        numbers: set[int] = set()
        at, number = 0, 1
        for match in self._pattern.finditer(text, timeout=self._time_left()):
            self._time_left()
            start, end = match.span()
            if start == len(text) and text.endswith("\n"):
                break
            at, number = start, number + text.count("\n", at, start)
            numbers.update(range(number, number + text.count("\n", start, max(start, end - 1)) + 1))
        return sorted(numbers)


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
