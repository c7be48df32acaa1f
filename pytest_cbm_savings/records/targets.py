"""What a question is about, in a form that a program can answer."""

from typing import Literal, NotRequired, TypedDict, get_args

# One search answers a look-up. Navigation takes several, each chosen by what the last one found.
Difficulty = Literal["look-up", "navigation"]
DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)


class Target(TypedDict):
    kind: Literal["definition", "callers", "source"]
    symbol: str
    file: NotRequired[str]
