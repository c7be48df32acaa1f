"""Run directories that are written from records, with no session."""

from dataclasses import replace

from pytest_cbm_savings.analysis.summary import summarise
from pytest_cbm_savings.names import VERSION
from pytest_cbm_savings.records import ColdIndex, Question
from pytest_cbm_savings.store.directory import FORMAT_VERSION, RunDirectory
from pytest_cbm_savings.store.files import to_json

from .records import run_of, side


def store_run(
    path, ratio=2, *, day=1, name="shop", size=6, verdict="PASS", model="small", cbm="1.0", **changes
):
    """The baseline uses `ratio` times the graph's tokens. Every other question needs navigation."""
    run = run_of(*((side(round(1000 * (n + 1) * ratio)), side(1000 * (n + 1), verdict)) for n in range(size)))
    plan, (graph,) = run.plan, run.plan.conditions
    difficulties = ("look-up", "navigation")
    manifest = replace(
        plan,
        format_version=FORMAT_VERSION,
        plugin_version=VERSION,
        created=f"2026-03-{day:02}T12:00:00+00:00",
        repository=replace(
            plan.repository, name=name, sha=f"{day:02}" * 20, remote=changes.pop("remote", None)
        ),
        agent=replace(plan.agent, name="probe" if model is None else "openai", model=model),
        conditions=(replace(graph, server=replace(graph.server, version=cbm)),),
        controls=plan.controls | changes,
        questions=tuple(
            Question(f"Why {n}?", id=f"q{n}", difficulty=difficulties[n % 2]) for n in range(size)
        ),
    )
    directory = RunDirectory.create(path)
    (path / "manifest.json").write_text(to_json(manifest))
    for trial in run.trials:
        trial = replace(trial, run_id=trial.run_id + ("-probe" if manifest.probe else ""))
        directory.pair_path(trial.run_id).mkdir()
        (directory.pair_path(trial.run_id) / "pair.json").write_text(to_json(trial))
    directory.write_cold_index(ColdIndex(("graph",), 1, 1.5 * day, []))
    directory.write_ending(run.ending)
    (path / "summary.json").write_text(to_json(summarise(directory.read())))
    return path
