"""Which arguments of a program may be paths, and which paths a text in another language mentions."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class _Options(NamedTuple):
    """Those that take a value: the short ones' letters, and a pattern for the long ones."""

    letters: str = ""
    names: str = ""


_SEARCH = r"regexp|file|(?:\w+-)?context|max-\w+|include|exclude(?:-dir)?"
_PATTERN_FIRST = {
    "rg": _Options(
        "ABCEMTdefgjmrt", rf"{_SEARCH}|i?glob|type(?:-not)?|replace|sortr?|[\w-]+-separator|colors?|encoding"
    ),
    **dict.fromkeys(("grep", "egrep", "fgrep", "ag", "ack"), _Options("ABCDdefm", _SEARCH)),
    **dict.fromkeys(("awk", "gawk"), _Options("Ffv")),
    "sed": _Options("ef", "expression|file"),
    **dict.fromkeys(("fd", "jq"), _Options()),
}
_OPTIONS = _PATTERN_FIRST | {"git": _Options("GS", "grep")}
_GIVES_PATTERN = ("-e", "-f", "--regexp", "--expression", "--file", "--files")
_FIND_TEXT = re.compile(r"-i?(?:name|path|regex|wholename)|-printf")

_QUOTED = re.compile(r"""["']([~./][^"'\n]*)["']""")
_OPENED = re.compile(r"""\b(?:Path|chdir|listdir|readdirSync|scandir|walk)\(\s*["']([^"'\n]+)["']""")
_ABSOLUTE = re.compile(r"""(?<![^\s"'`=<(\[,])/[^\s"'`,;:()<>|&\\]+""")
_FRAGMENT = re.compile(r"[./]*|/+[^/]*/*|/\*.*")


def operands(program: str, arguments: Sequence[str]) -> list[str]:
    """The arguments that are not known to be a pattern or an option's text."""
    if program == "find":
        pairs = zip(["", *arguments], arguments, strict=False)
        return [word for before, word in pairs if not _FIND_TEXT.fullmatch(before)]
    parsed = list(_parsed(arguments, _OPTIONS.get(program, _Options())))
    plain = [value for option, value in parsed if not option]
    pattern_due = program in _PATTERN_FIRST and not any(option in _GIVES_PATTERN for option, _ in parsed)
    return plain[pattern_due:] + [value for option, value in parsed if option in ("-f", "--file", "=")]


def _parsed(arguments: Sequence[str], known: _Options) -> Iterator[tuple[str, str]]:
    """Pairs of option and value. An operand has no option, and an unknown option's value has "="."""
    rest = iter(arguments)
    for word in rest:
        option, equals, value = word.partition("=")
        if word == "--":
            yield from (("", operand) for operand in rest)
        elif not word.startswith("-"):
            yield "", word
        elif word.startswith("--"):
            if re.fullmatch(known.names, option[2:]):
                yield option, value if equals else next(rest, "")
            else:
                yield ("=", value) if value else (option, "")
        elif letter := next((letter for letter in word[1:] if letter in known.letters), None):
            yield f"-{letter}", word.partition(letter)[2] or next(rest, "")


def is_fragment(word: str) -> bool:
    """Such as "/", ".." or "/lib/": outside a search or a listing, these are separators or parts."""
    return bool(_FRAGMENT.fullmatch(word)) and not os.path.isfile(word)


def paths_in_code(code: str) -> list[str]:
    written = [word for word in _QUOTED.findall(code) + _ABSOLUTE.findall(code) if not is_fragment(word)]
    return [word for word in written if not _is_program(word)] + _OPENED.findall(code)


def _is_program(path: str) -> bool:
    return os.path.dirname(path).endswith("/bin") and os.path.isfile(path) and os.access(path, os.X_OK)
