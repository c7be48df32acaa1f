"""The probe's strategy with the file tools: one search, then only the ranges that it needs."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...records import Target
from ...source import CODE_SUFFIXES, definitions_in, says, suffix_of
from .strategy import Sought, Steps, callers_answer, definition_answer, source_answer

_KEYWORD = r"\b(def|class|function|func|fn|struct|interface|type|const) (\(.*\) )?"
_C_LIKE = (".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".java")
# JavaScript's functions that are assigned to a member, as in `res.send = function (body) {`.
_ASSIGNED = re.compile(r"(?:\w+\.)+(\w+) = (?:async )?(?:function\b|(?:\([^()]*\)|\w+) =>)")
# Outermost constants and variables, whatever their type: `export const f: Handler<T> = (c) => {`.
_CONSTANT = re.compile(
    r"(?:(?:export|declare|pub(?:\(\w+\))?) )*(?:const|let|var|val|static(?: mut)?) (\w+)"
    r"(?:\s*[:=]| (?:\[\d*\]|\*)*[\w.\[\]]+ =)(?!.*\b(?:require|import)\()"
)
# What is noted for lines past the end of a file.
_END = "\0"
_MAX_HITS = 1000
_LINES_ABOVE = 30
_LINES_BELOW = 60
# These say nothing of where a block begins or ends.
_NEUTRAL = ("#", "//", "/*", "*", ")", "]", "{", ">")


class Hit(NamedTuple):
    file: str
    line: int
    text: str

    @property
    def defines(self) -> str | None:
        return _defines(self.file, self.text)


def _defines(file: str, text: str) -> str | None:
    """The name that one line defines. In C and its kin, the rest of the signature may be on later lines."""
    names = [name for name, _ in definitions_in(text, file)]
    names += [match[1]] if (match := _ASSIGNED.match(text)) else []
    head = text.partition("(")[0]
    typed_or_outermost = len(head.split()) > 1 or not text[:1].isspace()
    if suffix_of(file) in _C_LIKE and head != text and typed_or_outermost and not text.rstrip().endswith(";"):
        bare = re.sub(r"@\w+ |<.*>", "", head)  # without Java's annotations and type parameters
        names += [name for name, _ in definitions_in(bare + "() {")]
    if suffix_of(file) not in _C_LIKE and (match := _CONSTANT.match(text)):
        names.append(match[1])
    return names[0] if names else None


def _assigns(name: str, hits: list[Hit]) -> list[Hit]:
    """Where no line defines the name: outermost assignments, or else inner ones that declare it."""
    annotation, value = r"\s*:.+", r"(?:\[\w*\])*\s*=(?![=>])"
    outermost = rf"(?:\w+[ *]+)*{name}(?:{annotation})?{value}"
    modifiers = r"\b(?:const|final|static|readonly|val|let|var)\b"
    inner = rf"\s+(?:[^=(]*{modifiers}[^=(]*\b{name}(?:{annotation})?|{name}(?:{annotation}| [\w.]+)){value}"
    return [hit for hit in hits if re.match(outermost, hit.text)] or [
        hit for hit in hits if re.match(inner, hit.text) and not hit.text.endswith(",")
    ]


def _is_function_or_type(hit: Hit) -> bool:
    return not _CONSTANT.match(hit.text) or bool(re.search(r"=>|\bfunction\b|[(<]$", hit.text))


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _is_neutral(text: str) -> bool:
    is_label = re.fullmatch(r"(?!else|try|finally|except)\w+:", text)
    # As in `}: Options) => {`, which ends only the parameters.
    goes_on = re.fullmatch(r"\s*\}[:>),\s].*(?:=>|=|\)).*(?:[{(]|=>)", text)
    return not text.strip() or text.lstrip().startswith(_NEUTRAL) or bool(is_label or goes_on)


def _toggles_string(text: str) -> bool:
    """A long string may hold lines at any indentation."""
    return (text.count('"""') + text.count("'''")) % 2 == 1


