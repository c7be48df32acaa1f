"""Compiles a `grep` pattern so that it means what it does to ripgrep or to Python's `re`.

The `regex` module runs it, because only that can time out. What it adds to their syntax is kept out.
"""

import math
import re

import regex

from .view import Refusal

MAX_LENGTH = 20_000
# The engine unrolls counted repeats while compiling, where its time-out does not apply.
_MAX_REPEATS = 100_000

_COUNTED = r"\{(?:\d+|\d*,\d*)\}"
_NAMED = r"\\[pPN]\{\w[\w =:^-]*\}|\\[pP](?:\{\^\w+\}|[CLMNPSZ])"
_ESCAPE_OR_BRACE = re.compile(rf"{_NAMED}|\\.|{_COUNTED}|\{{", re.DOTALL)
_ESCAPE_CLASS_OR_GROUP = re.compile(
    rf"{_NAMED}|\\(?P<escaped>.)"
    r"|\[\^?+\]?+(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]?"
    r"|(?P<unknown_group>\((?:\*|\?(?![:=!<>#(]|P[<=]|[aimsux-]+[:)])).?)",
    re.DOTALL,
)
_ESCAPED_LETTERS = "AbBdDsSwWzZxuUafnrtv"
# Lookarounds, flags, the anchors of a whole text, and repeats that give nothing back.
_SEES_PAST_A_LINE = re.compile(r"\(\?(?!:|i\))|\\[AzZ]|[*+?}]\+")


def compiled(pattern: str, *, literal: bool, ignore_case: bool, multiline: bool) -> regex.Pattern[str]:
    if len(pattern) > MAX_LENGTH:
        raise Refusal(f"The pattern is longer than {MAX_LENGTH:,} characters.")
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0) | (regex.DOTALL if multiline else 0)
    if literal:
        return regex.compile(regex.escape(pattern), flags)
    if unknown := _unknown_syntax(pattern):
        raise _invalid(f"{unknown} is not supported")
    if _unrolled_size(pattern) > _MAX_REPEATS:
        raise Refusal("The pattern's repeat counts are too large.")
    # A brace that begins no count is text. The engine would read `{e}` as leave to match with errors.
    exact = _ESCAPE_OR_BRACE.sub(lambda found: r"\{" if found[0] == "{" else found[0], pattern)
    try:
        return regex.compile(exact, flags)
    except Exception as error:  # its parser raises many kinds
        raise _invalid(str(error)) from error


def sees_past_a_line(pattern: regex.Pattern[str]) -> bool:
    """Whether it might fail on a line within its file, though it matches that line alone, or the reverse."""
    return bool(_SEES_PAST_A_LINE.search(pattern.pattern))


def _invalid(cause: str) -> Refusal:
    return Refusal(f"Invalid regular expression: {cause}. Escape it, or set literal.")


def _unknown_syntax(pattern: str) -> str | None:
    for found in _ESCAPE_CLASS_OR_GROUP.finditer(pattern):
        escaped = found["escaped"] or ""
        if found["unknown_group"] or (escaped.isalpha() and escaped not in _ESCAPED_LETTERS):
            return found[0]
    return None


def _unrolled_size(pattern: str) -> int:
    """An upper bound: the counts of groups may be nested, so they multiply, and the others add up."""
    of_groups, of_characters = [], []
    for before, digits in re.findall(r"(?=([\s\S])\{0*(\d+)(?:,\d*)?\})", pattern):
        count = max(int(digits[:9]), 1)
        if before in ")}" or before.isspace():
            of_groups.append(count)
        else:
            of_characters.append(count)
    return math.prod(of_groups) * max(sum(of_characters), 1)
