"""Several runs of one experiment, each with its own pairs, as one run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import InputError, some
from ..records import Ending, Manifest, Plan, Run, RunStart, Subset, TrialKey
from .controls import strict_controls, worded


def _planned(manifest: Manifest) -> set[TrialKey]:
    return {trial.key for trial in manifest.trials}


def _named(keys: set[TrialKey]) -> str:
    return some([f"{question}-r{replicate}" for question, replicate in sorted(keys)])


def combined(shards: Mapping[str, Run[Plan]]) -> Run[Manifest]:
    """`shards` is by the name that messages give each."""
    manifests = sorted(_fitting_manifests(shards), key=lambda manifest: min(_planned(manifest)))
    runs = sorted(shards.values(), key=lambda run: min(trial.key for trial in run.plan.trials))
    first = manifests[0]
    manifest = replace(
        first,
        created=min(manifest.created for manifest in manifests),
        questions=tuple(
            sorted({q.id: q for m in manifests for q in m.questions}.values(), key=lambda q: q.id)
        ),
        trials=tuple(sorted((trial for m in manifests for trial in m.trials), key=lambda trial: trial.key)),
        not_applicable={name: why for m in manifests for name, why in m.not_applicable.items()},
        derived=tuple(sorted({name for m in manifests for name in m.derived})),
        lapsed={name: why for m in manifests for name, why in m.lapsed.items()},
        subset=_subset(manifests),
        picked_by_outcome=next(filter(None, (m.picked_by_outcome for m in manifests)), None),
        command=tuple(word for word in first.command if first.shard and "-shard=" not in word),
        elsewhere=(),
        shard=None,
    )
    endings = [run.ending for run in runs if run.ending]
    stop = next(filter(None, (ending.stop for ending in endings)), None)
    skipped = tuple(sorted(key for ending in endings for key in ending.skipped))
    return Run(
        plan=manifest,
        trials=tuple(sorted((t for run in runs for t in run.trials), key=lambda t: (t.key, t.attempt))),
        indexes=tuple(index for run in runs for index in run.indexes),
        replacements=tuple(replacement for run in runs for replacement in run.replacements),
        ending=Ending(stop, skipped) if len(endings) == len(runs) else None,
        second_opinions=tuple(opinion for run in runs for opinion in run.second_opinions),
        performance=next(filter(None, (run.performance for run in runs)), None),
        starts=(
            *(RunStart(m.created, m.machine, resumed=False) for m in manifests[1:]),
            *(start for run in runs for start in run.starts),
        ),
        gap=_gap(manifests, manifest),
    )


def _gap(manifests: Sequence[Manifest], whole: Manifest) -> str | None:
    left_out = {*whole.lapsed, *whole.not_applicable}
    collected = [
        {key for key in (*_planned(manifest), *manifest.elsewhere) if key[0] not in left_out}
        for manifest in manifests
    ]
    if missing := set().union(*collected) - _planned(whole):
        return f"a shard is missing, with {_named(missing)}"
    if any(keys != collected[0] for keys in collected):
        return "the shards collected different questions, so one could be missing unseen. Use --cbm-shard"
    return None


def _subset(manifests: Sequence[Manifest]) -> Subset:
    subsets = [manifest.subset for manifest in manifests]
    # Without --cbm-shard, what one run deselected is in another, or else in the gap.
    counts = subsets[0] if manifests[0].shard else Subset()
    return Subset(
        paths=tuple(dict.fromkeys(path for subset in subsets for path in subset.paths)),
        ignored=tuple(dict.fromkeys(path for subset in subsets for path in subset.ignored)),
        skipped_modules=tuple(dict.fromkeys(name for subset in subsets for name in subset.skipped_modules)),
        deselected=counts.deselected,
        collected=counts.collected,
        skipped_by_marks=max(subset.skipped_by_marks for subset in subsets),
    )


def _fitting_manifests(shards: Mapping[str, Run[Plan]]) -> list[Manifest]:
    earlier: dict[str, Manifest] = {}
    for name, run in shards.items():
        if not run.manifest:
            raise InputError(f"{name} states no controls, so it cannot be combined with another run.")
        if run.manifest.looks:
            raise InputError(
                f"{name} ran until settled, on its own results, so it cannot be combined with another run."
            )
        for other, manifest in earlier.items():
            if changed := strict_controls(manifest, run.manifest):
                lead = f"{name} cannot be combined with {other}, since these controls differ:"
                raise InputError.listing([lead, *map(worded, changed)])
            if both := _planned(manifest) & _planned(run.manifest):
                raise InputError(
                    f"{other} and {name} overlap: both have {_named(both)}. For two runs, use `compare`."
                )
        earlier[name] = run.manifest
    if len(timed := [name for name, run in shards.items() if run.performance]) > 1:
        raise InputError(f"{timed[0]} and {timed[1]} both measured latency or a soak. Only one shard may.")
    answered_by = {trial.models: name for name, run in shards.items() for trial in run.trials}
    if len(models := [found for found in answered_by if found]) > 1:
        named = "; ".join(f"{answered_by[found]} by {', '.join(found)}" for found in models)
        raise InputError(f"These shards cannot be combined, since different models answered them: {named}.")
    return list(earlier.values())
