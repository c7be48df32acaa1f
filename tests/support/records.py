"""Records for tests of the pure functions, on top of the run directory that is kept for format 1."""

from dataclasses import replace
from pathlib import Path

from pytest_cbm_savings.records import Ending, Grade, PlannedTrial, Run, SessionRecord, Trial, Usage
from pytest_cbm_savings.store.directory import RunDirectory

FORMAT_1 = Path(__file__).parents[1] / "store" / "format-1"
ORDER = ("graph", "baseline")


def side(tokens, verdict="PASS", calls=1, **windows):
    usage = {"full_session": Usage(total_tokens=tokens, tool_calls=calls), **windows}
    return SessionRecord("answered", usage=usage, graph_calls=calls, grade=Grade(verdict))


def trial_of(number, entry):
    if isinstance(entry, Trial):
        return entry
    sessions = entry if isinstance(entry, dict) else {"graph": entry[1], "baseline": entry[0]}
    return Trial(f"q{number}-r1", f"q{number}", 1, 1, tuple(sessions), sessions)


def run_of(*entries, gates=None, gate_on="estimate", aggregation="totals", **changes):
    """Each entry is (baseline, graph), sessions by condition, or a whole trial."""
    trials = tuple(trial_of(number, entry) for number, entry in enumerate(entries))
    manifest = RunDirectory(FORMAT_1).read_manifest()
    (graph,) = manifest.conditions
    graph = replace(graph, server=replace(graph.server, kind="cbm"))
    controls = {"gates": gates or {}, "gate-on": gate_on, "aggregation": aggregation, "orientation": None}
    manifest = replace(
        manifest,
        controls=manifest.controls | controls,
        trials=tuple(PlannedTrial(trial.question_id, 1, trial.order) for trial in trials),
        conditions=tuple(replace(graph, name=name) for name in (trials[0].names if trials else ["graph"])),
        **changes,
    )
    return Run(manifest, trials, ending=Ending())
