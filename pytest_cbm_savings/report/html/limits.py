"""What keeps the page small enough to send and to open, however large the run. No total is limited."""

import re

from ..parts import plural

# Of a list, a table or a plot.
MOST_ROWS = 1_000
# Beyond this many, a list starts folded and a plot scrolls.
OPEN_ROWS = 30
# So many rows of a plot fit on a sheet of paper.
ROWS_ON_PAPER = 20
PAIRS_IN_GROUP = 100
MOST_CURVES = 100
MOST_CALLS = 50
MOST_QUOTATIONS = 10
MOST_DETAIL_BYTES = 10_000_000
LONGEST_TEXT = 4_000
LONGEST_LINE = 300
LONGEST_RESULT = 500
MOST_RESULT_LINES = 12

# Controls, and the marks that would make text read in another order than it was written.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def shortened(text: str, longest: int = LONGEST_TEXT) -> str:
    rest = len(text) - longest
    return _UNSEEN.sub("\ufffd", text[:longest]) + (
        f" [and {plural(rest, 'more character')}]" if rest > 0 else ""
    )


def start_and_end(text: str) -> str:
    """An answer's conclusion, which is what gets graded, comes last."""
    if (left_out := len(text) - LONGEST_TEXT) <= 0:
        return shortened(text)
    half = LONGEST_TEXT // 2
    return f"{shortened(text[:half])}\n[{plural(left_out, 'character')} left out]\n{shortened(text[-half:])}"


def only_first(most: int, count: int, things: str) -> list[str]:
    """The sentence that owns up to a limit, if it was reached."""
    return [f"Only the first {most:,} of {count:,} {things} are shown."] if count > most else []
