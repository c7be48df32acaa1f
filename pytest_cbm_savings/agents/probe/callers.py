"""Callers with the file tools. Each hop is one search, and then reads above the calls that it finds."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ...records.targets import LINES_ABOVE_A_CALL, OWNERLESS_SUFFIXES
from .lines import Hit, indent, is_neutral, toggles_string, without_brackets
from .namesakes import Use, uses_of
from .reader import WITHOUT_TESTS, FileReader, any_of
from .strategy import ProbeSymbol, Steps, is_in_scope

_TOP_LEVEL = (
    r"^(export|public|final|abstract|pub|async|class|def|function|const|impl|trait|fn|mod)\b"
    r"|^(if|try|with|for)\b|^[\w.]+ = .*(function|=>)"
)
_OWNER = re.compile(r"\s*(?:[\w()]+ )*?(?:class|interface|enum|record|trait|impl(?:.* for)?) (?:\w+::)*(\w+)")
_MEMBER = re.compile(
    r"\s+(?:(?:public|private|protected|static|async|override|readonly|get|set) )*"
    r"\*?(#?\w+)(?:[(<]|(?::.*)? = )"
)
# In these, a method's line is read as any other definition's.
_MEMBERS_BY_KEYWORD = (".py", ".java", ".rs")
# Go's methods, and JavaScript's that are assigned to a member.
_RECEIVER = re.compile(
    r"func \((?:\w+ )?\*?(\w+)[^)]*\) (\w+)"
    r"|(?!(?:module\.)?exports\.)(\w+)\.(?:prototype\.)?(\w+) = "
)


def calls_of(reader: FileReader, sought: list[ProbeSymbol], with_tests: bool) -> Steps[list[Hit]]:
    """The search finds the definitions too, which show whether a name is shared."""
    names = "|".join(sorted({re.escape(each.name.lstrip("#")) for each in sought}))
    hits = yield from reader.grep(
        rf"\b({names})([(<\[]|(:.*)? = )", glob=None if with_tests else WITHOUT_TESTS
    )
    hits = [hit for hit in hits if with_tests or is_in_scope(hit.file)]
    call = re.compile(
        rf"(?:(\w+|[)\]])[?!]?(?:\.|::)|(^\s*\.))?(#?\b(?:{names}))(?:(?:<.*>|\[.*\])?\(|<\{{?$)"
    )
    uses = []
    for hit in hits:
        found = [Use(hit, match[3], match[1] or match[2] or "") for match in call.finditer(hit.code)]
        if found and hit.defines == found[0].name and not found[0].receiver:
            del found[0]
        uses += [use for use in found if any(use.name == each.name for each in sought)]
    return list(dict.fromkeys(use.hit for use in (yield from uses_of(reader, sought, uses, hits))))


class Callers:
    def __init__(self, reader: FileReader, with_tests: bool) -> None:
        self._reader = reader
        self._with_tests = with_tests
        # For each file whose top level has been searched, the lines that begin its definitions.
        self._outlines: dict[str, list[Hit]] = {}

    def within(self, sought: ProbeSymbol, hops: int | None) -> Steps[list[ProbeSymbol]]:
        found: list[ProbeSymbol] = []
        frontier, hop = [sought], 0
        while frontier and hop != hops:
            calls = yield from calls_of(self._reader, frontier, self._with_tests)
            holders = yield from self._holders(calls)
            new = [each for each in dict.fromkeys(holders) if each not in found]
            found += new
            frontier, hop = [each for each in new if each.name], hop + 1
        return found

    def _holders(self, calls: list[Hit]) -> Steps[list[ProbeSymbol]]:
        span = LINES_ABOVE_A_CALL
        while pending := [call for call in calls if self._around(call) is None]:
            ranges = [(call.file, max(1, call.line - span), call.line) for call in pending]
            # A class may begin far above its method, so it is searched for and not read up to.
            files = {
                call.file
                for call in pending
                if call.line - span > 1 and not call.file.endswith(OWNERLESS_SUFFIXES)
            }.difference(self._outlines)
            if files:
                hits = yield from self._reader.grep(_TOP_LEVEL, glob=any_of(files), also_read=ranges)
                self._outlines |= {file: [hit for hit in hits if hit.file == file] for file in files}
            else:
                yield from self._reader.read(ranges)
            span *= 4
        chains = ((call, self._around(call) or []) for call in calls)
        return [_holder(chain) for call, chain in chains if not self._is_in_docstring(call, chain)]

    def _around(self, call: Hit) -> list[Hit] | None:
        """The lines that open the blocks around a call, and last its own. `None` if more must be read."""
        chain, in_string = [call], False
        for number in range(call.line - 1, 0, -1):
            if indent(chain[0].text) == 0 and not is_neutral(chain[0].text):
                break
            if (text := self._reader.lines[call.file].get(number)) is None:
                return self._from_outline(chain)
            in_string ^= toggles_string(text)
            line = Hit(call.file, number, text)
            is_outer = indent(text) < max(indent(chain[0].text), 1) and not is_neutral(text)
            # The call itself may be in a docstring, so `in_string` can be the wrong way round.
            if is_outer and (not in_string or line.defines):
                chain.insert(0, line)
        return chain

    def _from_outline(self, chain: list[Hit]) -> list[Hit] | None:
        above = [hit for hit in self._outlines.get(chain[0].file, ()) if hit.line < chain[0].line]
        if not above:
            return None
        # Within a class, the block that is indented by one step is the method.
        is_member = len(chain) > 1 and 2 * indent(chain[0].text) <= indent(chain[1].text)
        return [above[-1], *chain] if is_member or not _owner(above[-1]) else None

    def _is_in_docstring(self, call: Hit, chain: list[Hit]) -> bool:
        lines = self._reader.lines[call.file]
        for start in reversed([hit.line for hit in chain[:-1] if hit.defines]):
            between = [lines.get(number) for number in range(start, call.line)]
            return None not in between and sum(toggles_string(text or "") for text in between) % 2 == 1
        return False


def _owner(line: Hit) -> str:
    match = _OWNER.match(without_brackets(line.text))
    return match[1] if match else ""


def _holder(chain: Iterable[Hit]) -> ProbeSymbol:
    """The outermost function among the blocks."""
    owner = ""
    for line in chain:
        if method := _RECEIVER.match(line.text):
            return ProbeSymbol(line.file, method[2] or method[4], method[1] or method[3])
        if name := _owner(line):
            owner = name
        elif owner and not line.file.endswith(_MEMBERS_BY_KEYWORD) and (member := _MEMBER.match(line.text)):
            return ProbeSymbol(line.file, member[1], owner)
        elif line.defines:
            # A Java file is named for its class, and no function stands outside one.
            fallback = PurePosixPath(line.file).stem if line.file.endswith(".java") else ""
            return ProbeSymbol(line.file, line.defines, owner or fallback)
    return ProbeSymbol(line.file)
