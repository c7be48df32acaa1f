"""Finds the answer in a reply. A server without the right parser leaves reasoning and tool calls in the text.

An answer may itself be about such markup, so what is in code, in quotes or named in a sentence stays.
"""

import re

_TAGS = ("think", "thinking", "thought", "thoughts", "reasoning", "reflection", "scratchpad", "seed:think")
_CLOSER_OF = {f"<{tag}>": f"</{tag}>" for tag in _TAGS} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
}
_FENCED = r"^[ ]{0,8}(?P<fence>`{3,9}|~{3,9})[^`\n]*\n(?s:.*?)(?:^[ ]{0,8}(?P=fence)|\Z)"
_INLINE = r"(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,2000}?(?P=ticks)"
_CODE = rf"(?P<code>{_FENCED}|{_INLINE}|^(?:[ ]{{4}}|\t)[^\n]*)"
_CALL_AS_JSON = (
    r'\{\s{0,20}(?:"type":\s?"function",\s{0,20})?"(?:name|tool)":\s?"[\w.-]{1,99}",\s{0,20}'
    r'"(?:arguments|parameters|args|input)":'
)
# A marker is a call only when the call itself follows it.
_CALL_MARKER = (
    r"<(?:\w{1,20}:)?(?:tool[_-](?:calls?|use|code)|function_calls?|toolcall)>"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|<\|python_tag\|>|<[|\uff5c](?:tool.calls?|DSML)[^>\n]{0,30}>"
)
_CALL = (
    rf"(?:{_CALL_MARKER})(?=\s{{0,20}}[{{\[<]|\n?\w)|<function=[\w.-]|<invoke name=|\bto=functions\.\w"
    rf"|^{_CALL_AS_JSON}"
)
_FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII
_OPENER = "|".join(map(re.escape, _CLOSER_OF))
_CLOSER = "|".join(map(re.escape, _CLOSER_OF.values()))
_MARKUP = re.compile(
    rf"""{_CODE}|(?<!["'])(?:(?P<opener>{_OPENER})|(?P<closer>{_CLOSER})|(?P<call>{_CALL}))""", _FLAGS
)
# The whole text is one call: as JSON, which may be in a fence, or in Python's syntax.
_ONLY_A_CALL = re.compile(
    rf"(?:```\w*\s*)?\[?\s*{_CALL_AS_JSON}.*[}}\]](?:\s*```)?|```tool_(?:code|call).*|\[\w+\(\w+=.*\)\]",
    re.DOTALL,
)


def answer_in(text: str, *, reasoned_apart: bool = False) -> str:
    """The text without its reasoning, or nothing if the model meant to call a tool.

    `reasoned_apart` says that the server sent the reasoning in a field of its own.
    """
    text = text.lstrip() if re.match(rf"\s*(?:{_OPENER}|{_CALL_MARKER})", text, _FLAGS) else text
    kept: list[str] = []
    start = position = 0
    has_call = False
    never_closed: set[str] = set()
    while found := _MARKUP.search(text, position):
        position = found.end()
        if found["call"]:
            has_call = True
        elif found["opener"] and (end := _end_of_reasoning(found, start, never_closed)):
            kept.append(text[start : found.start()])
            start = position = end
            reasoned_apart = True
        elif found["closer"] and not reasoned_apart and _ends_unopened_reasoning(found):
            start, has_call, reasoned_apart = position, False, True
    answer = "".join([*kept, text[start:]])
    if has_call or _ONLY_A_CALL.fullmatch(answer.strip()):
        return ""
    return answer.strip() if start else answer


def _end_of_reasoning(opener: re.Match[str], start: int, never_closed: set[str]) -> int | None:
    """`None` if the opener is only named. `start` is where the last reasoning ended."""
    text, closer = opener.string, _CLOSER_OF[opener[0].lower()]
    begins_line = opener.start() == start or text[opener.start() - 1] == "\n"
    reads_as_a_word = text[opener.end() : opener.end() + 1] in tuple(" ,.;:)/'\"")
    if reads_as_a_word and not begins_line:
        return None
    if closer not in never_closed:
        unquoted = re.compile(rf"(?<!`){re.escape(closer)}|{re.escape(closer)}(?!`)", _FLAGS)
        if closed := unquoted.search(text, opener.end()):
            return closed.end()
        never_closed.add(closer)
    return len(text) if begins_line and not reads_as_a_word else None


def _ends_unopened_reasoning(closer: re.Match[str]) -> bool:
    """Some chat templates supply the opener. In a sentence, the closer follows a word and a space."""
    before = closer.string[max(0, closer.start() - 2) : closer.start()]
    after = closer.string[closer.end() : closer.end() + 2]
    return not (re.search(r"[^.!?\n] \Z|[(\[/=*“]\Z", before) or re.match(r" [a-z]|[,.;:)]", after))
