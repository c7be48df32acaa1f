"""Makes sure, before any spending, that a run may open as many files as its pairs need."""

from ..errors import InputError
from ..posix import allow_open_files

# A pair on a model API holds about four. One on a coding agent also has that agent's pipes and logs.
_FOR_THE_RUN = 64
_FOR_EACH_PAIR = 16
# Room for what custom clients and the user's own tests open.
_AMPLE = 4096


def reserve_open_files(jobs: int) -> None:
    """`jobs` is the number of sessions that run at once."""
    needed = _FOR_THE_RUN + _FOR_EACH_PAIR * jobs
    allowed = allow_open_files(max(needed, _AMPLE))
    if allowed < needed:
        fitting = (allowed - _FOR_THE_RUN) // _FOR_EACH_PAIR
        other_remedy = f", or run at most {fitting} at once: --cbm-jobs={fitting}" if fitting > 0 else ""
        raise InputError(
            f"This needs up to {needed} open files, and the process may have only {allowed}. "
            f"Raise the hard limit (`ulimit -Hn`){other_remedy}."
        )
