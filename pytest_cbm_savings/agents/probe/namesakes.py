"""Which of several definitions a name means where it is used, going by its receiver and the imports."""

import posixpath
import re
from difflib import SequenceMatcher
from typing import NamedTuple

from ...source import says
from .lines import Hit
from .reader import FileReader, any_of, joined
from .strategy import ProbeSymbol, Steps

_SELVES = ("self", "cls", "this", "Self")
_ONE_NAMESPACE_A_DIRECTORY = (".go", ".java")


class Use(NamedTuple):
    """A call of a name, or its place in a list of bases. `receiver` is what stands before the dot."""

    hit: Hit
    name: str
    receiver: str


def uses_of(
    reader: FileReader, sought: list[ProbeSymbol], uses: list[Use], defining: list[Hit]
) -> Steps[list[Use]]:
    """The uses that may mean something sought. Imports are looked at only for a name with several homes."""
    homes: dict[str, set[str]] = {each.name: set() for each in sought}
    for hit in defining:
        if hit.defines in homes and not hit.text[:1].isspace() and not hit.text.startswith("func ("):
            homes[hit.defines].add(hit.file)
    doubtful = [
        use
        for use in uses
        if len(homes[use.name]) > 1
        and not use.receiver
        and use.hit.file not in homes[use.name]
        and not use.hit.file.endswith(".go")
    ]
    imports = (yield from _imports(reader, doubtful)) if doubtful else []

    def may_mean(use: Use, symbol: ProbeSymbol) -> bool:
        if symbol.name != use.name:
            return False
        if symbol.owner:
            return bool(use.receiver) or use.hit.file.endswith(".java")
        if symbol.file and use.receiver in _SELVES and symbol.file in homes[use.name]:
            return False
        if not symbol.file or len(homes[use.name]) < 2:
            return True
        return symbol.file in _homes_meant(use, homes[use.name], imports)

    return [use for use in uses if any(may_mean(use, symbol) for symbol in sought)]


def _imports(reader: FileReader, uses: list[Use]) -> Steps[list[Hit]]:
    name = rf"\b({'|'.join(sorted({use.name for use in uses}))})\b"
    pattern = (
        rf"\bimport (\([^)]*|.*){name}|^use [^;]*{name}"
        rf"|\{{[^{{}}]*{name}[^{{}}]*\}} (from|= require).*"
    )
    hits = yield from reader.grep(pattern, glob=any_of(use.hit.file for use in uses), multiline=True)
    return joined(hits, r"^\s*(from|import|use|const) ")


def _homes_meant(use: Use, homes: set[str], imports: list[Hit]) -> set[str]:
    file = use.hit.file
    if use.receiver:
        return _nearest([use.receiver], homes)
    if file in homes:
        return {file}
    for statement in imports:
        if statement.file == file and says(statement.text, use.name):
            return _nearest(_module_of(statement), homes)
    if file.endswith(_ONE_NAMESPACE_A_DIRECTORY):
        return {home for home in homes if posixpath.dirname(home) == posixpath.dirname(file)}
    return homes


def _module_of(statement: Hit) -> list[str]:
    """The parts of the imported module's path, from the root if the import is relative."""
    if quoted := re.search(r"['\"](.+?)(?:\.[jt]sx?)?['\"]", statement.text):
        path = quoted[1]
    elif dotted := re.search(r"from (\.*)([\w.]*) import", statement.text):
        path = ("./" + "../" * (len(dotted[1]) - 1) if dotted[1] else "") + dotted[2].replace(".", "/")
    else:
        return re.findall(r"\w+", statement.text)
    if path.startswith("."):
        path = posixpath.normpath(posixpath.join(posixpath.dirname(statement.file), path))
    return path.split("/")


def _nearest(module: list[str], homes: set[str]) -> set[str]:
    """The files whose paths have most in common with the module's, which may only pass the name on."""

    def likeness(home: str) -> tuple[int, bool]:
        parts = re.sub(r"(/(__init__|index|mod))?\.\w+$", "", home).split("/")
        return SequenceMatcher(None, module, parts).find_longest_match().size, parts[-len(module) :] == module

    most = max(map(likeness, homes))
    return {home for home in homes if likeness(home) == most}
