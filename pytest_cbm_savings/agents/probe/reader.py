"""The file tools as the probe calls them. No line is read twice."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ...source import CODE_SUFFIXES, suffix_of
from .lines import Hit
from .strategy import Call, Steps

# What is noted for lines past the end of a file.
END = "\0"
WITHOUT_TESTS = "!{tests,test,test_*,*_test.*,*.test.*,*.spec.*,*.md,*.rst}"
_MAX_HITS = 1000
Range = tuple[str, int, int]


def as_glob(path: str) -> str:
    return re.sub(r"[^\w/.-]", "?", path)


def any_of(files: Iterable[str]) -> str:
    """A glob for these files."""
    return ",".join(sorted(set(map(as_glob, files))))


def joined(hits: list[Hit], opening: str) -> list[Hit]:
    """One hit for each match of several lines, of which the first holds `opening`."""
    whole: list[Hit] = []
    for hit in hits:
        last = whole[-1] if whole else None
        follows = last and (last.file, last.line + last.text.count("\n") + 1) == (hit.file, hit.line)
        if last and follows and not re.search(opening, hit.text):
            whole[-1] = last._replace(text=f"{last.text}\n{hit.text}")
        else:
            whole.append(hit)
    return whole


class FileReader:
    def __init__(self) -> None:
        self.lines: dict[str, dict[int, str]] = defaultdict(dict)

    def grep(self, pattern: str, *, also_read: Iterable[Range] = (), **options: Any) -> Steps[list[Hit]]:
        """The hits in code of all pages. `also_read` is read in the same turn as the first."""
        if options.get("multiline"):
            pattern = f"(?-s){pattern}"  # or else a dot would match a line's end too
        arguments = {"pattern": pattern, "limit": _MAX_HITS} | {k: v for k, v in options.items() if v}
        hits: list[Hit] = []
        while True:
            (text,) = yield from self.read(also_read, ("grep", arguments))
            matches = re.findall(r"^(.+?):(\d+):(.*)$", text, re.MULTILINE)
            hits += [Hit(path, int(line), code) for path, line, code in matches]
            if not (more := re.search(r"^\[More matches.* offset=(\d+)\.\]$", text, re.MULTILINE)):
                break
            arguments, also_read = arguments | {"offset": int(more[1])}, ()
        return [hit for hit in hits if options.get("path") or suffix_of(hit.file) in CODE_SUFFIXES]

    def read(self, ranges: Iterable[Range], *others: Call) -> Steps[list[str]]:
        """Read, in one turn, the lines of these ranges that are not yet known. Gives what `others` answer."""
        wanted = {(file, n) for file, first, last in ranges for n in range(first, last + 1)}
        runs: list[Range] = []
        for file, number in sorted(line for line in wanted if line[1] not in self.lines[line[0]]):
            if runs and runs[-1][0] == file and runs[-1][1] + runs[-1][2] == number:
                runs[-1] = (file, runs[-1][1], runs[-1][2] + 1)
            else:
                runs.append((file, number, 1))
        if not runs and not others:
            return []
        reads = [("read_file", {"path": f, "offset": first, "limit": count}) for f, first, count in runs]
        results = yield [*reads, *others]
        for (file, first, count), result in zip(runs, results, strict=False):
            lines = {int(n): text for n, text in re.findall(r"^(\d+)\t(.*)$", result.text, re.MULTILINE)}
            self.lines[file] |= {n: lines.get(n, END) for n in range(first, first + count)}
        return [result.text for result in results[len(runs) :]]
