"""The probe's strategy with the file tools: a search, then only the ranges that it needs."""

import re
from posixpath import dirname

from ...source import says
from .callers import Callers, calls_of
from .lines import KEYWORD, Hit, assigns, indent, is_function_or_type, is_neutral, toggles_string
from .reader import END, FileReader, as_glob
from .strategy import Excerpt, ProbeSymbol, Steps
from .subtypes import subtypes_of

_LINES_BELOW = 60
_FUNCTION = (
    r"^((export|default|async|unsafe|const|pub\S*) )*(def|function\*?|func|fn) \w"
    r"|^((export )?(const|let|var) |(module\.)?exports\.)\w+"
    r"((:.*)? = (async )?(function\b|[(<]|\w+ =>)|: .*[(<]$)"
)
_C_FUNCTION = r"^\w[^;=]*\([^;]*$"
_CLASS = (
    r"^((export|default|abstract|public|final|pub\S*) )*(class|struct) \w+(?!.*[*=].*;)"
    r"|^type \w+(\[.*\])? struct\b|^type \((\n.*)*?\n\)"
)
_CLASS_NAME = re.compile(r"(?:\S+ )*?(?:class|struct|type) (\w+)|\t(\w+) +struct\b")


class FileStrategy:
    def __init__(self) -> None:
        self._reader = FileReader()

    def orient(self) -> Steps[None]:
        yield [("list_files", {"depth": 2})]

    def definitions(self, sought: ProbeSymbol) -> Steps[list[Excerpt]]:
        return [Excerpt(hit.file, hit.line) for hit in (yield from self._definitions(sought))]

    def sources(self, sought: ProbeSymbol) -> Steps[list[Excerpt]]:
        hits = yield from self._definitions(sought)
        span = _LINES_BELOW
        while pending := [hit for hit in hits if self._block(hit) is None]:
            yield from self._reader.read((hit.file, hit.line, hit.line + span) for hit in pending)
            span *= 4
        return [Excerpt(hit.file, hit.line, self._block(hit) or "") for hit in hits]

    def callers(self, sought: ProbeSymbol, hops: int | None, with_tests: bool) -> Steps[list[ProbeSymbol]]:
        return Callers(self._reader, with_tests).within(sought, hops)

    def calling_files(self, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]:
        return [
            ProbeSymbol(hit.file) for hit in (yield from calls_of(self._reader, [sought], with_tests=False))
        ]

    def subtypes(self, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]:
        return subtypes_of(self._reader, sought)

    def functions(self, file: str) -> Steps[list[ProbeSymbol]]:
        hits = yield from self._reader.grep(
            _C_FUNCTION if file.endswith((".c", ".h")) else _FUNCTION, path=file
        )
        return [ProbeSymbol(file, hit.defines) for hit in hits if hit.defines]

    def classes(self, directory: str) -> Steps[list[ProbeSymbol]]:
        hits = yield from self._reader.grep(_CLASS, glob=f"/{as_glob(directory)}*", multiline=True)
        return [
            ProbeSymbol(hit.file, match[1] or match[2])
            for hit in hits
            if dirname(hit.file) == directory.removesuffix("/") and (match := _CLASS_NAME.match(hit.text))
        ]

    def _definitions(self, sought: ProbeSymbol) -> Steps[list[Hit]]:
        names = f"({sought.owner}|{sought.name})" if sought.owner else sought.name
        hits = yield from self._reader.grep(rf"{KEYWORD}{names}\b", path=sought.file)
        if not any(hit.defines == sought.name for hit in hits):
            # Constants, C functions and Java methods have no keyword to search for.
            hits = yield from self._reader.grep(rf"\b{names}\b", path=sought.file)
        defined = [hit for hit in hits if hit.defines == sought.name]
        # As with the graph, a variable is the answer only when no function or class is.
        defined = [hit for hit in defined if is_function_or_type(hit)] or defined
        if not sought.owner or not defined:
            return defined or assigns(sought.name, hits)
        owned = [hit for hit in defined if says(hit.text.partition(f"{sought.name}(")[0], sought.owner)]
        # Go names the owner on the method's own line. Elsewhere the method is the first one below its owner.
        for owner in [] if owned else [hit for hit in hits if hit.defines == sought.owner]:
            owned += [hit for hit in defined if hit.file == owner.file and hit.line > owner.line][:1]
        return list(dict.fromkeys(owned)) or defined

    def _block(self, hit: Hit) -> str | None:
        """The definition that starts at a line, or `None` if more must be read."""
        lines, in_string = [hit.text], False
        while (text := self._reader.lines[hit.file].get(hit.line + len(lines))) is not None:
            if text == END or (not in_string and not is_neutral(text) and indent(text) <= indent(hit.text)):
                closes = text.strip().rstrip(";") == "end" or text.lstrip().startswith("}")
                is_own = closes and indent(text) == indent(hit.text)
                return "\n".join([*lines, text] if is_own else lines)
            in_string ^= toggles_string(text)
            lines.append(text)
        return None
