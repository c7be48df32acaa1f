"""Subtypes with the file tools: one search for each level, or for a Go interface one for its methods."""

import re
from collections import defaultdict
from itertools import accumulate
from posixpath import dirname

from .lines import Hit, without_brackets
from .namesakes import Use, uses_of
from .reader import WITHOUT_TESTS, FileReader, joined
from .strategy import ProbeSymbol, Steps, is_in_scope

_OPENING = r"\b(class|interface|enum|record|impl)\b"
_TYPE = re.compile(r"\b(?:class|interface|enum|record) (\w+)(.*)", re.DOTALL)
_IMPL = re.compile(r"\s*(?:unsafe )?impl (.*) for (?:\w+::)*(\w+)", re.DOTALL)
_GO_METHOD = re.compile(r"(?:func \((?:\w+ )?\*?(\w+)[^)]*\) |\t)(\w+)(\(.*?)(?: \{.*| //.*)?$", re.MULTILINE)


def _pattern(names: str) -> str:
    """The definitions of these types, and the heads that name them, on however many lines."""
    return (
        rf"\b(class|interface) ({names})\b"
        rf"|\bclass \w+(\[.*\])?\([^)]*\b({names})\b"
        r"|\b(class|interface|enum|record) \w+[ <\n]([^{};:]|\{\})*"
        rf"\b(extends|implements)\s[^{{;]*\b({names})\b"
        rf"|\bimpl\b.*\b({names})\b.* for "
        rf"|^type ({names}) interface \{{(.*\}}|(\n.*)*?\n\}})"
    )


def subtypes_of(reader: FileReader, sought: ProbeSymbol) -> Steps[list[ProbeSymbol]]:
    found: list[ProbeSymbol] = []
    frontier = [sought]
    while frontier:
        names = {each.name for each in frontier}
        hits = yield from reader.grep(_pattern("|".join(sorted(names))), glob=WITHOUT_TESTS, multiline=True)
        heads = [hit for hit in joined(hits, _OPENING) if is_in_scope(hit.file) and hit.code.strip()]
        if interfaces := [hit for hit in heads if hit.file.endswith(".go") and sought.file in ("", hit.file)]:
            return (yield from _go_implementers(reader, interfaces[0]))
        uses = [use for head in heads for use in _bases(head) if use.name in names]
        uses = yield from uses_of(reader, frontier, uses, heads)
        children = dict.fromkeys(ProbeSymbol(use.hit.file, _parts(use.hit)[0]) for use in uses)
        new = [each for each in children if each not in found]
        found += new
        # Rust's types have no subtypes.
        frontier = [each for each in new if not each.file.endswith(".rs")]
    return found


def _parts(head: Hit) -> tuple[str, str]:
    """The name of the type, and its list of bases."""
    text = without_brackets(head.text)
    if impl := _IMPL.match(text):
        return impl[2], impl[1]
    declared = _TYPE.search(text)
    return (declared[1], re.split(r"[{#:]", declared[2])[0]) if declared else ("", "")


def _bases(head: Hit) -> list[Use]:
    named = re.findall(r"(?<![\w=])(?:(\w+)(?:\.|::))?(\w+)\b(?![.:])", _parts(head)[1])
    return [Use(head, name, receiver) for receiver, name in named]


def _go_implementers(reader: FileReader, interface: Hit) -> Steps[list[ProbeSymbol]]:
    body = interface.text.partition("{")[2].removesuffix("}").strip()
    required = {(name, _shape(rest)) for _, name, rest in _GO_METHOD.findall(f"\t{body}")}
    if not required:
        return []
    names = "|".join(sorted(name for name, _ in required))
    declared = defaultdict(set)
    files = {}
    for hit in (yield from reader.grep(rf"^func \([^)]*\) ({names})\(", glob=WITHOUT_TESTS)):
        for owner, name, rest in _GO_METHOD.findall(hit.text):
            declared[dirname(hit.file), owner].add((name, _shape(rest)))
            files[dirname(hit.file), owner] = hit.file
    return [ProbeSymbol(files[key], key[1]) for key, methods in declared.items() if methods >= required]


def _shape(signature: str) -> tuple[int, ...]:
    """How many parameters and results it has."""
    depths = list(accumulate({"(": 1, ")": -1}.get(character, 0) for character in signature))
    end = depths.index(0) if 0 in depths else len(signature)
    lists = (signature[1:end], signature[end + 1 :].strip().removeprefix("("))
    return tuple(without_brackets(each, ("()", "[]")).count(",") + 1 if each else 0 for each in lists)
