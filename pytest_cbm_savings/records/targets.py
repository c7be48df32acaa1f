"""What a question is about, in a form that a program can answer."""

from typing import Literal, NotRequired, TypedDict, get_args

# With only search and read, a look-up takes fewer than five tool calls, and navigation five or more.
Difficulty = Literal["look-up", "navigation"]
DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)

Kind = Literal[
    "definition",
    "source",
    "callers",
    "two-hop-callers",
    "three-hop-callers",
    "reach",
    "calling-files",
    "subtypes",
    "implementers",
    "functions",
    "classes",
]
# How many calls may lie between an answer's function and the subject. `None` is any number.
HOPS: dict[Kind, int | None] = {"callers": 1, "two-hop-callers": 2, "three-hop-callers": 3, "reach": None}
# To see what holds a call, an agent first reads this many lines above it.
LINES_ABOVE_A_CALL = 30
# In these languages no class stands around a function, so its own first line says all.
OWNERLESS_SUFFIXES = (".go", ".c", ".h")


class Target(TypedDict):
    """`functions` has only a `file`, and `classes` only a `directory`.

    Every other kind has a `symbol`, as NAME or OWNER.NAME. Its `file` says which of several definitions
    is meant.
    """

    kind: Kind
    symbol: NotRequired[str]
    file: NotRequired[str]
    directory: NotRequired[str]
