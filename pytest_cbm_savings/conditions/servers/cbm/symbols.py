"""The representative symbols of the preflight. They come from the source, never from CBM."""

import hashlib
import re
from collections.abc import Sequence

from ....errors import InputError
from ....records import Symbol
from ....settings import Settings
from ....source import Source, definitions_in, says

MAX_CANDIDATES = 12
# Places that CBM leaves out in some mode, or that are unlike the code that people ask about.
LAST_RESORT = re.compile(
    r"(?:^|/)(?:\.[^/]*|tests?|docs?|examples?|vendor(?:ed)?|third_party|node_modules|dist|build|scripts|tools"
    r"|generated|fixtures|migrations|static|deploy|target|te?mp|env|venv|bin)/|\.min\.|\.d\.ts$|\.pyi$"
)


def symbols_for(settings: Settings, source: Source, python_only: bool) -> list[Symbol]:
    if settings.symbols:
        return named_symbols(settings.symbols, source, settings.places["symbols"])
    return chosen_symbols(source, python_only)


def named_symbols(names: Sequence[str], source: Source, where: str) -> list[Symbol]:
    symbols = [Symbol(name, file or None) for file, _, name in (entry.rpartition("::") for entry in names)]
    absent = source.absent_words(symbol.name for symbol in symbols if not symbol.file)
    for entry, symbol in zip(names, symbols, strict=True):
        if symbol.file:
            exists = symbol.file in source.files and says(source.text(symbol.file), symbol.name)
        else:
            exists = symbol.name not in absent
        if not exists:
            raise InputError(f"{where}: the symbol {entry} does not exist at this commit, or is withheld.")
    return symbols


def spread(paths: Sequence[str]) -> list[str]:
    """In an order that looks random, and is the same in every run."""
    return sorted(paths, key=lambda path: hashlib.sha256(ascii(path).encode()).digest())


def chosen_symbols(source: Source, python_only: bool) -> list[Symbol]:
    """One definition from each of several files, spread over the tree and the same in every run."""
    paths = [path for path in source.code_files if path.endswith(".py") or not python_only]
    paths = sorted(spread(paths), key=lambda path: bool(LAST_RESORT.search(path)))
    symbols: list[Symbol] = []
    for path in paths:
        # A name with a capital is most often a class, which has no calls to trace.
        found = [
            ((not top, name[0].isupper()), name) for name, top in definitions_in(source.text(path), path)
        ]
        if found:
            symbols.append(Symbol(min(found, key=lambda entry: entry[0])[1], path))
        if len(symbols) == MAX_CANDIDATES:
            break
    if not symbols and python_only:
        raise InputError("The stand-in indexes only Python, and this commit has no Python function or class.")
    if not symbols:
        raise InputError(
            "No function or class was recognised at this commit, so the preflight has nothing to look up. "
            'Name some in the settings: symbols = ["path/to/file::name"].'
        )
    return symbols
