"""The calls inside Codex's scripts, when there is no trace.

The session file reports most of them, but not a command that the sandbox refused, nor some built-in tools.
"""

import re
from collections import Counter
from collections.abc import Sequence

from .turns import Call

_STRING = re.compile(r"""\"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|//.*""")
_CALL = re.compile(r"\btools\.(\w+)\s*\(")
_TOOLS = re.compile(r"\btools\b")
_MAY_SKIP_OR_REPEAT = re.compile(r"=>|[?`/]|&&|\|\||\b(?:if|for|while|do|switch|try|function|return|exit)\b")


def inner_calls(scripts: Sequence[Call]) -> list[Call] | None:
    """`None` if a script may have made a call that left no record."""
    calls: list[Call] = []
    for script in scripts:
        if (unreported := _unreported(script)) is None:
            return None
        calls += script.inner + [Call(name, None) for name in unreported]
    return calls


def _unreported(script: Call) -> list[str] | None:
    code = _STRING.sub('""', str(script.arguments))
    written = _CALL.findall(code)
    if len(written) != len(_TOOLS.findall(code)):
        return None
    if all(name.startswith("mcp__") for name in written):
        return []
    if _MAY_SKIP_OR_REPEAT.search(code):
        return None
    missing = list((Counter(written) - Counter(call.name for call in script.inner)).elements())
    return missing if not missing or script.output.startswith("Script completed") else None
