"""How many tool calls an agent with search and read needs to follow calls. It models the probe's baseline."""

from collections.abc import Iterable

from ..records.targets import LINES_ABOVE_A_CALL, OWNERLESS_SUFFIXES
from .calls import caller_at
from .index import Place


def calls_to_trace(hops: Iterable[list[Place]]) -> int:
    """Each hop takes a search, a read above each call, and a look at the top level of any new files."""
    total = 0
    read: set[tuple[str, int]] = set()
    outlined: set[str] = set()
    for calls in hops:
        unseen = [call for call in calls if not _is_known(call, read, outlined)]
        wanted = {
            (call.path, line)
            for call in unseen
            for line in range(max(1, call.line - LINES_ABOVE_A_CALL), call.line + 1)
        } - read
        reads = sum((path, line - 1) not in wanted for path, line in wanted)
        read |= wanted
        new_files = {
            call.path
            for call in unseen
            if not call.path.endswith(OWNERLESS_SUFFIXES) and (call.path, 1) not in read
        } - outlined
        outlined |= new_files
        far = {caller_at(call) for call in unseen if not _is_known(call, read, outlined)}
        read |= {(each.path, line) for each in far for line in range(*each.lines)}
        total += 1 + reads + len(far) + (1 if new_files else 0)
    return total


def _is_known(call: Place, read: set[tuple[str, int]], outlined: set[str]) -> bool:
    """Whether what has been seen shows which function holds the call."""
    caller = caller_at(call)
    if call.path in outlined and not caller.owner:
        return True
    return all((call.path, line) in read for line in range(caller.lines[0], call.line))