class FileStrategy:
    def __init__(self) -> None:
        self._read: dict[str, dict[int, str]] = defaultdict(dict)

    def orient(self) -> Steps[None]:
        yield [("list_files", {"depth": 2})]

    def definition(self, target: Target) -> Steps[str]:
        hits = yield from self._definitions(Sought.of(target))
        return definition_answer(target, ((hit.file, hit.line) for hit in hits))

    def callers(self, target: Target) -> Steps[str]:
        name = Sought.of(target).name
        hits = yield from self._grep(rf"\b{name}\(", None)
        pending = [h for h in hits if h.defines != name and not h.text.lstrip().startswith(("#", "//"))]
        callers: list[tuple[str, str]] = []
        span = _LINES_ABOVE
        while True:
            found = {hit: self._enclosing(hit) for hit in pending}
            callers += [(caller, hit.file) for hit, caller in found.items() if caller]
            if not (pending := [hit for hit, caller in found.items() if not caller]):
                return callers_answer(target, callers)
            yield from self._read_ranges((hit.file, max(1, hit.line - span), hit.line) for hit in pending)
            span *= 4

    def source(self, target: Target) -> Steps[str]:
        hits = yield from self._definitions(Sought.of(target))
        span = _LINES_BELOW
        while pending := [hit for hit in hits if self._block(hit) is None]:
            yield from self._read_ranges((hit.file, hit.line, hit.line + span) for hit in pending)
            span *= 4
        return source_answer((hit.file, hit.line, self._block(hit) or "") for hit in hits)

    def _grep(self, pattern: str, file: str | None) -> Steps[list[Hit]]:
        arguments = {"pattern": pattern, "limit": _MAX_HITS} | ({"path": file} if file else {})
        hits: list[Hit] = []
        while True:
            (result,) = yield [("grep", arguments)]
            matches = re.findall(r"^(.+?):(\d+):(.*)$", result.text, re.MULTILINE)
            hits += [Hit(path, int(line), text) for path, line, text in matches]
            if not (more := re.search(r"^\[More matches.* offset=(\d+)\.\]$", result.text, re.MULTILINE)):
                break
            arguments = arguments | {"offset": int(more[1])}
        return [hit for hit in hits if file or suffix_of(hit.file) in CODE_SUFFIXES]

    def _definitions(self, sought: Sought) -> Steps[list[Hit]]:
        names = f"({sought.owner}|{sought.name})" if sought.owner else sought.name
        hits = yield from self._grep(rf"{_KEYWORD}{names}\b", sought.file)
        if not any(hit.defines == sought.name for hit in hits):
            # Constants, C functions and Java methods have no keyword to search for.
            hits = yield from self._grep(rf"\b{names}\b", sought.file)
        defined = [hit for hit in hits if hit.defines == sought.name]
        # As with the graph, a variable is the answer only when no function or class is.
        defined = [hit for hit in defined if _is_function_or_type(hit)] or defined
        if not sought.owner or not defined:
            return defined or _assigns(sought.name, hits)
        owned = [hit for hit in defined if says(hit.text.partition(f"{sought.name}(")[0], sought.owner)]
        # Go names the owner on the method's own line. Elsewhere the method is the first one below its owner.
        for owner in [] if owned else [hit for hit in hits if hit.defines == sought.owner]:
            owned += [hit for hit in defined if hit.file == owner.file and hit.line > owner.line][:1]
        return list(dict.fromkeys(owned)) or defined

    def _read_ranges(self, ranges: Iterable[tuple[str, int, int]]) -> Steps[None]:
        """Read, in one turn, the lines of these ranges that are not yet known."""
        wanted = {(file, n) for file, first, last in ranges for n in range(first, last + 1)}
        runs: list[tuple[str, int, int]] = []
        for file, number in sorted(line for line in wanted if line[1] not in self._read[line[0]]):
            if runs and runs[-1][0] == file and runs[-1][1] + runs[-1][2] == number:
                runs[-1] = (file, runs[-1][1], runs[-1][2] + 1)
            else:
                runs.append((file, number, 1))
        if not runs:
            return
        results = yield [
            ("read_file", {"path": f, "offset": first, "limit": count}) for f, first, count in runs
        ]
        for (file, first, count), result in zip(runs, results, strict=True):
            lines = {int(n): text for n, text in re.findall(r"^(\d+)\t(.*)$", result.text, re.MULTILINE)}
            self._read[file] |= {n: lines.get(n, _END) for n in range(first, first + count)}

    def _enclosing(self, hit: Hit) -> str | None:
        """The function around a line, going by indentation, or `None` if more must be read."""
        if name := hit.defines:
            return name
        depth, in_string = _indent(hit.text), False
        for number in range(hit.line - 1, 0, -1):
            if depth == 0:
                break
            if (text := self._read[hit.file].get(number)) is None:
                return None
            in_string ^= _toggles_string(text)
            if not _is_neutral(text) and _indent(text) < depth:
                # The line itself may be in a docstring, so `in_string` can be the wrong way round.
                if name := _defines(hit.file, text):
                    return name
                depth = depth if in_string else _indent(text)
        return "top-level code"

    def _block(self, hit: Hit) -> str | None:
        """The definition that starts at a line, or `None` if more must be read."""
        lines, in_string = [hit.text], False
        while (text := self._read[hit.file].get(hit.line + len(lines))) is not None:
            if text == _END or (
                not in_string and not _is_neutral(text) and _indent(text) <= _indent(hit.text)
            ):
                closes = text.strip().rstrip(";") == "end" or text.lstrip().startswith("}")
                is_own = closes and _indent(text) == _indent(hit.text)
                return "\n".join([*lines, text] if is_own else lines)
            in_string ^= _toggles_string(text)
            lines.append(text)
        return None
