"""Records for tests of the pure functions, on top of the run directory that is kept for format 1."""

from dataclasses import replace
from pathlib import Path

from pytest_cbm_savings.records import Ending, Grade, Pair, PlannedPair, Run, SessionRecord, Usage
from pytest_cbm_savings.store.directory import RunDirectory

FORMAT_1 = Path(__file__).parents[1] / "store" / "format-1"
ORDER = ("graph", "baseline")


def side(tokens, verdict="PASS", calls=1, **windows):
    usage = {"full_session": Usage(total_tokens=tokens, tool_calls=calls), **windows}
    return SessionRecord("answered", usage=usage, graph_calls=calls, grade=Grade(verdict))


def run_of(*sides, gates=None, **changes):
    """`sides` are (baseline, graph), or whole pairs."""
    pairs = tuple(
        entry
        if isinstance(entry, Pair)
        else Pair(f"q{n}-r1", f"q{n}", 1, 1, ORDER, {"baseline": entry[0], "graph": entry[1]})
        for n, entry in enumerate(sides)
    )
    manifest = RunDirectory(FORMAT_1).read_manifest()
    planned = tuple(PlannedPair(pair.question_id, 1, ORDER) for pair in pairs)
    real = replace(manifest.cbm, stand_in=False)
    manifest = replace(manifest, gates=gates or {}, pairs=planned, cbm=real, orientation=None, **changes)
    return Run(manifest, pairs, ending=Ending())
