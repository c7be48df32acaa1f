"""Symbols for the default workload. They come from the source alone, so every CBM gets the same queries."""

import re
from collections import defaultdict

from ..conditions.servers.cbm.symbols import LAST_RESORT, MAX_CANDIDATES, spread
from ..records import Symbol
from ..source import Source, definitions_in

_MAX_FILES = 3000
_CALL = re.compile(r"(?<!\w)(\w+)\(")
# CBM leaves callers in tests out of a trace.
_TEST = re.compile(r"test|spec\b|bench|mock", re.IGNORECASE)


def called_functions(source: Source, python_only: bool) -> list[Symbol]:
    """Functions that one file defines and another calls, one for each file. A class or type has no calls."""
    paths = [path for path in source.code_files if path.endswith(".py") or not python_only]
    paths = [path for path in spread(paths) if not LAST_RESORT.search(path) and not _TEST.search(path)]
    defined_in: dict[str, list[str]] = defaultdict(list)
    called_in: dict[str, set[str]] = defaultdict(set)
    functions: dict[str, list[str]] = defaultdict(list)
    for path in paths[:_MAX_FILES]:
        text = source.text(path)
        types = set(re.findall(r"\b(?:class|struct|interface|trait|enum|type) (\w+)", text))
        for name, top_level in definitions_in(text, path):
            defined_in[name].append(path)
            if top_level and name not in types:
                functions[path].append(name)
        for name in _CALL.findall(text):
            called_in[name].add(path)
    symbols = []
    for path, names in functions.items():
        called = [name for name in names if set(defined_in[name]) == {path} and called_in[name] - {path}]
        if called:
            # A short name, such as `get`, is often some other object's method.
            symbols.append(Symbol(max(called, key=len), path))
    return symbols[: 2 * MAX_CANDIDATES]
