"""The block with which an agent ends its reply: the words that ask for it, and where it stands."""

import re
from dataclasses import dataclass

ANSWER_BLOCK_REQUEST = (
    "End your reply with a ```answer fenced block of only the places that answer the question (or that "
    "you quoted or explained), one a line: PATH, PATH::SYMBOL or, for a method, PATH::OWNER.SYMBOL. "
    "If there are none, write none."
)

_OPENING = re.compile(
    r"(?<![`~])(?:`{3,}+|~{3,}+)[ \t]*+(?:\n[ \t]*+(?=answer[ \t\r]*\n))?answer(?![\w./-]):?", re.IGNORECASE
)
_CLOSING = re.compile(r"`{3,}|~{3,}")
_NONE = re.compile(
    r"[\W_]*+(?:none|nothing|n/a)(?:[\W_]*+$|[.:,]? (?:found|[(#\u2013\u2014-]))", re.IGNORECASE
)


@dataclass(frozen=True)
class AnswerBlock:
    """`before` and `after` are the rest of the reply."""

    before: str
    text: str
    after: str

    @property
    def lines(self) -> list[str]:
        return [line for line in map(str.strip, self.text.split("\n")) if line]


def find_block(answer: str) -> AnswerBlock | None:
    """The last block. One that is not closed runs to the end of the reply."""
    openings = [found for found in _OPENING.finditer(answer) if _opens_a_block(answer, found)]
    if not openings:
        return None
    opening = openings[-1]
    closing = _CLOSING.search(answer, opening.end())
    end, rest = closing.span() if closing else (len(answer), len(answer))
    return AnswerBlock(answer[: opening.start()], answer[opening.end() : end], answer[rest:])


def _opens_a_block(answer: str, opening: re.Match[str]) -> bool:
    """A sentence that speaks of "the ```answer block" opens none."""
    before = answer[max(0, opening.start() - 40) : opening.start()].rpartition("\n")[2]
    after = answer[opening.end() : opening.end() + 40].partition("\n")[0]
    return not (before.strip(" \t>") and after.strip())


def says_none(line: str) -> bool:
    return bool(_NONE.match(line))


def block_text(lines: list[str]) -> str:
    return "\n".join(["```answer", *(lines or ["none"]), "```"])
